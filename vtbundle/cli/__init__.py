"""Ways in from a command line."""
