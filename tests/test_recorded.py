"""The tables of docs/comparison.md, llm-writers.md, training.md and whole-model.md are those of their recorded runs."""

import re
import shlex

import pandas as pd
import pytest

from nlilab.cli.app import app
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


WRITERS_MEASURES = {
    "hypothesis": "Accuracy from the hypothesis alone (%)",
    "overlap": "Accuracy from overlap and length (%)",
    "unchanged": "Hypothesis unchanged from the original (%)",
    "conflicts": "One text under two labels (%)",
    "copied_premise": "Hypothesis only repeats the premise (%)",
    "word_overlap": "Words that the premise has (%)",
    "negation": "Hypothesis has a negation (%)",
    "hypothesis_length": "Length of the hypothesis (tokens)",
}


def writers_lines():
    table = recorded("llm-writers/dataset_differences")
    for check, name in WRITERS_MEASURES.items():
        rows = table[table["check"] == check]
        crowd = " to ".join(dict.fromkeys(f"{value:.1f}" for value in rows["other_value"].agg(["min", "max"])))
        cells = []
        for row in rows.itertuples():
            mark = "**" if row.significant else ""
            cells.append(f"{row.dataset_value:.1f}: {mark}{row.value:+.1f}{mark} [{row.low:.1f}, {row.high:.1f}]")
        yield line(name, crowd, *cells)


def test_the_writers_are_the_recorded_ones_and_the_prose_quotes_only_their_numbers():
    assert table_lines("llm-writers.md", "Measure") == list(writers_lines())
    page = (ROOT / "docs/llm-writers.md").read_text(encoding="utf-8")
    numbers = recorded("llm-writers/dataset_differences").select_dtypes(float).to_numpy().ravel()
    quoted = re.findall(r"\b\d+\.\d\b", page.partition("## The run")[0])
    assert set(quoted) <= {f"{abs(number):.1f}" for number in numbers}


@pytest.mark.full
def test_the_command_of_the_writers_page_gives_its_record(real_data, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/llm-writers.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    for folder in ("challenge", "llm-written"):
        (tmp_path / folder).symlink_to(real_data / folder)
    monkeypatch.chdir(tmp_path)
    app(shlex.split(command.replace("\\\n", ""))[1:], standalone_mode=False)
    assert "\n\n- In mixtral, 676 of the 3,256 rows (20.8%) have the premise and hypothesis" in capsys.readouterr().out
    stored = recorded("llm-writers/dataset_differences")
    made = pd.read_csv("writers/tables/dataset_differences.tsv", sep="\t")
    assert f"the {len(made)} comparisons" in page
    made = made.query("other == 'crowd' and dataset != 'original'").reset_index(drop=True)
    # Another version of the solver can change a few predictions.
    pd.testing.assert_frame_equal(made[stored.columns], stored, rtol=0, atol=0.2)


TRAININGS = [
    ("scone", "MiniLM on ScoNe, three seeds", "scone", "all"),
    ("scone", "", "mnli_mismatched", "all"),
    ("scone", "", "med", "downward_monotone"),
    ("scone", "", "med", "upward_monotone"),
    ("second_model", "cross-encoder/nli-deberta-v3-xsmall on ScoNe, one seed", "scone", "all"),
    ("second_model", "", "mnli_mismatched", "all"),
    ("second_model", "", "med", "downward_monotone"),
    ("monli_alone", "MiniLM on MoNLI with no rehearsal, three seeds", "scone", "one_scoped"),
    ("monli_alone", "", "scone", "two_not_scoped"),
]


def training_lines():
    for run, name, dataset, category in TRAININGS:
        row = recorded(f"training/{run}").set_index(["dataset", "category"]).loc[dataset, category]
        examples = f"{row.examples:,} of {row.title}" + ("" if category == "all" else f", `{category}`")
        change = f"{row.value:+.1f} [{row.low:+.1f}, {row.high:+.1f}]"
        yield line(name, examples, f"{row.before:.1f}", f"{row.after:.1f}", change)


def test_the_trainings_are_the_recorded_ones_and_the_readme_quotes_them():
    assert table_lines("training.md", "Model and data") == list(training_lines())
    whole_sets = recorded("training/scone").query("category == 'all'").set_index("dataset")
    for row in whole_sets.loc[["scone", "mnli_mismatched"]].itertuples():
        assert f"from {row.before:.1f}% to {row.after:.1f}%" in (ROOT / "README.md").read_text(encoding="utf-8")
