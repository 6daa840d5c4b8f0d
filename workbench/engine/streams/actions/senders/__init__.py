"""One sender for each kind of destination. Each is used by one thread at a time."""
