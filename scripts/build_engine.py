"""Build the engine that ships beside the `vocal_tract` weights, so that no user waits for it."""

import os
from tempfile import TemporaryDirectory

from vtbundle.io.atomic import atomic_file
from vtbundle.runtime.loading import SHIPPED_NAME
from vtbundle.tracer import Tracer, bundle_root

if __name__ == "__main__":
    path = bundle_root() / "models" / SHIPPED_NAME
    path.unlink(missing_ok=True)
    with TemporaryDirectory() as os.environ["XDG_CACHE_HOME"], atomic_file(path) as file:
        file.write_bytes(Tracer(device="cpu").pipeline.engine.graph)
