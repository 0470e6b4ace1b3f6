"""What the name of a file, a folder or a split says about its rows: for training, for validation or for testing."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

TRAIN = "train"
VALIDATION = "validation"
TEST = "test"
HELD_OUT = (VALIDATION, TEST)
_USUAL = {TRAIN: "train|training", VALIDATION: "val|valid|validation|dev|development", TEST: "test|testing"}
_RARER = {TRAIN: "trn", VALIDATION: "vld", TEST: "tst|eval|evaluation|heldout|holdout|devtest|hidden|blind|unseen"}
"""A held-out split that is called by one of these keeps its name, since it may stand beside a usual one."""
_ENDING = "(sets?|data|dataset|split|file|examples|pairs)?"
_NEGATIONS = ("no", "non", "not")
_ANY_WORD = re.compile("|".join([*_USUAL.values(), *_RARER.values(), "held|hold"]), re.IGNORECASE)
"""Most cells are ruled out far sooner by this than by their words."""
_LONGEST_NAME = 30


def _words(name: str) -> list[str]:
    """Of "myTrainSet-2", they are my, train and set. A word that follows "not" is left out."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).lower()
    joined = re.sub("(held|hold)[^a-z]out", r"\1out", spaced)
    words = re.findall("[a-z]+", joined)
    return [word for before, word in zip(["", *words], words, strict=False) if before not in _NEGATIONS]


def _named(name: str, vocabulary: dict[str, str]) -> set[str]:
    """The roles of which the name has a word."""
    roles = set()
    for word in _words(name):
        roles |= {role for role, pattern in vocabulary.items() if re.fullmatch(f"({pattern}){_ENDING}", word)}
    return roles


def role_of(name: str) -> str | None:
    """None if the name says nothing, or speaks both of training and of a held-out split."""
    roles = _named(name, _USUAL) | _named(name, _RARER)
    if len(roles) == 1:
        return roles.pop()
    return TEST if roles == set(HELD_OUT) else None


def split_of_file(name: str) -> str | None:
    """The split of a file or a folder. All with a usual word are one split, as dev_1.csv and dev_2.csv are."""
    role = role_of(name)
    if role is None or role == TRAIN or _named(name, _USUAL) == {role}:
        return role
    return name


def usual_split(name: str) -> str:
    """Our name for a split that a user or a column names. Held-out ones such as dev_r1 and dev_r2 stay apart."""
    if role_of(name) == TRAIN:
        return TRAIN
    is_one_word = unicodedata.normalize("NFKC", name).removesuffix(".").isalpha()
    return (split_of_file(name) or name) if is_one_word else name


def in_order(splits: Collection[str]) -> list[str]:
    """Training, validation, test, and then any others as they came."""
    ranks = {TRAIN: 0, VALIDATION: 1, TEST: 2, None: 3}
    return sorted(splits, key=lambda split: ranks[role_of(split)])


def is_split_name(cell: object) -> bool:
    """Whether a table's cell holds a name such as "test" or "dev_matched", and little else."""
    return isinstance(cell, str) and len(cell) <= _LONGEST_NAME and _is_split_name(cell)


@lru_cache(maxsize=4096)
def _is_split_name(text: str) -> bool:
    return bool(_ANY_WORD.search(text)) and len(text.split()) <= 2 and role_of(text) is not None
