"""MCP over HTTP and stdio, REST and web pages, behind one request guard."""
