"""`Tracer`: a loaded bundle that turns scans into tracings."""

import hashlib
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from monai.bundle import ConfigParser

from vtbundle.errors import BundleError, first_line, user_error
from vtbundle.inferers import LocatingInferer
from vtbundle.io.reading import Source
from vtbundle.migration import migrated
from vtbundle.pipeline import Pipeline
from vtbundle.runtime.loading import check_precision
from vtbundle.series import Spacing
from vtbundle.tracing import Tracing

DEFAULT_BUNDLE = "vocal_tract"
_CONFIG = "configs/inference.yaml"


def bundle_root(bundle: str | Path | None = None) -> Path:
    """Return the folder of a shipped bundle, given its name, or of any bundle, given its path."""
    shipped = {
        config.parents[1].name: config.parents[1]
        for config in Path(str(files("vtbundle.bundles"))).glob(f"*/{_CONFIG}")
    }
    if bundle is None:
        return shipped[DEFAULT_BUNDLE]
    folder = Path(bundle).expanduser()
    is_folder = (folder / _CONFIG).is_file()
    if isinstance(bundle, str) and bundle in shipped:
        if is_folder and not folder.samefile(shipped[bundle]):
            raise BundleError(
                f"{bundle} is both a shipped bundle and a folder here. Write ./{bundle} for the "
                "folder, or run from elsewhere for the shipped one."
            )
        return shipped[bundle]
    if not is_folder:
        raise BundleError(
            f"{bundle} is no bundle: it lacks {_CONFIG}. "
            f"Give a training run's folder, or one of: {', '.join(sorted(shipped))}."
        )
    return folder


class Tracer:
    """Loads a bundle once, to trace many scans.

    A bundle's config is code: load only bundles that you trust.

    Args:
        bundle: A shipped bundle's name or a bundle's folder. By default, `vocal_tract`.
        device: A torch device. By default the bundle chooses: CUDA when present.
        precision: "float32" has a CPU trace without the rounding of the default, "int8".
    """

    def __init__(
        self,
        bundle: str | Path | None = None,
        *,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        self.root = root = bundle_root(bundle)
        parser = ConfigParser()
        try:
            parser.read_config(root / _CONFIG)
            parser.set(migrated(parser.get()))
            parser.read_meta(root / "configs/metadata.json")
            # MONAI reads a leading $, @ or % as syntax, which an absolute path never has.
            parser["bundle_root"] = str(root.absolute())
            if device is not None:
                parser["device"] = device
            if precision is not None:
                parser["precision"] = parser["pipeline::precision"] = precision
            self.pipeline: Pipeline = parser.get_parsed_content("pipeline")
        except Exception as error:
            raise user_error(error) or BundleError(
                f"{root / _CONFIG} cannot be run ({first_line(error.__cause__ or error)}). "
                "Correct it, or restore the bundle."
            ) from None

    @cached_property
    def fingerprint(self) -> str:
        """A text that changes with the version, the config or the weights, a locator's too."""
        locator = getattr(self.pipeline.inferer, "locator", None)
        made = self.pipeline.provenance, locator and locator.provenance
        return hashlib.sha256(repr(made).encode() + (self.root / _CONFIG).read_bytes()).hexdigest()

    def trace(
        self,
        source: Source,
        *,
        spacing_mm: Spacing | None = None,
        fps: float | None = None,
        sequence: bool = False,
        progress: bool = False,
    ) -> Tracing:
        """Return the tracing of one scan.

        Args:
            source: A file, a folder with one scan, a `Series`, or an array of
                (rows, columns) or (frames, rows, columns).
            spacing_mm: Pixel size, as one number or (x, y). It replaces the file's own, with a
                logged note if they differ. Pixels that are not square need both numbers.
            fps: Frame rate. It replaces the file's own times, likewise.
            sequence: Take a folder's images as the frames of one clip.
            progress: Show a progress bar on a terminal.
        """
        item = {"source": source, "spacing_mm": spacing_mm, "fps": fps, "sequence": sequence}
        return self.pipeline(item, progress)[1]

    __call__ = trace


def load_locator(
    bundle: str | Path | None, device: str | None = None, precision: str | None = None
) -> Pipeline:
    """Return the pipeline that a config's `locator` names. None is the one that never changes."""
    bundle = bundle or bundle_root().parent / "common/locator"
    remedy = "Set locator, in the bundle's configs, to the folder of a vocal_tract run or to null."
    if precision is not None:
        check_precision(precision)
    try:
        pipeline = Tracer(bundle, device=device, precision=precision).pipeline
    except BundleError as error:
        raise BundleError(f"The locator {bundle} is missing or damaged. {remedy}") from error
    if not isinstance(pipeline.inferer, LocatingInferer):
        raise BundleError(f"The locator {bundle} cannot find a head itself. {remedy}")
    return pipeline


def trace(
    source: Source,
    *,
    bundle: str | Path | None = None,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sequence: bool = False,
    progress: bool = False,
) -> Tracing:
    """Load a bundle and trace one scan. See `Tracer` and `Tracer.trace` for the arguments."""
    tracer = Tracer(bundle)
    return tracer.trace(
        source, spacing_mm=spacing_mm, fps=fps, sequence=sequence, progress=progress
    )
