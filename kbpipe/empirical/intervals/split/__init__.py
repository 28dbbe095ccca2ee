"""The split interval. `interval` uses the other modules in turn."""
