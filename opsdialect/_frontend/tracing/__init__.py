"""From a Python function to `ops` IR. Nothing here compiles or runs."""
