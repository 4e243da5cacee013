"""A tenant's signed-in account: turns at its browser, its feeds, and approved writes."""
