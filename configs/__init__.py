"""The overlays, so that an installed copy has them."""
