"""Networks that the bundles' configs name."""

from vtbundle.networks.adapter import PointAdapter
from vtbundle.networks.edge_net import EdgeNet
from vtbundle.networks.flat_net import FlatNet
from vtbundle.networks.point_net import PointNet
from vtbundle.networks.strip_net import StripNet
from vtbundle.networks.two_stages import TwoStages
from vtbundle.networks.weights import place_network

__all__ = [
    "EdgeNet",
    "FlatNet",
    "PointAdapter",
    "PointNet",
    "StripNet",
    "TwoStages",
    "place_network",
]
