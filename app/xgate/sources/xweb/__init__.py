"""X's own web pages, seen through a signed-in Chrome: their addresses, controls and replies."""
