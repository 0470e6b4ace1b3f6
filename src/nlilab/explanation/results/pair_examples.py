"""A few minimal pairs to read, with what a model made of them."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

import pandas as pd

from nlilab import caveats
from nlilab.data.samples import sample
from nlilab.declaration import Analysis
from nlilab.outputs import Trace
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import model_title, pair_texts, pairs_title, target
from nlilab.reporting.table import Cell, Section, Table, headings, result

SHOWN = 2


def _drawn(trace: Trace) -> Iterator[TidyRow]:
    """Pairs are drawn at random, so that they are typical and not the most striking."""
    identity = trace.identity
    notes = caveats.join(trace.caveats())
    every_pair = pd.concat([trace.pairs, trace.probabilities.drop(columns="id")], axis=1)
    switched = every_pair[every_pair["original_entailed"] != every_pair["edited_entailed"]]
    # The draw must not depend on where a folder lies, or on whether its path has been cut short.
    path = PurePath(identity["model"])
    salt = path.name if path.is_absolute() else identity["model"].removeprefix(".../")
    for kind, pairs in {"any": every_pair, "switched": switched}.items():
        for pair in sample(pairs.to_dict("records"), SHOWN, salt=salt + kind):
            yield {**identity, "kind": kind, "among": len(pairs), **pair, "caveats": notes}


def compute(traces: Iterable[Trace]) -> pd.DataFrame:
    return pd.DataFrame(row for trace in traces for row in _drawn(trace))


def _cells(pair: TidyRow) -> list[Cell]:
    change = f"{pair['original']:.2f} to {pair['edited']:.2f}"
    return [*headings(*pair_texts(pair)), result(change, pair)]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (model, pairs, kind), drawn in tidy.groupby(["model", "pairs", "kind"], sort=False):
        title = f"{model_title(model)}: from the {drawn['among'].iloc[0]:,} {pairs_title(pairs, capital=False)}"
        if kind == "switched":
            title += " that switched"
        sections.append(Section(Cell(title), [_cells(pair) for pair in drawn.to_dict("records")]))
    return Table(
        "Pairs drawn at random: from all that were run, and from those whose prediction switched.",
        headings("Premise / edited premise", "Hypothesis", f"Probability of\n{target(tidy)}"),
        "ppr",
        sections,
        ["Sentences from a data set are under its terms."],
    )


ANALYSIS = Analysis(
    title="Example pairs",
    question="What do the edited pairs look like?",
    caption="What the edit does to a text, and to a prediction.",
    group="neuron_study",
    place=2,
    needs=("traces",),
    compute=compute,
    layout=layout,
)
