"""The four levels of IR: `ops`, `prim`, `kernel` and `loops`."""
