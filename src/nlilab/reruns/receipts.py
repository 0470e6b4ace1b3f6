"""A receipt says what a finished job was made from, and what it made. A result is current while all that holds.

Receipts lie in the results folder and compare contents. So they hold through a copy, a new checkout or a touch,
none of which Snakemake's file times and its records in `.snakemake` survive.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired, TypedDict

from nlilab.errors import InputError
from nlilab.files import replacing
from nlilab.reruns.job_requests import Settings
from nlilab.reruns.migrations.old_receipts import Former, upgraded, with_conventions
from nlilab.reruns.releases import released

FORMAT = 3


class Receipt(TypedDict):
    format: int
    step: str
    method: int
    settings: Settings
    inputs: list[str | None]
    """Their checksums."""
    code: dict[str, str | None]
    """The digest of each file that the job depends on."""
    edited: list[str]
    """Those of them that were not as released."""
    outputs: dict[str, str | None]
    marks: NotRequired[list[str]]
    """The caveats that the checks of an earlier release's results gave it."""
    opened: NotRequired[int]
    """How many other files a user's function read."""
    ran_with: NotRequired[dict[str, str | None]]
    """For a file whose edit was accepted, the digest of the code that really ran."""
    former: NotRequired[Former]
    """What the migrations need to know of a receipt that was stored in an earlier format."""


def read_receipt(path: Path) -> Receipt:
    """In the present format, whichever it is stored in."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a later version of nlilab. Upgrade, or choose another results_dir")
        receipt = stored if stored["format"] == FORMAT else upgraded(stored)
        return receipt | {"settings": with_conventions(receipt["settings"])}
    except (KeyError, TypeError, ValueError) as error:
        advice = "Put it back from a copy, or delete it to run that job again"
        raise InputError(f"the receipt {path} can't be read ({error!r}). {advice}") from error


def readable_receipts(folder: Path) -> Iterator[Receipt]:
    """A job that starts meanwhile withdraws its receipt, and a damaged one is reported when it is needed."""
    for path in folder.rglob("*.json"):
        with suppress(FileNotFoundError, InputError):
            yield read_receipt(path)


def write_receipt(path: Path, receipt: Receipt) -> None:
    with replacing(path) as file:
        file.write(json.dumps(receipt, indent=1).encode() + b"\n")


def by_earlier_release(receipt: Receipt) -> bool:
    """Whether a release has since changed any of the code that the job ran."""
    as_released = receipt["code"].keys() - receipt["edited"]
    return any(released().get(name) != receipt["code"][name] for name in as_released)


def recipe(receipt: Receipt) -> str:
    """Identifies all that decides a job's numbers, and so the state that it may resume from."""
    edits = {name: receipt["code"][name] for name in receipt["edited"]}
    parts = [receipt["step"], receipt["method"], receipt["settings"], receipt["inputs"], edits]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
