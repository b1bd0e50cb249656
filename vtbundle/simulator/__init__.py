"""Simulated midsagittal scans of whole heads, with exact contours and landmarks."""

from vtbundle.simulator.scans import simulate

__all__ = ["simulate"]
