"""The best neuron of each site, by the screen's estimates alone."""

from collections.abc import Iterable

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.explanation.effect_tables import described, has_total_effect, mean_with_interval
from nlilab.explanation.mediation.sites import HEADS, INDIRECT, sites_under
from nlilab.explanation.ranking import scores, split_half
from nlilab.measurements import Measurements
from nlilab.records import Plan
from nlilab.reporting.names import SITES, model_title, pairs_title
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings
from nlilab.stats.intervals import ratio


def _best(screen: Measurements, patches: Measurements) -> pd.DataFrame:
    """The screen keeps only means. The `patches` have each pair's total effect, which gives that its interval."""
    rows = []
    for site in sites_under(INDIRECT, list(screen.arrays)):
        if site.kind not in HEADS:
            unit = int((both := scores(screen.arrays, site, INDIRECT))[0].argmax())
            share = ratio(screen.arrays[site.key(INDIRECT)][1, unit], screen.arrays["total"][1])
            rows.append({"site": site.kind, "block": site.block, "unit": unit, "share": share, **split_half(*both)})
    held_out = patches.halves[1]
    ((total, low, high),) = mean_with_interval(held_out, held_out.arrays["total"]).to_numpy()
    return described(
        pd.DataFrame(rows).assign(method="estimated", total=total, total_low=low, total_high=high), held_out
    )


def compute(*measurements: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_best, *measurements))


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(block: pd.DataFrame) -> list[Cell]:
        texts = [
            text
            for row in block.itertuples()
            for text in (
                str(row.unit) + " (unstable)" * (not row.stable),
                f"{row.share:z.3f}" if has_total_effect(block) else NO_VALUE,
            )
        ]
        return [Cell(str(block["block"].iloc[0])), *(Cell(text, caveats.split(block["caveats"])) for text in texts)]

    sections = [
        Section(
            Cell(
                f"{model_title(model)}, {pairs_title(pairs, capital=False)}: "
                f"a total effect of {run['total'].iloc[0]:+.3f}"
                + ("" if has_total_effect(run) else ", which may be zero, so it has no shares")
            ),
            [cells(block) for _, block in run.groupby("block")],
        )
        for (model, pairs), run in tidy.groupby(["model", "pairs"], sort=False)
    ]
    return Table(
        "The best neuron of each block, and the estimated share of the total effect that it carries.",
        headings("Block", *(text for site in tidy["site"].unique() for text in (f"{SITES[site]}\nneuron", "Share"))),
        "lrrrr",
        sections,
        ["A neuron is unstable if the two halves of the premises rank the neurons of its site differently."],
    )


ANALYSIS = Analysis(
    title="The screen of single neurons",
    question="About how much of the effect does the best neuron of each block carry?",
    caption="Every neuron's effect is estimated from one gradient. The best on one half of the premises is shown with "
    "its estimate on the other half. Estimates have no interval, and are shown only if the total effect is clear.",
    group="whole_model",
    place=7,
    needs=("screens", "token_patches"),
    compute=compute,
    layout=layout,
    rule="tidy_whole_model",
)
