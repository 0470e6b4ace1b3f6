"""Get a release file: from its publisher, verified and cached, or failing that from the Hugging Face hub."""

import hashlib
import logging
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pooch
from filelock import FileLock
from requests.utils import get_auth_from_url

from nlilab.data.releases import hub_copies
from nlilab.data.releases.descriptions import Download, Release
from nlilab.download_errors import cause_of, is_full_disk
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.privacy import without_passwords
from nlilab.records import Origin

log = logging.getLogger(__name__)
RETRIES = 3
_UNESCAPED_PASSWORD = re.compile(r"\w+://[^/?#@]*:(?!\d*(?:[/?#]|$))[^@]*[/?#].*@")
"""An address whose password has a character that would end its host."""


def _cached(download: Download, cache_dir: Path) -> Path:
    return cache_dir / "downloads" / download.name


def _git_blob(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def is_cached(download: Download, cache_dir: Path) -> bool:
    path = _cached(download, cache_dir)
    if not path.is_file():
        return False
    if download.git_blob:
        return _git_blob(path) == download.git_blob
    return download.sha256 in (None, sha256(path))


def addresses(download: Download, mirror: str | None) -> list[str]:
    """With a `mirror`, that is the only source. Its address can hold a password or a token."""
    if not mirror:
        return [url for url in (download.url, download.second_url) if url]
    if _UNESCAPED_PASSWORD.match(mirror):
        raise InputError("the password in mirror has a /, a ? or a #. Write those as %2F, %3F and %23")
    folder, mark, query = mirror.partition("?")
    return [f"{folder.rstrip('/')}/{download.name}{mark}{query}"]


def advice(release: Release, cache_dir: Path) -> str:
    """What to do about a release that could not be downloaded."""
    path = _cached(release.download, cache_dir)
    sentences = []
    if path.exists() and not is_cached(release.download, cache_dir):
        sentences.append(f"{path} is there, but its checksum is not that of the release.")
    sentences.append(f"Try again, or get {release.download.name} another way and save it as {path}.")
    place = release.path
    if release.member:
        place += ", unpacked and with the archive's other files (see docs/data.md)"
    sentences.append(
        f"To use a copy that is not the release byte for byte, put it in a folder as {place}, "
        "and set data_dir to that folder and download_missing=true."
    )
    return " ".join(sentences)


def _downloaded(download: Download, url: str, folder: str) -> Path:
    # pooch logs the address, so the password and the query go beside it.
    login = get_auth_from_url(url)
    downloader = pooch.HTTPDownloader(auth=login if any(login) else None, params=urlsplit(url).query)
    store = pooch.create(
        folder,
        base_url="",
        retry_if_failed=RETRIES,
        registry={download.name: download.sha256},
        urls={download.name: without_passwords(url)},
    )
    path = Path(store.fetch(download.name, downloader=downloader))
    if download.git_blob and _git_blob(path) != download.git_blob:
        raise ValueError(f"its git blob id is {_git_blob(path)}, and that of the release is {download.git_blob}")
    return path


def fetch(download: Download, url: str, cache_dir: Path) -> Path:
    """The verified copy in the cache. One that is absent or damaged is downloaded."""
    path = _cached(download, cache_dir)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Several jobs want members of one archive at once.
    with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        if not is_cached(download, cache_dir):
            new = _downloaded(download, url, scratch)
            new.chmod(path.parent.stat().st_mode & 0o666)  # it was private, and a lab may share one cache
            new.replace(path)
    return path


def obtain(release: Release, destination: Path, cache_dir: Path, mirror: str | None = None) -> Origin:
    """Write the release file to `destination`, and return where it came from."""
    problems: list[str] = []
    for url in addresses(release.download, mirror):
        shown = without_passwords(url)
        try:
            _place(release, fetch(release.download, url, cache_dir), destination)
            return {"url": shown, "sha256": release.download.sha256}
        except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
            opening = "Nor" if problems else f"could not download {release.path}"
            problems.append(f"{opening} from {shown}: {cause_of(error)}")
            if is_full_disk(error):
                raise InputError("\n".join(problems)) from None
    if release.hub and not mirror:
        log.warning("%s\nTrying %s on the Hugging Face hub.", "\n".join(problems), release.hub.repository)
        try:
            return hub_copies.export(release, destination, cache_dir)
        except Exception as error:  # the hub client's errors have no common base
            problems.append(f"Nor from {release.hub.repository}: {cause_of(error)}")
    raise InputError("\n".join([*problems, advice(release, cache_dir)]))


def _place(release: Release, cached: Path, destination: Path) -> None:
    if release.member is None:
        shutil.copyfile(cached, destination)
    else:
        _extract(cached, release.member, destination)


def _extract(archive: Path, member: str, destination: Path) -> None:
    """Copy one member out. The archive's own paths are never written to, so it can't reach other files."""
    with zipfile.ZipFile(archive) as opened:
        if member not in opened.namelist():
            raise InputError(f"{archive} does not hold {member}")
        with opened.open(member) as source, destination.open("wb") as target:
            shutil.copyfileobj(source, target)
