"""The tool table and the one dispatcher."""
