"""Settings and the tenants file."""
