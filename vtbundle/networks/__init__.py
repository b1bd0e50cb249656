"""Networks that the bundles' configs name."""

from vtbundle.networks.point_net import PointNet
from vtbundle.networks.weights import place_network

__all__ = ["PointNet", "place_network"]
