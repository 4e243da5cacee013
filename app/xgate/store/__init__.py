"""All of Redis: key names, Lua, caches, buckets and leases."""
