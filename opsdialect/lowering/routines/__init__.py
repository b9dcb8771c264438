"""The primitives that are not maps, and so bring loops of their own."""
