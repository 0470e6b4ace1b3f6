"""Where a user's tables are, and how each pair set is made. It looks for files, and reads none."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nlilab.data.releases.catalogue import Dataset
from nlilab.data.tables.locations import TableLocation, locate_table
from nlilab.data.tables.reading import Reading, ending
from nlilab.errors import InputError
from nlilab.options.table_options import OwnTable
from nlilab.scripts import with_helpers
from nlilab.wiring.schema import CONTROL, PUBLISHED, PairSet

OWN = "own/"
"""The start of the name of every split that is a user's."""


@dataclass(frozen=True)
class PairPlan:
    split: str
    """Of the examples that it is made from."""
    phenomenon: str
    edits: bool
    """Whether the phenomenon is applied. If not, the examples come with their edits, and it is only a name."""
    parser: str = "none"
    source: TableLocation | None = None
    reading: Reading | None = None
    of_hypothesis: bool | None = None
    """Whether the phenomenon is applied to the hypothesis."""

    @property
    def code(self) -> list[Path]:
        """The user's own definition of the phenomenon, if it is one, and its helpers."""
        return (
            with_helpers(Path(self.phenomenon).expanduser()) if self.edits and self.phenomenon.endswith(".py") else []
        )


def pair_plan(pairs: PairSet, catalogue: Mapping[str, Dataset]) -> PairPlan:
    key, own = f"neuron_study.pairs.{pairs.name}", f"{OWN}pairs/{pairs.name}"
    if pairs.file:
        source = locate_table(pairs.file, key, "train")
        reading = pairs.reading(key, "premise", "edited_premise", "hypothesis")
        return PairPlan(own, pairs.phenomenon or "the edit", False, "none", source, reading)
    if pairs.dataset and pairs.dataset not in catalogue:
        source = locate_table(pairs.dataset, key, "validation")
        plan = PairPlan(
            own, pairs.phenomenon or "", True, pairs.parser, source, pairs.reading(key, "premise", "hypothesis")
        )
    elif given := [name for name, field in OwnTable.model_fields.items() if getattr(pairs, name) != field.default]:
        raise InputError(f"{key}.{given[0]} says how to read a file, and this pair set names none")
    elif pairs.name == PUBLISHED:
        return PairPlan("published_pairs", "negation", False)
    else:
        split = catalogue[pairs.dataset].validation if pairs.dataset else "mnli_matched.validation"
        parsed = pairs.parser == "auto" and split.startswith("mnli") and pairs.edit == "premise"
        plan = PairPlan(split, pairs.phenomenon or "", True, "none" if parsed else pairs.parser)
    if plan.phenomenon.endswith(".py") and not Path(plan.phenomenon).expanduser().is_file():
        raise InputError(f"{key}: there is no file {pairs.phenomenon} in {Path.cwd()}")
    return replace(plan, of_hypothesis=True) if pairs.edit == "hypothesis" else plan


def pair_plans(sets: Iterable[PairSet], catalogue: Mapping[str, Dataset]) -> Iterator[tuple[str, PairPlan]]:
    """By name. A file of control pairs is read as any other pairs are, and is not studied by itself."""
    for pairs in sets:
        yield pairs.name, pair_plan(pairs, catalogue)
        if pairs.control:
            table = {"file": pairs.control} if isinstance(pairs.control, str) else pairs.control.model_dump()
            control = PairSet.model_validate({"name": "control", **table}).model_copy(
                update={"name": pairs.name + CONTROL}
            )
            yield control.name, pair_plan(control, catalogue)


CORPUS_ENDINGS = (".txt", ".jsonl", ".json", ".parquet")


def corpus_files(corpus: str) -> dict[str, Path]:
    """By the name that prompts give as their source. Empty if nothing is at that path."""
    path, endings = Path(corpus).expanduser(), ", ".join(CORPUS_ENDINGS)
    if not path.is_dir():
        if path.exists() and ending(path) not in CORPUS_ENDINGS:
            raise InputError(f"collection.corpus: {corpus} is not a folder, or a file that ends in one of {endings}")
        return {path.name: path} if path.exists() else {}
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    visible = [name for name in sorted(files) if "/." not in f"/{name}" and ending(name) in CORPUS_ENDINGS]
    if not visible:
        raise InputError(f"collection.corpus: {corpus} holds no file that ends in one of {endings}")
    if braced := [name for name in visible if set(name) & set("{}")]:
        raise InputError(f"collection.corpus: rename {braced[0]}, since Snakemake reads braces in a path as wildcards")
    return {name: files[name] for name in visible}
