"""How a launch is cut into tasks."""
