"""Get a release file: from its publisher, verified and cached, or failing that from the Hugging Face hub."""

import logging
import shutil
import zipfile
from pathlib import Path
from typing import Any

import pooch
from filelock import FileLock
from requests import RequestException

from nlilab.corpora import hub
from nlilab.corpora.descriptions import Download, Release
from nlilab.errors import InputError

log = logging.getLogger(__name__)
RETRIES = 3


def fetch(download: Download, url: str, cache_dir: Path) -> Path:
    """The verified copy in the cache. One that is absent or damaged is downloaded."""
    folder = cache_dir / "downloads"
    folder.mkdir(parents=True, exist_ok=True)
    registry = pooch.create(
        folder,
        base_url="",
        registry={download.name: download.sha256},
        urls={download.name: url},
        retry_if_failed=RETRIES,
    )
    # Several jobs want members of one archive at once.
    with FileLock(folder / f"{download.name}.lock"):
        return Path(registry.fetch(download.name))


def obtain(release: Release, destination: Path, cache_dir: Path, mirror: str | None = None) -> dict[str, Any]:
    """Write the release file to `destination`, and return where it came from.

    With a `mirror`, that is the only source.
    """
    url = f"{mirror.rstrip('/')}/{release.download.name}" if mirror else release.download.url
    try:
        cached = fetch(release.download, url, cache_dir)
    except (RequestException, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
        problem = f"could not download {release.path} from {url}: {error}"
        advice = "Try again, or put the file in a folder and set data_dir."
        if mirror or release.hub is None:
            raise InputError(f"{problem}\n{advice}") from error
        log.warning("%s\nTrying %s on the Hugging Face hub.", problem, release.hub.repository)
        try:
            return hub.export(release, destination, cache_dir)
        except (OSError, ValueError) as second:
            raise InputError(f"{problem}\nNor from {release.hub.repository}: {second}\n{advice}") from second
    if release.member is None:
        shutil.copyfile(cached, destination)
    else:
        _extract(cached, release.member, destination)
    return {"url": url, "sha256": release.download.sha256}


def _extract(archive: Path, member: str, destination: Path) -> None:
    """Copy one member out. The archive's own paths are never written to, so it can't reach other files."""
    with zipfile.ZipFile(archive) as opened:
        if member not in opened.namelist():
            raise InputError(f"{archive} does not hold {member}")
        with opened.open(member) as source, destination.open("wb") as target:
            shutil.copyfileobj(source, target)
