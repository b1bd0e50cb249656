"""Data sets that the bundles' configs name."""

from vtbundle.datasets.mixture import TrainingSet, ValidationSet
from vtbundle.datasets.scans import ScanDataset
from vtbundle.datasets.simulated import SimulatedScans
from vtbundle.datasets.traced import TracedScans

__all__ = ["ScanDataset", "SimulatedScans", "TracedScans", "TrainingSet", "ValidationSet"]
