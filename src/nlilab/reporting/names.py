"""What tables and figures call evaluation sets, metrics, models, pair sets, layers, sites and tokens."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

EVALUATIONS = {"self": "Self", "mnli": "MNLI", "diagnostic": "GLUE Diag."}
METRICS = {"accuracy": "Acc.", "f1": "F1", "f1a": "F1a", "exact_match": "EM"}
MODELS = {"full_binary": "Full Binary", "binary": "Binary"}
_PAIRS = ("negation", "published", "quantifier_swap")
LAYERS = {1: "Layer 1 (pooler output)", 2: "Layer 2 (pooler input)", 3: "Layer 3 (last block's input)"}
SITES = {"residual": "Residual stream", "feed_forward": "Feed-forward", "head": "Attention heads"}
TOKENS = {
    "summary": "Summary token",
    "premise_before": "Premise before the edit",
    "edit": "Edited span",
    "premise_after": "Premise after the edit",
    "separators": "Separators and any prompt",
    "hypothesis": "Hypothesis",
    "shared": "Shared tokens",
}
_TEXTS = {
    "nli": ("premise", "hypothesis", "hypotheses"),
    "pair": ("first text", "second text", "second texts"),
    "text": ("", "text", "texts"),
}


class Texts(NamedTuple):
    """What a set's texts are called."""

    premise: str
    hypothesis: str
    hypotheses: str


def texts_of(rows: pd.DataFrame) -> Texts:
    """By the `kind` of some tidy rows. Those of several kinds go by NLI's words."""
    kinds = set(rows["kind"].fillna("nli")) if "kind" in rows else set()
    kind = kinds.pop() if len(kinds) == 1 else "nli"
    return Texts(*_TEXTS[kind])


def pairs_title(name: str, *, capital: bool = True) -> str:
    """A user's pair set goes by its name, as they wrote it."""
    if name not in _PAIRS:
        return name if name.lower().endswith("pairs") else f"{name} pairs"
    title = f"{name.replace('_', ' ')} pairs"
    return title.capitalize() if capital else title


def phenomena(names: Iterable[str]) -> str:
    """What was done to the premises, for a caption."""
    return " or ".join(dict.fromkeys(names))


def model_title(name: str) -> str:
    """A ready checkpoint goes by its hub id or its folder."""
    return MODELS.get(name, name)


def on_pairs(rows: pd.DataFrame) -> str:
    """How a finding names the one model and pair set that these tidy rows are of."""
    model, pairs = rows[["model", "pairs"]].iloc[0]
    if model in MODELS:
        model = f"the {MODELS[model]} model"
    return f"{model}, on the {pairs_title(pairs, capital=False)}"


def target(rows: pd.DataFrame) -> str:
    """The label whose probability these tidy rows are about."""
    return " or ".join(dict.fromkeys(label or "entailment" for label in rows.get("target", [""])))


def pair_texts(pair: Mapping[str, str]) -> list[str]:
    """Its premise and any hypothesis, each with its edit if it has one."""
    texts = []
    for role in ("premise", "hypothesis"):
        versions = [text for text in (pair[role], pair.get(f"edited_{role}")) if text]
        texts.append(" / ".join(dict.fromkeys(versions)))
    return texts
