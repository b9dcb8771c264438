"""What finds the pattern of a Jacobian at run time, and the cheapest way to its values."""
