"""Preprocessing of one inference item, which is one whole series."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from monai.transforms import Transform

from vtbundle.errors import InputError
from vtbundle.io.reading import read_series

_OPTIONS = ("spacing_mm", "fps", "sequence", "keep_header")


class LoadSeriesd(Transform):
    """Read an item's `source` into `series`, with its `spacing_mm`, `fps` and `sequence`."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        options = {key: data[key] for key in _OPTIONS if key in data}
        return {**data, "series": read_series(data["source"], **options)}


class MarkBlankFramesd(Transform):
    """Add `blank`, which tells for each frame of `series` whether it is of one brightness."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        series = data["series"]
        if np.all(blank := series.blank):
            raise InputError(f"{series.name} is blank in every frame. Export the scan again.")
        return {**data, "blank": blank}
