"""How each pair set is made, and which files a corpus has. This looks for files, and reads none."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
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
CORPUS_ENDINGS = (".txt", ".jsonl", ".json", ".parquet")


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
        if self.edits and self.phenomenon.endswith(".py"):
            return with_helpers(Path(self.phenomenon).expanduser())
        return []


def _check_no_reading_options(pairs: PairSet, key: str) -> None:
    given = [name for name, field in OwnTable.model_fields.items() if getattr(pairs, name) != field.default]
    if given:
        raise InputError(f"{key}.{given[0]} says how to read a file, and this pair set names none")


def _applying_phenomenon(
    pairs: PairSet, key: str, split: str, parser: str, source: TableLocation | None = None
) -> PairPlan:
    """`source` is the user's table of the examples to edit, unless they are a known split."""
    phenomenon = pairs.phenomenon or ""
    if phenomenon.endswith(".py") and not Path(phenomenon).expanduser().is_file():
        raise InputError(f"{key}: there is no file {phenomenon} in {Path.cwd()}")
    return PairPlan(
        split,
        phenomenon,
        edits=True,
        parser=parser,
        source=source,
        reading=pairs.reading(key, "premise", "hypothesis") if source else None,
        of_hypothesis=True if pairs.edit == "hypothesis" else None,  # stored receipts have None for False
    )


def pair_plan(pairs: PairSet, catalogue: Mapping[str, Dataset]) -> PairPlan:
    key = f"neuron_study.pairs.{pairs.name}"
    users_split = f"{OWN}pairs/{pairs.name}"
    if pairs.file:
        source = locate_table(pairs.file, key, "train")
        reading = pairs.reading(key, "premise", "edited_premise", "hypothesis")
        return PairPlan(users_split, pairs.phenomenon or "the edit", edits=False, source=source, reading=reading)
    if pairs.dataset and pairs.dataset not in catalogue:
        source = locate_table(pairs.dataset, key, "validation")
        return _applying_phenomenon(pairs, key, users_split, pairs.parser, source)
    _check_no_reading_options(pairs, key)
    if pairs.name == PUBLISHED:
        return PairPlan("published_pairs", "negation", edits=False)
    split = catalogue[pairs.dataset].validation if pairs.dataset else "mnli_matched.validation"
    comes_parsed = split.startswith("mnli") and pairs.edit == "premise"
    parser = "none" if pairs.parser == "auto" and comes_parsed else pairs.parser
    return _applying_phenomenon(pairs, key, split, parser)


def pair_plans(sets: Iterable[PairSet], catalogue: Mapping[str, Dataset]) -> Iterator[tuple[str, PairPlan]]:
    """By name. A file of control pairs is read as any other pairs are, and is not studied by itself."""
    for pairs in sets:
        yield pairs.name, pair_plan(pairs, catalogue)
        if pairs.control:
            table = {"file": pairs.control} if isinstance(pairs.control, str) else pairs.control.model_dump()
            control = PairSet.model_validate({"name": "control", **table})
            # Its real name is one that no user may give, so it is set past the validation.
            control = control.model_copy(update={"name": pairs.name + CONTROL})
            yield control.name, pair_plan(control, catalogue)


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def corpus_files(corpus: str) -> dict[str, Path]:
    """By the name that prompts give as their source. Empty if nothing is at that path."""
    path = Path(corpus).expanduser()
    endings = ", ".join(CORPUS_ENDINGS)
    if not path.exists():
        return {}
    if not path.is_dir():
        if ending(path) not in CORPUS_ENDINGS:
            raise InputError(f"collection.corpus: {corpus} is not a folder, or a file that ends in one of {endings}")
        return {path.name: path}
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    names = [name for name in sorted(files) if not _is_hidden(name) and ending(name) in CORPUS_ENDINGS]
    if not names:
        raise InputError(f"collection.corpus: {corpus} holds no file that ends in one of {endings}")
    braced = [name for name in names if "{" in name or "}" in name]
    if braced:
        raise InputError(f"collection.corpus: rename {braced[0]}, since Snakemake reads braces in a path as wildcards")
    return {name: files[name] for name in names}
