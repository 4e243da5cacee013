"""One MCP URL through which a team's agents read and search X."""
