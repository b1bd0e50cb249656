"""Score tracings against reference tracings."""
