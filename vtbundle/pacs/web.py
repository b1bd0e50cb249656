"""DICOMweb. Its libraries' errors quote URLs with UIDs, so none of their text is passed on."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from dicomweb_client import DICOMwebClient

from vtbundle.errors import InputError, VtbundleError
from vtbundle.io.archives import MAX_BYTES
from vtbundle.pacs.config import Tls
from vtbundle.pacs.keys import hashed

TOKEN = "VTBUNDLE_DICOMWEB_TOKEN"
_STUDY = re.compile(r"(https?://[^@?#]+?)/studies/([\d.]+)(?:/series/([\d.]+))?/?")
TIMEOUT_S = 120


class WebError(VtbundleError):
    """A request failed."""


def session_for(url: str, tls: Tls | None = None) -> requests.Session:
    """Return a session that logs in with the token in the environment, or else by ~/.netrc."""
    session = requests.Session()
    session.max_redirects, session.trust_env = 0, False  # Patients' data goes by no other host.
    if token := os.environ.get(TOKEN):
        session.headers["Authorization"] = f"Bearer {token}"
    else:
        session.auth = requests.utils.get_netrc_auth(url)
    session.verify = (
        str(tls.authority) if tls and tls.authority else os.environ.get("REQUESTS_CA_BUNDLE", True)
    )
    if tls and tls.certificate:
        session.cert = (str(tls.certificate), str(tls.key or tls.certificate))
    return session


def _refuse_part(response: requests.Response, **_: object) -> None:
    if response.status_code == 206:
        raise InputError(
            "The DICOMweb server can send only some of the images (HTTP 206). Try again, name one "
            "series, or export it from the PACS."
        )


def _client(url: str) -> DICOMwebClient:
    session = session_for(url)
    session.hooks["response"].append(_refuse_part)
    web = DICOMwebClient(url.rstrip("/"), session, chunk_size=2**31, timeout=TIMEOUT_S)
    web.set_http_retry_params(retry=False)
    return web


@contextmanager
def requesting() -> Iterator[None]:
    """Turn any failure of a request into a `WebError`."""
    try:
        yield
    except VtbundleError:
        raise
    except Exception as error:
        if (response := getattr(error, "response", None)) is not None:
            raise WebError(
                f"The DICOMweb server answered with HTTP {response.status_code}"
            ) from None
        raise WebError(f"The DICOMweb server gave no answer ({type(error).__name__})") from None


def download(url: str, folder: Path) -> None:
    """Fetch a study or a series, into a folder `<hash>-series-<number>` for each series."""
    if not (parts := _STUDY.fullmatch(url)):
        raise InputError(
            "The URL names no study. Write it as https://HOST/dicom-web/studies/UID, and put any "
            "login in ~/.netrc."
        )
    (base, study, only), size, homes = parts.groups(), 0, dict[str, Path]()
    web = _client(base)
    try:
        with requesting():
            stored = (("application/dicom", "*"),)
            images = web.iter_series(study, only, stored) if only else web.iter_study(study, stored)
            for count, image in enumerate(images):
                name = f"{hashed(study)[:8]}-series-{int(image.get('SeriesNumber') or 0)}"
                if (home := homes.get(image.SeriesInstanceUID)) is None:
                    taken = (folder / name).exists()
                    home = folder / (f"{name}-{len(homes) + 1}" if taken else name)
                    homes[image.SeriesInstanceUID] = home
                    home.mkdir(parents=True)
                image.save_as(path := home / f"{count}.dcm")
                if (size := size + path.stat().st_size) > MAX_BYTES:
                    raise InputError("The study is over 16 GiB. Name one of its series.")
    except WebError as error:
        raise InputError(f"{error}. Check the URL and the login.") from None
    if not homes:
        raise InputError("The DICOMweb server has no such study. Check the URL.")
