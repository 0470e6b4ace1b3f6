"""Save a model that the workflow has trained as an ordinary folder of transformers."""

from dataclasses import dataclass
from pathlib import Path

from nlilab.errors import InputError
from nlilab.exporting.card import cutting_note, write_card
from nlilab.exporting.options import ExportSpec
from nlilab.exporting.origins import lineage_of, own_pairs
from nlilab.models.classifier import Classifier
from nlilab.models.folders import RUN_RECORD, is_stored_training, run_folder_around
from nlilab.models.lineage import write_lineage
from nlilab.models.loading import load_classifier, save
from nlilab.models.scorer import Scorer
from nlilab.models.stored_training import (
    check_pairs,
    comparable,
    largest_difference,
    load_ready,
    own_scorer,
    read_run,
)
from nlilab.options.specs import verb
from nlilab.output_folder import OutputFolder
from nlilab.records import RunRecord
from nlilab.storage import read_record
from nlilab.wording import counted, listed

_MODEL = "model"
_RUN_FOLDERS = ("nli/*/*/*", "models/*")


@dataclass(frozen=True)
class Exported:
    folder: Path
    """The model's own, which transformers loads."""
    pairs: int
    """On how many it was compared with the stored model."""
    difference: float
    """The largest between their probabilities."""
    notes: list[str]
    """What the export could not carry over."""

    @property
    def check(self) -> str:
        return (
            f"On {counted(self.pairs, 'pair')}, the exported model's probabilities differ from the stored model's "
            f"by at most {self.difference:.1g}."
        )

    def __repr__(self) -> str:
        return "\n".join([self.check, *(f"Note: {note}" for note in self.notes)])


def _why_not_a_run(folder: Path) -> str:
    if not folder.is_dir():
        return f"there is no folder {folder} (from {Path.cwd()})"
    if run_folder := run_folder_around(folder):
        return f"{folder} is only the encoder of a training. Give its run folder, {run_folder}"
    if (folder / "config.json").is_file():
        return f"{folder} is a folder of transformers already, and no run of the workflow"
    problem = f"{folder} has no {RUN_RECORD}. Give the folder of one training"
    for pattern in (*_RUN_FOLDERS, "*", "*/*", "*/*/*"):
        if records := sorted(folder.glob(f"{pattern}/{RUN_RECORD}")):
            return f"{problem}, such as {records[0].parent}"
    return problem


def _read_training(folder: Path) -> RunRecord:
    if not (folder / RUN_RECORD).is_file():
        raise InputError(_why_not_a_run(folder))
    if is_stored_training(folder):
        return read_run(folder)
    run: RunRecord = read_record(folder / RUN_RECORD)
    if run.get("seed") is None:
        raise InputError(f"{folder} is a copy of {run['encoder']['name']}, which the workflow did not train")
    return run


def _stored_scorer(folder: Path, run: RunRecord) -> Scorer:
    """As `evaluate` scores the run folder."""
    if is_stored_training(folder):
        return own_scorer(folder, run)
    return Classifier(str(folder), load_classifier(folder), named=True)


@verb(ExportSpec)
def export(spec: ExportSpec) -> Exported:
    folder = Path(spec.run_folder).expanduser()
    run = _read_training(folder)
    output = OutputFolder(spec.out, "an exported model")
    if output.path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{output.path} lies within the run, which the workflow may replace. Choose another folder")
    output.check()

    stock = load_ready(folder)
    lineage, lacking = lineage_of(folder.resolve(), run)
    notes = []
    if note := cutting_note(run, stock.tokenizer.model_max_length):
        notes.append(note)
    if lacking:
        notes.append(
            f"The results folder no longer had the training rows of {listed(lacking)}, so nlilab evaluate can't tell "
            "which test rows were among them, or which models are other seeds of this training."
        )
    with output.writing() as staged:
        save(stock, staged / _MODEL)
        stock = load_classifier(staged / _MODEL)  # what is checked is what was written
        stored = _stored_scorer(folder, run)
        try:
            pairs = comparable(stored, run, [*check_pairs(), *own_pairs(folder.resolve(), run)])
            difference = largest_difference(stored, stock, pairs)
        except InputError as error:
            raise InputError(f"{folder} can't be exported: {error}. Nothing was written") from error
        exported = Exported(output.path / _MODEL, len(pairs), difference, notes)
        if not lacking:  # a note that lacks rows would have `evaluate` count too few as trained on
            write_lineage(staged / _MODEL, lineage)
        write_card(staged / _MODEL, run, stock, exported.check, notes)
    return exported
