"""Apply a phenomenon to a corpus. A phenomenon is a module with a NAME and an `edit`."""

from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import cast

from nlilab.errors import InputError
from nlilab.examples import Example, MinimalPair
from nlilab.pairs.skips import Skipped
from nlilab.scripts import load_script


def load_phenomenon(name: str) -> ModuleType:
    """One of ours by its name, or a user's by the path of its file."""
    if not name.endswith(".py"):
        return import_module(f"nlilab.pairs.phenomena.{name}")
    module = load_script(name)
    title = getattr(module, "NAME", None)
    has_title = isinstance(title, str) and title.strip()
    if not has_title or not callable(getattr(module, "edit", None)):
        raise InputError(f"{name} must define NAME, as text, and edit(example), which returns the edited premise")
    return module


def edited_pairs(examples: Iterable[Example], edit: Callable[[Example], str]) -> tuple[list[MinimalPair], Counter[str]]:
    """The examples that could be edited, each with an `edited_premise`, and why the others were skipped."""
    pairs: list[MinimalPair] = []
    skipped: Counter[str] = Counter()
    for example in examples:
        try:
            edited = edit(example.copy())
        except Skipped as reason:
            skipped[str(reason)] += 1
            continue
        if not isinstance(edited, str) or not edited.strip():
            raise InputError(f"edit returned {edited!r:.40} for example {example['id']}; return text, or raise Skipped")
        if edited == example["premise"]:
            skipped["unchanged"] += 1
        else:
            pairs.append(cast(MinimalPair, {**example, "edited_premise": edited}))
    return pairs, skipped


def turned(pair: MinimalPair) -> MinimalPair:
    """A pair that was made from an example whose premise and hypothesis had changed places, put the right way round."""
    return pair | {
        "premise": pair["hypothesis"],
        "hypothesis": pair["premise"],
        "edited_premise": pair["hypothesis"],
        "edited_hypothesis": pair["edited_premise"],
    }


def turned_reason(reason: str) -> str:
    """The reason why a turned example was skipped, with the words "premise" and "hypothesis" swapped back."""
    return "premise".join(part.replace("premise", "hypothesis") for part in reason.split("hypothesis"))


def hypothesis_first(example: Example) -> Example:
    """Swap an example's two texts, so that what parses and edits a premise does so to the hypothesis."""
    return example | {"premise": example["hypothesis"], "hypothesis": example["premise"], "parse": ""}
