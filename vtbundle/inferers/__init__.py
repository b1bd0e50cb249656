"""Inferers that the bundles' configs name."""

from vtbundle.inferers.locating import LocatingInferer
from vtbundle.inferers.refining import RefiningInferer
from vtbundle.inferers.view import ViewInferer

__all__ = ["LocatingInferer", "RefiningInferer", "ViewInferer"]
