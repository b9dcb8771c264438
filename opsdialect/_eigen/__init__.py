"""The search for a few eigenvalues of a large problem. It runs in a host call, and asks compiled code for products."""
