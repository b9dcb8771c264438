"""From `prim` to `kernel`: which values are stored, which loop nests compute them, and which nests share a launch."""
