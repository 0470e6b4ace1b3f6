"""The tables of docs/comparison.md and docs/whole-model.md are those of the recorded runs beside them."""

import pandas as pd

from nlilab.explanation.subspaces import TESTS
from running import ROOT


def recorded(name):
    return pd.read_csv(ROOT / f"docs/{name}.tsv", sep="\t")


def table_lines(page, first):
    """The body of the table whose header starts so."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return text[text.index(f"\n| {first} |") + 1 :].split("\n\n")[0].splitlines()[2:]


def line(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def comparison_lines():
    for title, rows in recorded("comparison/model_comparison").groupby("title", sort=False):
        first, marks = rows.iloc[0], (rows["beats_all"] & rows["beats_majority"]).map({True: "**", False: ""})
        size = f"{first.examples:,}" + f" of {first.out_of:,}" * bool(first.examples < first.out_of)
        marked = zip(rows.itertuples(), marks, strict=True)
        scores = [f"{mark}{row.value:.1f}{mark} [{row.low:.1f}, {row.high:.1f}]" for row, mark in marked]
        yield line(title, size, f"{first.majority:.1f}", *scores)


def test_the_comparison_is_the_recorded_one_and_the_readme_repeats_its_headline():
    assert table_lines("comparison.md", "Set") == list(comparison_lines())
    headline = (ROOT / "docs/comparison.md").read_text(encoding="utf-8").split("\n\n")[2]
    assert "%" in headline
    assert headline in (ROOT / "README.md").read_text(encoding="utf-8")


def direction_lines():
    shares, xnli = recorded("directions/shares"), recorded("directions/xnli").query("method == 'learned'")
    single = shares.query("method == 'learned' and size == 1")
    for row in single.dropna(subset="half_agreement").itertuples():
        here = f"model == '{row.model}' and block == {row.block}"
        held_out = shares.query(f"{here} and on == 'held_out'").drop_duplicates("method").set_index("method")["share"]
        others = [held_out["all"], held_out["neurons"], single.query(f"{here} and on == 'control'")["share"].item()]
        others += [row.undone, row.mismatched, row.random_weights, min(row.seed_agreement, row.half_agreement)]
        failed = ", ".join(f"`{test}`" for test in TESTS if getattr(row, test) is False)
        intervals = [
            f"{one.share:.2f} [{one.low:.2f}, {one.high:.2f}]" for one in (row, *xnli.query(here).itertuples())
        ]
        place = row.model.partition("/")[2], row.block
        yield line(*place, intervals[0], *(f"{value:z.2f}" for value in others), failed), line(*place, *intervals)


def test_the_directions_are_the_recorded_ones_and_none_is_named():
    found, carried = zip(*direction_lines(), strict=True)
    assert table_lines("whole-model.md", "Model | Block | Share") == list(found)
    assert table_lines("whole-model.md", "Model | Block | MNLI") == list(carried)
    assert not recorded("directions/shares")["named"].eq(True).any()
