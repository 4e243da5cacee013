"""The OAuth authorization server, and the pages on which a person lets a client in."""
