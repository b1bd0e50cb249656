"""The editor, a napari plug-in."""
