"""What multigrid does for each matrix and each vector, written in the builder's statements."""
