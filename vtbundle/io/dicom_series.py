"""Sort the DICOM files of an export into series."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from vtbundle.errors import InputError
from vtbundle.io.archives import Member
from vtbundle.io.dicom import File, identity_of
from vtbundle.io.dicom_kinds import Identity, is_clip


@dataclass
class Group:
    """The files of one series, and what the first says. Damaged files alone have no identity."""

    folder: PurePath
    identity: Identity | None
    files: list[File] = field(default_factory=list)
    instances: dict[int | None, str] = field(default_factory=dict)
    localisers: list[Identity] = field(default_factory=list)


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _key(identity: Identity) -> tuple:
    # Anonymisers and converters give the same UIDs to different people.
    return identity.patient, identity.study, identity.series, identity.unwanted


def _in_folder(folder: PurePath, files: list[File], empty: list[File]) -> list[Group]:
    groups: dict[tuple, Group] = {}
    owners, damaged = {}, []
    for file in files:
        try:
            identity = identity_of(file)
        except InputError:
            damaged.append(file)
            continue
        if identity.series or not identity.unwanted:  # A DICOMDIR is of no series.
            group = groups.setdefault(_key(identity), Group(folder, identity))
            group.files.append(file)
            group.instances[identity.instance] = identity.image
            if identity.places:
                group.localisers.append(identity)
            if not identity.unwanted:
                owners[file.name] = group
    # A damaged file fails the series that it is named like, and does not just go missing.
    shapes = set(map(_shape, owners))
    for file in damaged + [file for file in empty if _shape(file.name) in shapes]:
        alike = max(owners, key=lambda n: len(os.path.commonprefix([n, file.name])), default="")
        (owners.get(alike) or groups.setdefault((), Group(folder, None))).files.append(file)
    return list(groups.values())


def _continues(group: Group, other: Group) -> bool:
    """Whether a series goes on in another folder, and is no copy and no reuse of its UID."""
    shared = group.instances.keys() & other.instances.keys()
    agree = all(group.instances[number] == other.instances[number] for number in shared)
    return agree and None not in other.instances and len(shared) < len(other.instances)


def as_sequences(groups: list[Group]) -> list[Group]:
    """Return the series, with one patient's single images in a folder joined into one.

    Some converters write a clip that way, with a new series UID for each frame.
    """
    firsts: dict[tuple, Group] = {}
    for group in groups:
        identity = group.identity
        if identity and not identity.unwanted and len(group.files) == identity.frames == 1:
            first = firsts.setdefault((group.folder, identity.patient), group)
            first.files.append(group.files.pop())
    return [group for group in groups if group.files]


def group_series(files: Iterable[File], empty: Iterable[File] = ()) -> list[Group]:
    """Return the series among DICOM files, given also the empty files that lie with them."""
    folders: dict[PurePath, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
    for kind, own in enumerate((files, empty)):
        for file in own:
            folders[(file.inner if isinstance(file, Member) else file).parent][kind].append(file)
    found: list[Group] = []
    begun: dict[tuple, Group] = {}
    for folder, (own_files, own_empty) in folders.items():
        for group in _in_folder(folder, own_files, own_empty):
            first = group
            if (identity := group.identity) and identity.study and identity.series:
                first = begun.setdefault(_key(identity), group)
            if first is not group and _continues(first, group):
                first.files += group.files
                first.instances |= group.instances
                first.localisers += group.localisers
            else:
                found.append(group)
    for group in found:
        if group.identity and is_clip(group.localisers):
            group.identity = group.identity._replace(unwanted="")
    return found
