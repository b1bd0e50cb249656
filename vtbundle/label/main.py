"""The app. MONAI Label looks for it in a file of this name."""

from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp

from vtbundle.errors import InputError
from vtbundle.label.store import Store
from vtbundle.label.studies import Studies
from vtbundle.label.tasks import Finetune, LeastConfident, Trace
from vtbundle.version import VERSION


def _chosen(tasks: dict[str, Any], name: Any) -> Any:
    if not isinstance(name, str) or name not in tasks:
        raise InputError(f"This server has no {name!r}. Use {', '.join(tasks)}.")
    return tasks[name]


class App(MONAILabelApp):
    """One bundle, under its name, over one studies folder."""

    def __init__(self, app_dir: str, studies: str, conf: dict[str, str]) -> None:
        self.folder = Studies(Path(studies), conf.get("bundle"))
        description = "Trace the vocal tract. For research only; this is not a medical device."
        super().__init__(app_dir, studies, conf, "vtbundle", description, VERSION)

    def init_datastore(self) -> Store:
        return Store(self.folder)

    def init_infers(self) -> dict[str, Trace]:
        return {self.folder.base.name: Trace(self.folder)}

    def init_trainers(self) -> dict[str, Finetune]:
        return {self.folder.base.name: Finetune(self.folder)}

    def init_strategies(self) -> dict[str, LeastConfident]:
        return {"least_confident": LeastConfident(self.folder)}

    def on_init_complete(self) -> None:
        """Load the model now, so that the first request finds it warm."""
        _ = self.folder.tracer

    def infer(self, request: dict[str, Any], datastore: Any = None) -> dict[str, Any]:
        """Trace a scan by its name. MONAI Label's own way would take any path on the server."""
        file, params = _chosen(self._infers, request.get("model"))(request)
        return {"label": file, "file": file, "params": params}

    def train(self, request: dict[str, Any]) -> dict[str, Any]:
        return _chosen(self._trainers, request.get("model"))(request, self.datastore())

    def next_sample(self, request: dict[str, Any]) -> dict[str, Any]:
        return _chosen(self._strategies, request.get("strategy"))(request, self.datastore())

    def on_save_label(self, image_id: str, label_id: str) -> dict[str, Any]:
        return self.datastore().get_label_info(label_id, "final")
