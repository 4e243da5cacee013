"""Our own types. Nothing here does I/O or imports the rest of xgate."""
