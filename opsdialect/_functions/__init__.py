"""The public array functions that take more than an op's own signature."""
