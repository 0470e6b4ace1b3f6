"""Write the receipts of one results folder, and tell from them which jobs must run again."""

import json
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import nlilab
from nlilab.errors import InputError
from nlilab.files import replacing
from nlilab.privacy import PRIVATE
from nlilab.reruns.checksums import Checksums, has_weights
from nlilab.reruns.code import Code, is_loaded_by_name
from nlilab.reruns.job_requests import Request, differing_keys
from nlilab.reruns.migrations import faults, old_receipts, rechecks
from nlilab.reruns.opened_files import OpenedFiles, change_among_opened
from nlilab.reruns.receipts import FORMAT, Receipt, by_earlier_release, read_receipt, write_receipt
from nlilab.reruns.releases import Stored, changes_to, method_number, released

REMADE = "tables and figures from an earlier version of nlilab, to be remade from the stored outputs"
_FILES_NAMED = 3


class Ledger:
    def __init__(self, results: Path, code_of_job: Code | None = None) -> None:
        """`code_of_job` is for a process that runs one job and nothing else: its code, as it was at the start."""
        self.results = results
        self.folder = results / "receipts"
        self.spares = results / "replaced"
        """Results whose rerun has not yet finished."""
        self.checksums = Checksums(self.folder / "checksums.cache")
        self._code_of_job = code_of_job
        self._as_made: dict[Path, str | None] = {}
        """The checksums that receipts give to their outputs, which stand in for files that are absent."""
        self._meanings_file = self.folder / "former.index"

    @cached_property
    def code(self) -> Code:
        return self._code_of_job or Code()

    # Where a job's files lie.

    def name(self, request: Request) -> str:
        return Path(request.log).relative_to(self.results / "logs").as_posix().removesuffix(".log")

    def path(self, request: Request) -> Path:
        return self.folder / f"{self.name(request)}.json"

    def scratch(self, request: Request) -> Path:
        return self.results / "resume" / self.name(request)

    def _list_of_opened(self, request: Request) -> Path:
        return self.results / PRIVATE / "opened" / f"{self.name(request)}.json"

    # Writing a receipt.

    def open(self, request: Request) -> list[str | None]:
        """Withdraw the job's receipt as it starts, and take the checksums of its inputs."""
        self.path(request).unlink(missing_ok=True)
        return [self.checksums.of(file) for file in request.inputs]

    def _code_in_a_shared_process(self, step: str) -> dict[str, str | None]:
        """What such a process has imported says nothing of the step, and may be older than the files are."""
        digests = {name: self.code.digest(name) for name in sorted(self.code.could_be_behind(step))}
        for name in self.code.edited_since_import(digests):
            digests[name] = f"unknown, as it was edited after {nlilab.IMPORTED_AT}"
        return digests

    def _code_in_its_own_process(self, step: str) -> dict[str, str | None]:
        if self.code.is_numbered(step):
            names = self.code.behind(step, self.code.loaded())
        else:
            names = {self.code.scripts[step], *self.code.loaded()}
        return {name: self.code.digest(name) for name in sorted(names)}

    def draft(self, request: Request, inputs: list[str | None]) -> Receipt:
        """The receipt of a job that is running in this process, as yet with no outputs."""
        step = request.step
        digests = self._code_in_its_own_process(step) if self._code_of_job else self._code_in_a_shared_process(step)
        edited = [name for name, digest in digests.items() if digest != released().get(name)]
        return Receipt(
            format=FORMAT,
            step=step,
            method=method_number(step, self.name(request)),
            settings=request.settings,
            inputs=inputs,
            code=digests,
            edited=edited if self.code.is_numbered(step) else [],
            outputs={},
        )

    def _outputs(self, request: Request) -> dict[str, str | None]:
        return {Path(file).relative_to(self.results).as_posix(): self.checksums.of(file) for file in request.outputs}

    def close(self, request: Request, inputs: list[str | None], opened: OpenedFiles | None = None) -> None:
        receipt = self.draft(request, inputs)
        receipt["outputs"] = self._outputs(request)
        if marks := request.marks:
            receipt["marks"] = marks
        if opened:
            count = opened.save(self._list_of_opened(request), request.inputs, self.checksums)
            if count:
                receipt["opened"] = count
        write_receipt(self.path(request), receipt)
        self.drop_spare(request)

    def drop_spare(self, request: Request) -> None:
        shutil.rmtree(self.spares / self.name(request), ignore_errors=True)

    def has_finished(self, request: Request) -> bool:
        """Whether its receipt and its outputs are in place, current or not."""
        return self.path(request).is_file() and all(Path(file).exists() for file in request.outputs)

    def drop_saved_state(self, request: Request) -> None:
        """What the job could resume from, if it has finished."""
        if self.scratch(request).exists() and self.has_finished(request):
            shutil.rmtree(self.scratch(request), ignore_errors=True)

    # Outputs that are made again, and differ only in where they came from.

    @cached_property
    def _meanings(self) -> dict[str, str]:
        """From the checksum of each record or model that has been replaced to its `Checksums.meaning`."""
        if not self._meanings_file.is_file():
            return {}
        try:
            return json.loads(self._meanings_file.read_bytes())
        except ValueError as error:
            advice = "Put it back from a copy, or delete it, after which some jobs may run again"
            raise InputError(f"{self._meanings_file} can't be read ({error!r}). {advice}") from error

    def note_replaced(self, files: Iterable[str]) -> None:
        """Before these outputs are remade, so that what was made from them can stay if they come out alike."""
        meanings = {}
        for file in files:
            checksum = self.checksums.of(file)
            meaning = self.checksums.meaning(file)
            if checksum and meaning and checksum != meaning:
                meanings[checksum] = meaning
        if meanings:
            self._meanings.update(meanings)
            with replacing(self._meanings_file) as stored:
                stored.write(json.dumps(self._meanings, indent=0).encode())

    def _means_the_same(self, file: str, earlier_checksum: str) -> bool:
        return earlier_checksum in self._meanings and self._meanings[earlier_checksum] == self.checksums.meaning(file)

    # Judging a receipt.

    def watched(self, receipt: Receipt) -> set[str]:
        """The files that must have the digests in the receipt."""
        if not self.code.is_numbered(receipt["step"]):
            return set(receipt["code"])
        behind = self.code.behind(receipt["step"], receipt["code"])
        behind.update(filter(is_loaded_by_name, receipt["code"]))  # with any that the user has deleted
        edited_now = [name for name in behind if not self.code.is_released(name)]
        return {*receipt["edited"], *edited_now}

    def changed_files(self, receipt: Receipt) -> list[str]:
        """The watched files that differ from the receipt."""
        changed = [name for name in self.watched(receipt) if self.code.digest(name) != receipt["code"].get(name)]
        return sorted(name for name in changed if not old_receipts.has_same_code(receipt, name, self.code))

    def faults(self, job: str, receipt: Receipt) -> list[str]:
        """What releases have mended since the job ran, as far as it can touch this result."""
        since = faults.mended_since(receipt, job) + changes_to(receipt["step"], job)[receipt["method"] - 1 :]
        if not since:
            return []
        record = self.record(receipt)
        return [change.why for change in since if record is None or change.affects(receipt, record)]

    def record(self, receipt: Receipt) -> Stored | None:
        """The record among a job's outputs. None if it is gone, or is not as the job left it."""
        for name, checksum in receipt["outputs"].items():
            output = self.results / name
            path = output / "run.json" if output.is_dir() else output
            if path.suffix == ".json" and path.is_file() and self.checksums.of(output) in (checksum, None):
                return json.loads(path.read_bytes())
        return None

    def _lacks_weights(self, request: Request) -> bool:
        """Whether a saved model that the job runs is gone, so that it could first take a training."""
        inputs = map(Path, request.inputs)
        models = [path for path in inputs if path.parent == self.results / "models" or path.name == "encoder"]
        return not all(map(has_weights, models))

    def _method_change(self, request: Request, receipt: Receipt) -> str | None:
        job = self.name(request)
        if not self.code.is_numbered(request.step):
            has_moved = self.code.scripts[request.step] not in receipt["code"]
            if has_moved or "former" in receipt:
                return REMADE
        if receipt["step"] != request.step or receipt["method"] > method_number(request.step, job):
            return "another version of nlilab computed it differently"
        mended = self.faults(job, receipt)
        if mended and not self._lacks_weights(request):
            return f"this version of nlilab computes it differently ({'; '.join(mended)})"
        return None

    def _code_change(self, receipt: Receipt) -> str | None:
        changed = self.changed_files(receipt)
        if not changed:
            return None
        named = ", ".join(changed[:_FILES_NAMED])
        if len(changed) > _FILES_NAMED:
            named += f" and {len(changed) - _FILES_NAMED} more"
        return f"code changed ({named})"

    def _settings_change(self, request: Request, receipt: Receipt) -> str | None:
        settings = request.settings
        changed = dict.fromkeys(differing_keys(old_receipts.settings_to_compare(receipt, settings), settings))
        return f"settings changed ({', '.join(changed)})" if changed else None

    def _input_change(self, request: Request, receipt: Receipt) -> str | None:
        present = [self.checksums.of(file) for file in request.inputs]
        made_from = old_receipts.inputs_to_compare(receipt, present)
        if len(made_from) != len(present):
            return "it has other inputs"
        for file, then, now in zip(request.inputs, made_from, present, strict=True):
            now = now or self._as_made.get(Path(file))
            if not then or not now or then == now:
                continue
            if rechecks.outlasts_a_new_reading(self.name(request), request.rechecks, Path(file), self.results):
                continue
            # A table lists the provenance of its inputs, and costs little to make again.
            if not (self.code.is_numbered(request.step) and self._means_the_same(file, then)):
                return f"an input changed ({file})"
        return None

    def _recheck_change(self, request: Request, receipt: Receipt) -> str | None:
        if not self.code.is_numbered(request.step):
            return "the caveats on its inputs changed" if request.marks != receipt.get("marks", []) else None
        asks_to_remake = any(outcome["remake"] for outcome in rechecks.read_outcomes(request.rechecks))
        if asks_to_remake and by_earlier_release(receipt):
            return "this version of nlilab may read the file differently"
        return None

    def _opened_change(self, request: Request, receipt: Receipt) -> str | None:
        return change_among_opened(self._list_of_opened(request), self.checksums) if receipt.get("opened") else None

    def _output_change(self, request: Request, receipt: Receipt) -> str | None:
        for name, checksum in self._outputs(request).items():
            if name in receipt["outputs"]:
                if checksum not in (None, receipt["outputs"][name]):
                    return f"an output was altered ({name})"
            elif not name.startswith(f"{PRIVATE}/"):  # no job reads a key to pseudonyms, so none is missed
                return "it has a new output"
        return None

    def reason_to_rerun(self, request: Request) -> str | None:
        """Why the job must run again, if it must. Ask about the jobs that make its inputs first.

        A file that is merely absent counts as it was made: Snakemake remakes it if a job needs it.
        """
        if not self.path(request).is_file():
            if request.outputs[0].endswith(rechecks.RECHECK):
                return "to check what an earlier version of nlilab stored"
            return "no receipt of a finished job"
        receipt = read_receipt(self.path(request))
        self._as_made |= {self.results / name: checksum for name, checksum in receipt["outputs"].items()}
        return (
            self._method_change(request, receipt)
            or self._code_change(receipt)
            or self._settings_change(request, receipt)
            or self._input_change(request, receipt)
            or self._recheck_change(request, receipt)
            or self._opened_change(request, receipt)
            or self._output_change(request, receipt)
        )
