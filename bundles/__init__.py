"""The bundles that ship with vtbundle. Each folder is one MONAI bundle."""
