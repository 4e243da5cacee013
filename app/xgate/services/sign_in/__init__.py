"""OAuth grants, and company sign-in."""
