"""The best neuron of each site, by the screen's estimates alone."""

from collections.abc import Iterable

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.explanation.effect_tables import described, has_total_effect, total_effect
from nlilab.explanation.mediation.sites import HEADS, INDIRECT, Site, sites_under
from nlilab.explanation.ranking import scores, split_half
from nlilab.measurements import Measurements
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import SITES, model_title, pairs_title
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings
from nlilab.stats.intervals import ratio


def _best_neuron(screen: Measurements, site: Site) -> TidyRow:
    """The best on the first half of the premises, with its share on the second."""
    choosing, held_out = scores(screen.arrays, site, INDIRECT)
    unit = int(choosing.argmax())
    _, held_out_effects = screen.arrays[site.key(INDIRECT)]
    _, held_out_total = screen.arrays["total"]
    share = ratio(held_out_effects[unit], held_out_total)
    return {"site": site.kind, "block": site.block, "unit": unit, "share": share, **split_half(choosing, held_out)}


def _by_site(screen: Measurements, patches: Measurements) -> pd.DataFrame:
    """The screen keeps only means. The `patches` have each pair's total effect, which gives that its interval."""
    sites = [site for site in sites_under(INDIRECT, list(screen.arrays)) if site.kind not in HEADS]
    table = pd.DataFrame(_best_neuron(screen, site) for site in sites)
    _, held_out = patches.halves
    total = total_effect(held_out)
    table = table.assign(method="estimated", total=total.value, total_low=total.low, total_high=total.high)
    return described(table, held_out)


def compute(screens: Iterable[Measurements], token_patches: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_by_site, screens, token_patches))


def _cells(block: pd.DataFrame) -> list[Cell]:
    """`block` has a row for each site."""
    notes = caveats.split(block["caveats"])
    cells = [Cell(str(block["block"].iloc[0]))]
    for row in block.itertuples():
        cells.append(Cell(str(row.unit) if row.stable else f"{row.unit} (unstable)", notes))
        cells.append(Cell(f"{row.share:z.3f}" if has_total_effect(block) else NO_VALUE, notes))
    return cells


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (model, pairs), run in tidy.groupby(["model", "pairs"], sort=False):
        total = f"a total effect of {run['total'].iloc[0]:+.3f}"
        if not has_total_effect(run):
            total += ", which may be zero, so it has no shares"
        title = f"{model_title(model)}, {pairs_title(pairs, capital=False)}: {total}"
        sections.append(Section(Cell(title), [_cells(block) for _, block in run.groupby("block")]))
    columns = []
    for site in tidy["site"].unique():
        columns += [f"{SITES[site]}\nneuron", "Share"]
    return Table(
        "The best neuron of each block, and the estimated share of the total effect that it carries.",
        headings("Block", *columns),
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
)
