"""Where this process's contestant computes. It is set before the contestant's module is imported."""

name = "cpu"
