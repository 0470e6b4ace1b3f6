"""What a column's name says of it. What a column is to nlilab, such as the premise, is called its role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import EXTRAS, Reading

USUAL = {
    "premise": ("premise", "sentence1", "sent1", "sentence_a", "text1", "text_a", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sent2", "sentence_b", "text2", "text_b"),
    "label": ("label", "labels", "gold_label", "gold", "entailment_label", "entailment_judgment"),
    "edited_premise": ("edited_premise", "negated_premise", "neg_sentence1"),
    "parse": ("parse", "premise_parse", "sentence1_parse"),
    "id": ("id", "pair_id", "uid", "guid", "idx"),
}
"""The names by which the column of each role is found."""
ON_REQUEST = {
    "group": (),
    "predicted": ("predicted", "prediction", "predictions", "pred", "predicted_label", "pred_label"),
}
"""Looked for only by a reading that needs them, or is given their names."""
OF_PAIRS = {
    "edited_hypothesis": ("edited_hypothesis", "negated_hypothesis", "neg_sentence2"),
    "control_premise": ("control_premise",),
    "control_hypothesis": ("control_hypothesis",),
    "text": ("text", "sentence"),
    "edited_text": ("edited_text", "edited_sentence", "negated_text"),
    "control_text": ("control_text",),
}
"""Looked for only among minimal pairs."""
NAMES_BY_ROLE: dict[str, tuple[str, ...]] = {**USUAL, **ON_REQUEST, **OF_PAIRS}
PANDAS_INDEX = "Unnamed: 0"
"""What a first column with no name is called."""
_ABBREVIATIONS = {"premise": ("prem",), "hypothesis": ("hyp",)}
_CHANGED = re.compile(r"edited|new(?!s)|revis|rewrit|fixed|corrected|final|modified|negated|swapped|majority|consensus")
"""In the name of a later version of a column."""
_EARLIER = re.compile("orig|^old|old$(?<!gold)|control|parse")
_DERIVED = re.compile("token|count|correct|conf|score|model|pred|bert|gpt|llm|annotator|writer|worker|rater|vote")
"""In the name of something derived from a column, or of one opinion among several."""


def bare(name: object) -> str:
    """A column's name in lower case, and with only its letters and digits."""
    return _bare_text(str(name)[:200])


@lru_cache(maxsize=2 * MOST_COLUMNS)
def _bare_text(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_ALL_USUAL = {bare(name) for names in NAMES_BY_ROLE.values() for name in names}


def is_usual_name(name: str) -> bool:
    return bare(name) in _ALL_USUAL


def is_named_as_changed(column: str) -> bool:
    return bool(_CHANGED.search(bare(column)))


def names_for(role: str, header: Sequence[str]) -> list[str]:
    """The header's names that are usual for this role. A prefix such as "data." makes no difference."""
    usual = set(map(bare, NAMES_BY_ROLE[role]))
    return [name for name in header if bare(name.removeprefix("data.")) in usual]


def named_like(pattern: str, names: Iterable[str]) -> list[str]:
    """A prefix such as "meta." makes no difference."""
    return [name for name in names if re.fullmatch(pattern, bare(name.rpartition(".")[2]))]


def extra_columns(role: str, names: Iterable[str], reading: Reading) -> list[str]:
    """Those among `names` that hold one of the `EXTRAS`: the ones that the user named, or else the usual ones."""
    extras = reading.extras or {}
    if role not in extras:
        return [name for name in names if re.fullmatch(EXTRAS[role], bare(name))]
    given = extras[role] or []
    if isinstance(given, str):
        given = [given]
    elif isinstance(given, Mapping):
        given = list(given.values())
    return [name for wanted in given for name in names if bare(name) == bare(wanted)]


def roles_suggested_by(bare_name: str, reading: Reading) -> list[str]:
    """The required roles that have one of their usual names within this one."""
    roles = []
    for role in reading.required:
        if role == "text" or role.startswith("control"):  # "text" is within "context"
            continue
        if any(bare(usual) in bare_name for usual in NAMES_BY_ROLE[role] + _ABBREVIATIONS.get(role, ())):
            roles.append(role)
    return [role for role in roles if role.startswith("edited")] or roles


def is_named_as_no_rival(bare_name: str, has_numbered_votes: bool) -> bool:
    """Whether it is named as an earlier version of a column, or as something that is only derived from one."""
    is_derived = _DERIVED.search(bare_name) or (has_numbered_votes and re.fullmatch(r"label\d+", bare_name))
    return bool(_EARLIER.search(bare_name) or (is_derived and not is_named_as_changed(bare_name)))
