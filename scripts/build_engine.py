"""Build the engines that ship beside the `vocal_tract` weights, so that no user waits for them."""

import os
from tempfile import TemporaryDirectory

from vtbundle.io.atomic import atomic_file
from vtbundle.networks.weights import FIRST_FILE, SECOND_FILE
from vtbundle.runtime.loading import shipped_engine
from vtbundle.tracer import Tracer, bundle_root

if __name__ == "__main__":
    paths = [shipped_engine(bundle_root() / "models" / name) for name in (FIRST_FILE, SECOND_FILE)]
    for path in paths:
        path.unlink(missing_ok=True)
    with TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        pipeline = Tracer(device="cpu").pipeline
    for path, engine in zip(paths, (pipeline.engine, pipeline.refiner_engine), strict=True):
        with atomic_file(path) as file:
            file.write_bytes(engine.graph)
