"""The steps of a call: flatten, look up, compile and run."""
