"""The node's settings, read from one YAML file and checked before anything listens."""

import ipaddress
import re
import ssl
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import yaml

from vtbundle.dicom_results.writing import KINDS
from vtbundle.errors import InputError, first_line


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_title(title: str) -> None:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or not title.strip():
        raise ValueError(f"{title!r} is no AE title. Use 1 to 16 ASCII characters")


@dataclass(frozen=True)
class Tls:
    """This side's certificate and key, and the authority that vouches for the other side."""

    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None

    def context(self, serving: bool) -> ssl.SSLContext:
        """Return the context of a server, which asks for a certificate if it has an authority."""
        purpose = ssl.Purpose.CLIENT_AUTH if serving else ssl.Purpose.SERVER_AUTH
        try:
            context = ssl.create_default_context(purpose, cafile=self.authority)
            if self.certificate or serving:
                context.load_cert_chain(self.certificate or "", self.key)
        except OSError as error:
            raise InputError(
                f"The TLS files cannot be used ({first_line(error)}). Give certificate, key and "
                "authority as PEM files."
            ) from None
        if serving and self.authority:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


@dataclass(frozen=True)
class Caller:
    """An AE title that may call, and its address or network."""

    ae_title: str
    host: str

    def __post_init__(self) -> None:
        _check_title(self.ae_title)
        ipaddress.ip_network(self.host, strict=False)

    def matches(self, title: str, address: str) -> bool:
        """Whether a call comes from this caller."""
        network = ipaddress.ip_network(self.host, strict=False)
        return title.strip() == self.ae_title.strip() and ipaddress.ip_address(address) in network


@dataclass(frozen=True)
class Listen:
    """Where the node listens, and for whom."""

    ae_title: str = "VTBUNDLE"
    host: str = "127.0.0.1"
    port: int = 11112
    callers: tuple[Caller, ...] = ()
    tls: Tls | None = None

    def __post_init__(self) -> None:
        _check_title(self.ae_title)
        if not self.callers and not is_loopback(self.host):
            raise ValueError(f"{self.host!r} can be reached from other machines. List the callers")


@dataclass(frozen=True)
class Destination:
    """Where results go: by STOW-RS to a `url`, or else by C-STORE."""

    ae_title: str | None = None
    host: str | None = None
    port: int | None = None
    url: str | None = None
    tls: Tls | None = None

    def __post_init__(self) -> None:
        given = [value is not None for value in (self.ae_title, self.host, self.port)]
        if any(given) if self.url else not all(given):
            raise ValueError("Give either ae_title, host and port, or a url")
        if self.url and not re.match(r"https?://[^/@]+(/|$)", self.url):
            raise ValueError("Start the url with http:// or https://, and put logins in ~/.netrc")
        if self.tls and self.url and not self.url.startswith("https"):
            raise ValueError("With tls, start the url with https://")
        _check_title(self.ae_title or "-")


@dataclass(frozen=True)
class Limits:
    """What the node refuses to go beyond."""

    image_mb: float = 1024
    series_images: int = 20_000
    series: int = 1000
    spool_gb: float = 50
    associations: int = 10


@dataclass(frozen=True)
class Config:
    """All settings. `configs/node.yaml` explains each."""

    spool: Path
    destination: Destination
    listen: Listen = field(default_factory=Listen)
    limits: Limits = field(default_factory=Limits)
    bundle: str | None = None
    results: tuple[str, ...] = KINDS
    quiet_s: float = 2
    stalled_s: float = 60
    keep_s: float = 600
    retry_s: float = 30

    def __post_init__(self) -> None:
        if not self.results or not set(self.results) <= set(KINDS):
            raise ValueError(f"List results among {', '.join(KINDS)}")


def _value(kind: Any, value: Any, key: str, folder: Path) -> Any:
    if isinstance(kind, UnionType):
        (inner,) = set(get_args(kind)) - {NoneType}
        return None if value is None else _value(inner, value, key, folder)
    if get_origin(kind) is tuple and isinstance(value or [], list):
        return tuple(_value(get_args(kind)[0], entry, key, folder) for entry in value or [])
    if is_dataclass(kind) and isinstance(value or {}, dict):
        return _section(kind, value or {}, f"{key}.", folder)  # type: ignore[arg-type]
    if kind in (int, float) and type(value) in (int, kind):
        if not 0 <= value < (65536 if key.endswith("port") else 1e12):
            raise InputError(f"{key} is out of range. Correct it")
        return value
    if kind in (str, Path) and type(value) in (str, int):
        return folder / Path(str(value)).expanduser() if kind is Path else str(value)
    wanted = {int: "a whole number", float: "a number", str: "text", Path: "a path"}
    raise InputError(
        f"{key} must be {wanted.get(kind, 'a list' if get_origin(kind) else 'a section')}"
    )


def _section[T](kind: type[T], values: dict, prefix: str, folder: Path) -> T:
    known = {entry.name: entry for entry in fields(kind)}  # type: ignore[arg-type]
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"{prefix}{unknown[0]} is no setting. Use {', '.join(known)}")
    for name, entry in known.items():
        if name not in values and entry.default is MISSING and entry.default_factory is MISSING:
            raise InputError(f"{prefix}{name} is missing. Add it")
    given = {key: _value(known[key].type, v, prefix + key, folder) for key, v in values.items()}
    try:
        return kind(**given)
    except ValueError as error:
        raise InputError(f"{prefix.rstrip('.') or 'results'}: {error}") from None


def read_config(path: Path) -> Config:
    """Return the settings. A relative path in them starts at the file's folder."""
    try:
        values = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1} is no valid YAML" if mark else first_line(error)
        raise InputError(f"{path} cannot be read: {cause}. Start from configs/node.yaml.") from None
    try:
        values = values if isinstance(values, dict) else {}
        return _section(Config, values, "", path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
