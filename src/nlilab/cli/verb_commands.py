"""The functions of the API as subcommands of `nlilab`. Nothing large is imported until one runs."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
import yaml
from typer import Argument, Option

import nlilab
from nlilab.cli.from_spec import add_command
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluateSpec
from nlilab.explanation.options import ExplainSpec
from nlilab.options.yaml_text import load_yaml

if TYPE_CHECKING:
    from nlilab.output_folder import Contents

questions = typer.Typer()

Out = Annotated[Path, Option(help="The folder for report.html, tables and figures.", show_default=False)]
Columns = Annotated[str | None, Option(help="Its column names, if unusual: '{premise: passage, hypothesis: claim}'.")]
AuditedColumns = Annotated[
    str | None, Option(help="Its column names, if unusual: '{premise: passage, annotator: who, votes: [a, b, c]}'.")
]
Files = Annotated[
    list[str],
    Argument(
        help="Tables with a label and one or two texts, or a data set's hub id. A file whose name has train, val, dev "
        "or test in it is of that split; or write SPLIT=FILE."
    ),
]
TrainSplit = Annotated[
    list[str] | None,
    Option(help="The split, or the file, that is for training, if its name doesn't say so. Can be repeated."),
]
Name = Annotated[str | None, Option(help="What the results call it.")]
Nli = Annotated[bool | None, Option(help="Whether the set is NLI. By default its columns and labels tell.")]
R = TypeVar("R", bound="nlilab.Result")
Labels = Annotated[str | None, Option(help="Its labels, if numbers or unusual: '{0: entailment, 1: neutral}'.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="The encoding of a text file that is not UTF-8.")]
Device = Annotated[str, Option(help="cpu, mps, cuda, or one GPU such as cuda:1.")]
Quoted = Annotated[bool | None, Option(help="Whether a tab-separated file's quotation marks are quoting.")]


def _yaml(text: str | None) -> Any:
    """A map or a list, written as in a config."""
    try:
        value = None if text is None else load_yaml(text, "an option")
    except yaml.YAMLError:
        value = text
    if not isinstance(value, dict | list | None):
        raise InputError(f"expected a map such as '{{name: value}}' or a list such as '[one, two]', and got {text!r}")
    return value


def _paths_in(given: Any) -> Iterator[Path]:
    """Every text among a command's arguments, as the file that it may name."""
    if isinstance(given, str):
        yield Path(os.path.expanduser(given))  # noqa: PTH111 (which leaves an unknown user's ~ as it is)
    elif isinstance(given, dict | list | tuple):
        for inner in given.values() if isinstance(given, dict) else given:
            yield from _paths_in(inner)


def _report(out: Path, arguments: Any, work: Callable[[], R], contents: "Contents" = "a report") -> R:
    from nlilab.result import check_folder

    check_folder(out, contents, _paths_in(arguments))
    result = work()
    print(f"{result}\n\nThe report is {result.save(out)}")
    if result.failed:
        sys.exit(f"Error: {', '.join(result.failed)} failed. The other results are saved.")
    return result


def _check_copies(out: Path, data: Any) -> None:
    """Before minutes of filtering, refuse a folder where a copy would replace a file that it must not."""
    from nlilab.auditing.edited import copy_names
    from nlilab.output_folder import OutputFolder

    names = ["removed.tsv", *(f"data/{name}" for name in copy_names(data))]
    OutputFolder(out, "filtered data", _paths_in(data)).check(names)


def _files(given: Sequence[str]) -> Any:
    """Each by itself, or as SPLIT=FILE."""
    named = [_entry(one, "file") for one in given]
    if all(isinstance(one, str) for one in named):
        return named[0] if len(named) == 1 else named
    splits: dict[str | None, list[str]] = {}
    for one in named:
        splits.setdefault(None if isinstance(one, str) else one.get("name"), []).append(
            one if isinstance(one, str) else one.get("file")
        )
    return splits


def _reading(given: dict[str, Any]) -> dict[str, Any]:
    """From a command's `locals` to the options that say how to read its files."""
    names = ("train_split", "name", "nli", "sheet", "encoding", "quoted")
    plain = {option: given[option] for option in names if option in given}
    return plain | {option: _yaml(given[option]) for option in ("columns", "labels")}


def _limits(text: str) -> Any:
    if not text.strip():  # as from a variable that was not set, which must not turn the checks off
        raise InputError("--fail-above is empty. Give a percentage, such as 10, or a map such as '{leakage: 0}'")
    with suppress(ValueError):
        return float(text.removesuffix("%"))
    return _yaml(text)


@questions.command()
def audit(
    files: Files,
    out: Out,
    model: Annotated[
        str | None, Option(help="Ranks the suspect labels: a classifier, or another model as for evaluate.")
    ] = None,
    review: Annotated[int, Option(min=1, help="How many rows go into the review sheet.")] = 200,
    fail_above: Annotated[
        str | None,
        Option(help="Exit with status 3 if a check is above this percentage: 10, or '{leakage: 0, hypothesis: 10}'."),
    ] = None,
    train_split: TrainSplit = None,
    name: Name = None,
    nli: Nli = None,
    device: Device = "auto",
    columns: AuditedColumns = None,
    labels: Labels = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quoted: Quoted = None,
) -> None:
    """Find what is wrong with a data set: shortcuts, repeats, leakage and suspect labels."""
    from nlilab.auditing.audit import check_limits

    options: dict[str, Any] = _reading(locals()) | {
        "model": model and _entry(model, "model"),
        "review": review,
        "device": device,
    }
    limits = None if fail_above is None else check_limits(_limits(fail_above))
    data = _files(files)
    result = _report(out, [data, options["model"]], lambda: nlilab.audit(data, **options))
    if limits is not None and (failures := result.failures(limits)):
        print("\n".join(["", *failures]), file=sys.stderr)
        raise typer.Exit(3)


@questions.command("filter")
def z_filter(
    files: Files,
    out: Annotated[Path, Option(help="The folder for the filtered files, and the audits before and after.")],
    top: Annotated[int, Option(min=1, help="How many features of each label to filter on. More keep fewer rows.")] = 20,
    seed: Annotated[int, Option(min=0, help="Of the order in which rows are taken.")] = 1,
    train_split: TrainSplit = None,
    name: Name = None,
    nli: Nli = None,
    columns: AuditedColumns = None,
    labels: Labels = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quoted: Quoted = None,
) -> None:
    """Make a training set with fewer shortcuts, in the format of your files."""
    options = _reading(locals())
    data = _files(files)
    _check_copies(out, data)
    _report(out, data, lambda: nlilab.z_filter(data, top=top, seed=seed, **options), "filtered data")
    print(f"The filtered files are in {out / 'data'}")


@questions.command()
def apply(
    review: Annotated[
        Path, Argument(help="An audit's review.xlsx with its decisions, or Label Studio's export of it.")
    ],
    files: Files,
    out: Annotated[Path, Option(help="The folder for the corrected copies of the files.")],
    nli: Nli = None,
    columns: AuditedColumns = None,
    labels: Labels = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quoted: Quoted = None,
) -> None:
    """Write copies of a data set's files with the corrections of a review."""
    options = _reading(locals())
    corrected = nlilab.apply_review(review, _files(files), **options)
    corrected.save(out)
    print(f"{corrected}\n\nThe corrected files, and changes.tsv, are in {out}")


def _prompt(prompt: str | None) -> Any:
    """A map, or else the name of its file."""
    return _yaml(prompt) if prompt and prompt.lstrip().startswith("{") else prompt


def _entry(text: str, key: str) -> Any:
    """A model or a set: by itself, as NAME=IT, or as a map of its options."""
    name, equals, rest = text.partition("=")
    if text.lstrip().startswith("{"):
        return _yaml(text)
    return {"name": name, key: rest} if equals and not Path(text).exists() else text


def _evaluate(**options: Any) -> None:
    result = nlilab.evaluate(**options)
    print(f"{result}\n\nThe report is {result.report}")
    if result.failed:
        sys.exit(f"Error: {', '.join(result.failed)} failed. The other results are saved.")


add_command(questions, "evaluate", EvaluateSpec, _evaluate)


def _explain(**options: Any) -> None:
    result = nlilab.explain(**options)
    print(f"{result}\n\nThe report is {result.report}")


add_command(questions, "explain", ExplainSpec, _explain)
