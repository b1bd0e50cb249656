"""A studies folder as MONAI Label's datastore. A label has the name of its scan."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from monailabel.interfaces.datastore import Datastore

from vtbundle.errors import InputError
from vtbundle.io.tracing_file import load_tracing
from vtbundle.label.studies import Studies

FINAL = "final"


def _not_offered(*_: Any, **__: Any) -> None:
    raise InputError("This app does not do that. Work on the studies folder itself.")


class Store(Datastore):
    """Lists the scans, hands them out, and takes labels once they are checked."""

    set_name = set_description = get_dataset_archive = remove_image = _not_offered

    def __init__(self, studies: Studies) -> None:
        self.studies = studies

    def name(self) -> str:
        return "vtbundle"

    def description(self) -> str:
        return "Midsagittal MRI of the vocal tract"

    def refresh(self) -> None:
        self.studies.refresh()

    def list_images(self) -> list[str]:
        return list(self.studies.scans)

    def get_labeled_images(self, label_tag: Any = None, labels: Any = None) -> list[str]:
        return self.studies.labelled()

    def get_unlabeled_images(self, label_tag: Any = None, labels: Any = None) -> list[str]:
        return sorted(set(self.studies.scans) - set(self.studies.labelled()))

    def get_image_uri(self, image_id: str) -> str:
        return str(self.studies.image(image_id))

    def get_image(self, image_id: str, params: Any = None) -> io.BytesIO:
        return io.BytesIO(self.studies.image(image_id).read_bytes())

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        image = self.studies.image(image_id)
        return {"name": Path(image_id).name + "".join(image.suffixes[-2:]), "path": str(image)}

    def update_image_info(self, image_id: str, info: dict[str, Any]) -> None:
        """Drop the note of who was offered a scan. `Studies` counts the offers."""

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        return self.studies.add_scan(image_id, Path(image_filename))

    def get_label_uri(self, label_id: str, label_tag: str) -> str:
        path = self.studies.label_path(label_id)
        return str(path) if label_tag == FINAL and path.exists() else ""

    def get_label(self, label_id: str, label_tag: str, params: Any = None) -> io.BytesIO | None:
        uri = self.get_label_uri(label_id, label_tag)
        return io.BytesIO(Path(uri).read_bytes()) if uri else None

    def get_label_info(self, label_id: str, label_tag: str) -> dict[str, Any]:
        uri = self.get_label_uri(label_id, label_tag)
        return {"frames": np.flatnonzero(load_tracing(uri).traced).tolist()} if uri else {}

    def update_label_info(self, label_id: str, label_tag: str, info: dict[str, Any]) -> None:
        if not isinstance(info, dict) or info.get("withdraw") is None:
            raise InputError('Give the frames that are no longer confirmed, as {"withdraw": [3]}.')
        self.studies.withdraw(label_id, info["withdraw"])

    def get_labels_by_image_id(self, image_id: str) -> dict[str, str]:
        return {FINAL: image_id} if self.get_label_uri(image_id, FINAL) else {}

    def get_label_by_image_id(self, image_id: str, tag: str) -> str:
        return self.get_labels_by_image_id(image_id).get(tag, "")

    def save_label(
        self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]
    ) -> str:
        if label_tag != FINAL or not isinstance(label_info, dict):
            raise InputError(
                "Only people's labels are stored. Give the tag final, and params as {}."
            )
        person = str(label_info.get("client_id") or "")[:100]
        self.studies.submit(image_id, Path(label_filename), label_info.get("frames"), person)
        return image_id

    def remove_label(self, label_id: str, label_tag: str) -> None:
        if label_tag == FINAL:
            self.studies.withdraw(label_id)

    def datalist(self) -> list[dict[str, Any]]:
        names = self.studies.labelled()
        return [{"image": name, "label": self.get_label_uri(name, FINAL)} for name in names]

    def status(self) -> dict[str, Any]:
        done = len(self.studies.labelled())
        return {"total": len(self.studies.scans), "completed": done, "label_tags": {FINAL: done}}

    def json(self) -> dict[str, Any]:
        self.refresh()
        objects = {
            name: {"image": {"info": {}}, "labels": self.get_labels_by_image_id(name)}
            for name in self.studies.scans
        }
        return {"name": self.name(), "description": self.description(), "objects": objects}
