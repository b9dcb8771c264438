"""The loops of a nest on a GPU."""
