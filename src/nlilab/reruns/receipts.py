"""A receipt says what a finished job was made from, and what it made. A result is current while all that holds.

Receipts lie in the results folder and compare contents. So they hold through a copy, a new checkout or a touch,
none of which Snakemake's file times and its records in `.snakemake` survive.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

from nlilab.errors import InputError
from nlilab.files import replacing
from nlilab.privacy import PRIVATE, is_revealing, safe_message, without_passwords
from nlilab.reruns.checksums import Checksums, has_weights
from nlilab.reruns.code import Code
from nlilab.reruns.opened_files import OpenedFiles, change_among_opened
from nlilab.reruns.rechecks import RECHECK, read_outcomes
from nlilab.reruns.releases import changes_to, is_numbered, released

FORMAT = 2
REMADE = "tables and figures from an earlier version of nlilab, to be remade from the stored outputs"
PIECES = ".pieces.npz"
"""Ends the name of a file of encoded examples. It follows from a training's other inputs, so no receipt lists it."""
_FILES_NAMED = 3
_TO_CHECK = "to check what an earlier version of nlilab stored"
ADDED_SETTINGS = {"optimizer": "adamw"}
"""Settings that older receipts lack, with the value that was then in force."""
_MOVED = {f"nlilab/encoders/{name}.py": f"nlilab/models/families/{name}.py" for name in ("bert", "roberta", "xlnet")}
"""Modules that are loaded by name, and have another path than in format 1."""


class Receipt(TypedDict):
    format: int
    step: str
    method: int
    settings: dict[str, Any]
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
    lists_notes: NotRequired[bool]
    """In format 1, every file in a local model's folder was an input."""
    ran_with: NotRequired[dict[str, str | None]]
    """For a file whose edit was accepted, the digest of the code that really ran."""


@dataclass(frozen=True)
class Request:
    """What the workflow asks of one job."""

    log: str
    """The path of its log, which names the job."""
    params: Mapping[str, Any]
    """The `step` that it runs, and its settings."""
    inputs: Sequence[str]
    outputs: Sequence[str]
    rechecks: Sequence[str] = ()
    """The checks that it waits for. They come and go with upgrades, so only what they find counts."""

    @classmethod
    def of(cls, job: Any) -> Self:
        """From Snakemake's job, or from what it hands to a script."""
        inputs = [str(file) for file in job.input if not file.endswith((PIECES, RECHECK))]
        rechecks = [str(file) for file in job.input if file.endswith(RECHECK)]
        return cls(str(job.log[0]), dict(job.params.items()), inputs, [*map(str, job.output)], rechecks)

    @property
    def marks(self) -> list[str]:
        return sorted({outcome["caveat"] for outcome in read_outcomes(self.rechecks) if outcome["caveat"]})

    @property
    def step(self) -> str:
        return self.params["step"]

    @property
    def settings(self) -> dict[str, Any]:
        def compared(value: Any) -> dict[str, Any]:
            return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}

        given = {key: self.params[key] for key in self.params if key != "step"}
        return _without_private_values(json.loads(json.dumps(given, default=compared)))


def _without_private_values(setting: Any) -> Any:
    """A digest stands in for each text that has a path or a password, and still tells when the path changes.

    One also stands in for a list of columns of votes, which may bear their voters' ids.
    """
    if isinstance(setting, dict):
        if isinstance(setting.get("votes"), list):
            setting = setting | {"votes": _digest(json.dumps(setting["votes"]))}
        return {_without_private_values(key): _without_private_values(value) for key, value in setting.items()}
    if isinstance(setting, list):
        return list(map(_without_private_values, setting))
    if isinstance(setting, str) and (is_revealing(setting) or safe_message(setting) != setting):
        return _digest(without_passwords(setting))
    return setting


def _digest(text: str) -> str:
    return f"<private {hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}>"


@cache
def _released_in_format_1() -> dict[str, str]:
    return json.loads(Path(__file__).with_name("format1.json").read_bytes())


def read_receipt(path: Path) -> Receipt:
    """In the present format, whichever it is stored in."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a later version of nlilab. Upgrade, or choose another results_dir")
    except (KeyError, TypeError, ValueError) as error:
        advice = "Put it back from a copy, or delete it to run that job again"
        raise InputError(f"the receipt {path} can't be read ({error!r}). {advice}") from error
    if stored["format"] == 1:
        # A script for each step, and no method number. An edit that was accepted was declared harmless.
        code, ran_with = stored["code"], stored.get("ran_with", {})
        edited = [
            name for name in code if _released_in_format_1().get(name, "") not in (code[name], ran_with.get(name))
        ]
        stored |= {"format": FORMAT, "step": stored.pop("script").removesuffix(".py"), "method": 1, "edited": edited}
        stored["lists_notes"] = stored["step"] in ("fetch_encoder", "fetch_embedder", "embed_sentences")
        stored["code"] |= {_MOVED[name]: None for name in code.keys() & _MOVED.keys()}
    if stored["step"] == "read_test_set":
        # Up to version 0.3, the job was handed its set's declaration.
        stored["settings"] = {key: stored["settings"][key] for key in ("files", "synthetic")}
    return stored


def write_receipt(path: Path, receipt: Receipt) -> None:
    with replacing(path) as file:
        file.write(json.dumps(receipt, indent=1).encode() + b"\n")


def by_earlier_release(receipt: Receipt) -> bool:
    """Whether a release has since changed any of the code that the job ran."""
    return any(released().get(name) != receipt["code"][name] for name in receipt["code"].keys() - receipt["edited"])


def recipe(receipt: Receipt) -> str:
    """Identifies all that decides a job's numbers, and so the state that it may resume from."""
    edits = {name: receipt["code"][name] for name in receipt["edited"]}
    parts = [receipt["step"], receipt["method"], receipt["settings"], receipt["inputs"], edits]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Ledger:
    """The receipts of one results folder."""

    def __init__(self, results: Path, code: Code | None = None) -> None:
        self.results, self._code = results, code
        self.folder = results / "receipts"
        self.spares = results / "replaced"
        """Results whose rerun has not yet finished."""
        self.checksums = Checksums(self.folder / "checksums.cache")
        self._as_made: dict[Path, str | None] = {}
        self._former = self.folder / "former.index"

    @cached_property
    def code(self) -> Code:
        return self._code or Code()

    @cached_property
    def _meanings(self) -> dict[str, str]:
        """From the checksum of each record or model that has been replaced to its `meaning`."""
        try:
            return json.loads(self._former.read_bytes()) if self._former.is_file() else {}
        except ValueError as error:
            advice = "Put it back from a copy, or delete it, after which some jobs may run again"
            raise InputError(f"{self._former} can't be read ({error!r}). {advice}") from error

    def note_replaced(self, files: Iterable[str]) -> None:
        """Before these outputs are remade, so that what was made from them can stay if they come out alike."""
        both = ((self.checksums.of(file), self.checksums.meaning(file)) for file in files)
        if new := {checksum: meaning for checksum, meaning in both if checksum and meaning and checksum != meaning}:
            self._meanings.update(new)
            with replacing(self._former) as file:
                file.write(json.dumps(self._meanings, indent=0).encode())

    def name(self, request: Request) -> str:
        return Path(request.log).relative_to(self.results / "logs").as_posix().removesuffix(".log")

    def path(self, request: Request) -> Path:
        return self.folder / f"{self.name(request)}.json"

    def scratch(self, request: Request) -> Path:
        return self.results / "resume" / self.name(request)

    def _opened(self, request: Request) -> Path:
        return self.results / PRIVATE / "opened" / f"{self.name(request)}.json"

    def _outputs(self, request: Request) -> dict[str, str | None]:
        return {Path(file).relative_to(self.results).as_posix(): self.checksums.of(file) for file in request.outputs}

    def open(self, request: Request) -> list[str | None]:
        """Withdraw the job's receipt as it starts, and take the checksums of its inputs."""
        self.path(request).unlink(missing_ok=True)
        return [self.checksums.of(file) for file in request.inputs]

    def draft(self, request: Request, inputs: list[str | None]) -> Receipt:
        """The receipt of a job that is running in this process, as yet with no outputs."""
        step, loaded, numbered = request.step, self.code.loaded(), is_numbered(self.code, request.step)
        names = self.code.behind(step, loaded) if numbered else {self.code.scripts[step], *loaded}
        code = {name: self.code.digest(name) for name in sorted(names)}
        return Receipt(
            format=FORMAT,
            step=step,
            method=1 + len(changes_to(step, self.name(request))),
            settings=request.settings,
            inputs=inputs,
            code=code,
            edited=[name for name in code if numbered and code[name] != released().get(name)],
            outputs={},
        )

    def close(self, request: Request, inputs: list[str | None], opened: OpenedFiles | None = None) -> None:
        receipt: Receipt = {**self.draft(request, inputs), "outputs": self._outputs(request)}
        if marks := request.marks:
            receipt["marks"] = marks
        if opened and (count := opened.save(self._opened(request), request.inputs, self.checksums)):
            receipt["opened"] = count
        write_receipt(self.path(request), receipt)
        self.drop_spare(request)

    def drop_spare(self, request: Request) -> None:
        shutil.rmtree(self.spares / self.name(request), ignore_errors=True)

    def watched(self, receipt: Receipt) -> set[str]:
        """The files that must have the digests in the receipt."""
        if not is_numbered(self.code, receipt["step"]):
            return set(receipt["code"])
        behind = self.code.behind(receipt["step"], receipt["code"])
        return {*receipt["edited"], *(name for name in behind if self.code.digest(name) != released().get(name))}

    def faults(self, job: str, receipt: Receipt) -> list[str]:
        """What releases have mended since the job ran, as far as it can touch this result."""
        since = changes_to(receipt["step"], job)[receipt["method"] - 1 :]
        record = self._record(receipt) if since else None
        return [change.why for change in since if record is None or change.affects(receipt, record)]

    def _record(self, receipt: Receipt) -> Any:
        """None if it is gone, or is not as the job left it."""
        for name, checksum in receipt["outputs"].items():
            path = self.results / name
            record = path / "run.json" if path.is_dir() else path
            if record.suffix == ".json" and record.is_file() and self.checksums.of(path) in (checksum, None):
                return json.loads(record.read_bytes())
        return None

    def _lacks_weights(self, request: Request) -> bool:
        """Whether a saved model that the job runs is gone, so that it could first take a training."""
        inputs = map(Path, request.inputs)
        models = (path for path in inputs if path.parent == self.results / "models" or path.name == "encoder")
        return not all(map(has_weights, models))

    def _recheck_change(self, request: Request, receipt: Receipt) -> str | None:
        if not is_numbered(self.code, request.step):
            return "the caveats on its inputs changed" if request.marks != receipt.get("marks", []) else None
        if any(outcome["remake"] for outcome in read_outcomes(request.rechecks)) and by_earlier_release(receipt):
            return "this version of nlilab may read the file differently"
        return None

    def _code_change(self, request: Request, receipt: Receipt) -> str | None:
        changes = changes_to(request.step, self.name(request))
        if not is_numbered(self.code, request.step) and self.code.scripts[request.step] not in receipt["code"]:
            return REMADE
        if receipt["step"] != request.step or receipt["method"] > 1 + len(changes):
            return "another version of nlilab computed it differently"
        if (faults := self.faults(self.name(request), receipt)) and not self._lacks_weights(request):
            return f"this version of nlilab computes it differently ({'; '.join(faults)})"
        edited = sorted(name for name in self.watched(receipt) if self.code.digest(name) != receipt["code"].get(name))
        more = f" and {len(edited) - _FILES_NAMED} more" * (len(edited) > _FILES_NAMED)
        return f"code changed ({', '.join(edited[:_FILES_NAMED])}{more})" if edited else None

    def _input_change(self, request: Request, receipt: Receipt) -> str | None:
        made_from = receipt["inputs"]
        if receipt.get("lists_notes"):
            present = list(map(self.checksums.of, request.inputs))
            made_from = present if set(present) <= set(made_from) and bool(present) == bool(made_from) else made_from
        if len(made_from) != len(request.inputs):
            return "it has other inputs"
        # Saved predictions that are refused today stay, marked, though the upgrade has read their test set again.
        is_refused = any(outcome["refused"] for outcome in read_outcomes(request.rechecks))
        keeps_predictions = is_refused and request.step == "evaluate_saved"
        for file, checksum in zip(request.inputs, made_from, strict=True):
            if keeps_predictions and Path(file).is_relative_to(self.results / "data/test"):
                continue
            if checksum and checksum != (self.checksums.of(file) or self._as_made.get(Path(file), checksum)):
                # A table lists the provenance of its inputs, and costs little to make again.
                alike = checksum in self._meanings and self._meanings[checksum] == self.checksums.meaning(file)
                if not (alike and is_numbered(self.code, request.step)):
                    return f"an input changed ({file})"
        return None

    def reason_to_rerun(self, request: Request) -> str | None:
        """Why the job must run again, if it must. Ask about the jobs that make its inputs first.

        A file that is merely absent counts as it was made: Snakemake remakes it if a job needs it.
        """
        if not self.path(request).is_file():
            return _TO_CHECK if request.outputs[0].endswith(RECHECK) else "no receipt of a finished job"
        receipt = read_receipt(self.path(request))
        self._as_made |= {self.results / name: checksum for name, checksum in receipt["outputs"].items()}
        if change := self._code_change(request, receipt):
            return change
        # An earlier release's receipt has the paths themselves.
        if changed := dict.fromkeys(_differences(_without_private_values(receipt["settings"]), request.settings)):
            return f"settings changed ({', '.join(changed)})"
        if change := self._input_change(request, receipt) or self._recheck_change(request, receipt):
            return change
        if receipt.get("opened") and (change := change_among_opened(self._opened(request), self.checksums)):
            return change
        for name, checksum in self._outputs(request).items():
            if name not in receipt["outputs"]:
                if name.startswith(f"{PRIVATE}/"):  # no job reads a key to pseudonyms, so none is missed
                    continue
                return "it has a new output"
            if checksum not in (None, receipt["outputs"][name]):
                return f"an output was altered ({name})"
        return None


def _differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """The innermost keys under which two JSON values differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in {**old, **new}:
            yield from _differences(
                old.get(inner, ADDED_SETTINGS.get(inner)), new.get(inner, ADDED_SETTINGS.get(inner)), inner
            )
    elif old != new:
        yield key
