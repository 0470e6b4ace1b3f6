"""The functions of the API as subcommands of `nlilab`. Nothing large is imported until one runs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import nlilab
from nlilab.auditing.dedupe_options import DedupeSpec
from nlilab.auditing.options import ApplySpec, AuditSpec, FilterSpec, by_set
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluateSpec
from nlilab.explanation.options import ExplainSpec
from nlilab.exporting.options import ExportSpec
from nlilab.options.specs import OnCommandLine, Spec
from nlilab.options.words import map_or_list
from nlilab.tuning.options import TrainSpec

_A_CHECK_FAILED = 3
"""An exit status."""


def _limits(word: str) -> object:
    from nlilab.auditing.limits import check_limits  # slow to import

    if not word.strip():  # as from a variable that was not set, which must not turn the checks off
        raise InputError("--fail-above is empty. Give a percentage, such as 10, or a map such as '{leakage: 0}'")
    limits: object
    try:
        limits = float(word.removesuffix("%"))
    except ValueError:
        limits = map_or_list(word)
    check_limits(limits)
    return limits


class _AuditCommand(AuditSpec):
    __doc__ = AuditSpec.__doc__

    fail_above: Annotated[object, OnCommandLine(parse=_limits)] = None
    """Exit with status 3 if a check is above this percentage: 10, or '{leakage: 0, hypothesis: 10}'."""


def _show(result: "nlilab.Result") -> None:
    print(f"{result}\n\nThe report is {result.report}")
    if result.failed:
        sys.exit(f"Error: {', '.join(result.failed)} failed. The other results are saved.")


def _audit(fail_above: float | dict[str, float] | None = None, **options: Any) -> None:
    if options.get("compare"):
        options["data"] = by_set(options["data"])
    result = nlilab.audit(**options)
    _show(result)
    failures = [] if fail_above is None else result.failures(fail_above)
    if failures:
        print("\n".join(["", *failures]), file=sys.stderr)
        raise typer.Exit(_A_CHECK_FAILED)


def _filter(**options: Any) -> None:
    _show(nlilab.z_filter(**options))
    print(f"The filtered files are in {Path(options['out'], 'data')}")


def _dedupe(**options: Any) -> None:
    _show(nlilab.dedupe(**options))
    print(f"The copies of the files are in {Path(options['out'], 'data')}, and removed.tsv lists what they lack")


def _apply(**options: Any) -> None:
    corrected = nlilab.apply_review(**options)
    print(f"{corrected}\n\nThe corrected files, and changes.tsv, are in {options['out']}")


def _evaluate(**options: Any) -> None:
    _show(nlilab.evaluate(**options))


def _train(**options: Any) -> None:
    result = nlilab.train(**options)
    _show(result)
    print(f"The model is {result.model}")


def _explain(**options: Any) -> None:
    _show(nlilab.explain(**options))


def _export(**options: Any) -> None:
    exported = nlilab.export(**options)
    print(f"{exported}\n\nThe model, with its card in README.md, is in {exported.folder}")


@dataclass(frozen=True)
class Verb:
    command: str
    spec: type[Spec]
    run: Callable[..., None]
    config_section: str = ""
    command_spec: type[Spec] | None = None
    """If the command has options that the function lacks."""


VERBS = [
    Verb("audit", AuditSpec, _audit, "audit", _AuditCommand),
    Verb("dedupe", DedupeSpec, _dedupe),
    Verb("filter", FilterSpec, _filter),
    Verb("apply", ApplySpec, _apply),
    Verb("evaluate", EvaluateSpec, _evaluate, "evaluation"),
    Verb("train", TrainSpec, _train, "train"),
    Verb("explain", ExplainSpec, _explain, "neuron_study"),
    Verb("export", ExportSpec, _export),
]
