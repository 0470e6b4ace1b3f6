"""`audit` with `compare`: each set by itself, their differences, and the rows that a revision left unchanged."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import nlilab
from crowds import LABELS, crowd, reviews, sentence
from evidence import check_folder, check_result
from nlilab import InputError, Severity
from nlilab.auditing.comparing import matching
from nlilab.auditing.results import dataset_differences
from nlilab.cli.app import app
from nlilab.storage import read_table
from nlilab.wiring import targets
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from running import succeed

PREMISES = 150


def originals():
    rng = np.random.default_rng(0)
    rows = [(sentence(rng, 12), sentence(rng, 6), LABELS[number % 3]) for number in range(PREMISES)]
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def revised(seed, lazy=False):
    """Two rows for each original, under its two other labels.

    The lazy writer hands back 10 originals for both labels and 40 for one, with a capital and a full stop.
    Its other hypotheses are two words longer, and end in their label.
    """
    rng, rows = np.random.default_rng(seed), []
    for number, (premise, hypothesis, label) in enumerate(originals().itertuples(index=False)):
        for turn, other in enumerate(other for other in LABELS if other != label):
            written = f"{sentence(rng, 7)} {other}" if lazy else sentence(rng, 6)
            if lazy and (number < 10 or (number < 50 and turn)):
                written = f"{hypothesis.capitalize()}."
            rows.append((premise, written, other))
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def writers():
    return {"people": revised(1), "lazy": revised(2, lazy=True)}


def differences(result, dataset, other):
    table = result.tables["dataset_differences"]
    return table[(table["dataset"] == dataset) & (table["other"] == other)].set_index("check")


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    return nlilab.audit(writers() | {"original": originals()}, compare=True, out=tmp_path_factory.mktemp("compared"))


@pytest.fixture(scope="module")
def without_originals():
    return nlilab.audit(writers(), compare=True)


def test_each_set_has_the_numbers_of_its_own_audit(compared):
    alone = nlilab.audit(revised(2, lazy=True), name="lazy")
    for name in ("data_overview", "repeated_rows", "shortcut_baselines", "shortcut_phrases"):
        table = compared.tables[name]
        ours = table[table["dataset"] == "lazy"].reset_index(drop=True)
        pd.testing.assert_frame_equal(ours, alone.tables[name], check_dtype=False)
    own_checks = compared.checks.query("dataset == 'lazy' and check != 'unchanged'").reset_index(drop=True)
    pd.testing.assert_frame_equal(own_checks, alone.checks)


def test_the_differences_are_those_that_were_planted(compared):
    table = differences(compared, "lazy", "people")
    clear = {"hypothesis", "unchanged", "hypothesis_length"}
    assert clear <= set(table.index[table["significant"]]) <= clear | {"conflicts", "overlap"}
    assert table["value"]["unchanged"] == pytest.approx(100 * 60 / 300)
    assert table["value"]["conflicts"] == pytest.approx(100 * 20 / 300)
    assert table["value"]["hypothesis_length"] == pytest.approx((240 * 8 + 60 * 7) / 300 - 6)
    assert table["value"]["premise_length"] == table["value"]["label:neutral"] == 0
    assert ((table["low"] <= table["value"]) & (table["value"] <= table["high"])).all()
    assert table["paired"].eq(100).all()

    def overlap(rows):
        words = rows[["premise", "hypothesis"]].map(lambda text: set(re.findall(r"\w+", text.lower())))
        return 100 * np.mean([len(premise & written) / len(written) for premise, written in words.to_numpy()])

    assert table["dataset_value"]["word_overlap"] == pytest.approx(overlap(revised(2, lazy=True)))
    # These two have the same label counts already, so the models are those of their own audits.
    own = compared.tables["shortcut_baselines"].query("inputs == 'hypothesis'").set_index("dataset")["value"]
    assert table["value"]["hypothesis"] == pytest.approx(own["lazy"] - own["people"], abs=1e-4)


def test_the_order_of_the_sets_only_turns_the_differences_round(without_originals):
    turned = differences(nlilab.audit(dict(reversed(writers().items())), compare=True), "people", "lazy")
    table = differences(without_originals, "lazy", "people")
    np.testing.assert_allclose(turned[["value", "low", "high"]], -table[["value", "high", "low"]], atol=1e-9)


def test_every_finding_agrees_with_its_evidence(compared, without_originals):
    assert {"dataset_differences", "shared_rows"} <= check_folder(compared.report.parent)
    assert {"dataset_differences", "shared_rows"} <= check_result(without_originals)
    (longer,) = (text for text in without_originals.findings if text.startswith("The mean length of a hypothesis"))
    assert "is higher in lazy than in people: 7.8 tokens against 6.0 tokens (+1.8 tokens" in longer


def test_unchanged_rows_are_counted_and_listed(compared):
    assert compared.findings[0].startswith("In lazy, 60 of the 300 rows (20.0%) have the premise and hypothesis of")
    unchanged = compared.checks.query("check == 'unchanged'").set_index("dataset")["value"]
    assert unchanged.to_dict() == {"lazy": 20, "people": 0}
    listed = compared.tables["shared_rows.rows"].query("dataset == 'lazy' and other == 'original'")
    assert list(listed["hypothesis"]) == [text for text in revised(2, lazy=True)["hypothesis"] if text.endswith(".")]


def test_without_the_originals_a_text_under_two_labels_gives_the_writer_away(without_originals):
    assert without_originals.findings[0].startswith("In lazy, 20 of the 300 rows (6.7%) have a text that it also has")
    assert "unchanged" in without_originals.findings[0]
    assert "unchanged" not in set(without_originals.checks["check"])


def test_originals_under_another_name_are_pointed_to_and_can_be_named():
    sets = {"seeds": originals(), "lazy": revised(2, lazy=True)}
    opening = " ".join(nlilab.audit(sets, compare=True).findings)
    assert "In lazy, 60 of the 300 rows (20.0%) have the premise and hypothesis of a row of seeds" in opening
    named = nlilab.audit(sets, compare=True, original="seeds")
    assert named.checks.query("check == 'unchanged'")[["dataset", "value"]].to_numpy().tolist() == [["lazy", 20]]


def test_the_wrong_originals_pass_no_check():
    result = nlilab.audit({"original": crowd(90), "people": revised(1)}, compare=True)
    assert "the check for unchanged rows was not made" in result.findings[0]
    for limits in ({"unchanged": 5}, 99):
        with pytest.raises(InputError, match=r"in the set people: .* the check unchanged, without a set"):
            result.failures(limits)


def test_limits_hold_for_each_set_by_itself(compared, without_originals):
    (line,) = compared.failures({"unchanged": 5})
    assert line.startswith("The check unchanged fails, with 20 against a limit of 5. In lazy,")
    assert compared.failures({"unchanged": 25, "conflicts": 7}) == without_originals.failures(99) == []
    assert [line.split()[2] for line in compared.failures(40)] == ["hypothesis", "words"]
    with pytest.raises(InputError, match="in the set original: this data doesn't allow the check words"):
        compared.failures(99)
    (line,) = without_originals.failures({"conflicts": 5})  # which the two together would pass
    assert "In lazy, 20 of the 300 rows" in line
    with pytest.raises(InputError, match="doesn't allow the check unchanged"):
        without_originals.failures({"unchanged": 5})


def test_each_set_has_its_own_card_and_review(compared):
    folder = compared.report.parent
    lazy, people = ((folder / f"cards/{name}.md").read_text() for name in ("lazy", "people"))
    assert "60 of the 300 rows" in lazy
    assert "people" not in lazy
    assert "lazy" not in people
    headings = re.findall("^## (.*)", (folder / "data_card.md").read_text(), re.MULTILINE)
    assert headings == ["Comparison of people, lazy and original", *(f"Audit of {name}" for name in compared.sets)]
    for name, rows in writers().items():
        header, *cells = load_workbook(folder / f"review/{name}/review.xlsx")["Review"].values
        assert {row[header.index("hypothesis")] for row in cells} <= set(rows["hypothesis"])
    assert set(compared.remarks["dataset"]) == {"lazy"}


def test_samples_have_the_same_label_counts_and_keep_the_same_premises(monkeypatch):
    first, second = crowd(300), crowd(300).query("label != 'neutral' or index < 90")[::-1]
    samples = matching.matched(first, second)
    for sample in samples:
        assert sample["label"].value_counts().to_dict() == {"entailment": 100, "contradiction": 100, "neutral": 30}
    monkeypatch.setattr(matching, "MOST_ROWS", 60)
    samples = matching.matched(first, first[::-1])
    assert len(samples[0]) == 60
    assert set(samples[0]["id"]) == set(samples[1]["id"])


def test_a_set_with_two_classes_is_compared_on_those():
    two = revised(3).replace({"label": {"neutral": "not_entailment", "contradiction": "not_entailment"}})
    table = differences(nlilab.audit({"three": revised(1), "two": two}, compare=True), "two", "three")
    assert table["examples"]["hypothesis"] == 300
    assert "two classes" in table["caveats"]["hypothesis"]
    assert table["value"].filter(like="label:").to_dict() == {"label:entailment": 0}


def test_two_baselines_under_the_commonest_label_differ_in_no_shortcut(monkeypatch):
    gap = {"dataset": "b", "other": "a", "check": "premise", "value": 17.0, "low": 12.0, "high": 22.0, "majority": 33.3}
    rows = [gap | {"dataset_value": value, "other_value": value - 17} for value in (30, 50)]
    sets = [SimpleNamespace(audit=SimpleNamespace(kind="nli"))] * 2
    monkeypatch.setattr(dataset_differences, "compared_sets", lambda *_: sets)
    monkeypatch.setattr(dataset_differences, "differences", lambda *_: rows)
    assert dataset_differences.compute([], None)["significant"].tolist() == [False, True]


def test_sets_that_are_too_small_get_no_verdict():
    result = nlilab.audit({"few": revised(2, lazy=True)[:12], "many": revised(1)}, compare=True)
    table = result.tables["dataset_differences"]
    assert table["low"].isna().all()
    assert not table["significant"].any()
    (finding,) = (finding for finding in result.all_findings if finding.evidence.table == "dataset_differences")
    assert finding.severity is Severity.WARNING


@pytest.mark.full
def test_single_texts_are_compared_without_what_needs_a_premise(tmp_path):
    longer = reviews(200, seed=1).assign(text=lambda rows: rows["text"] + " and so on")
    renamed = reviews(200, seed=2).replace({"label": {"good": "up", "poor": "down"}})
    result = nlilab.audit({"short": reviews(200), "long": longer, "renamed": renamed}, compare=True, out=tmp_path)
    table = differences(result, "long", "short")
    assert set(table.index) == {"length", "conflicts", "duplicates", "negation", "hypothesis_length", "label:good"}
    assert table["value"]["hypothesis_length"] == 3
    assert "length" not in differences(result, "renamed", "short").index
    assert any("baselines of renamed and short are not compared" in caveat for caveat in result.caveats)
    check_result(result)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([crowd(30), crowd(30)], {}, "write NAME=FILE for every file"),
        ({"one": crowd(30)}, {}, "two or more data sets"),
        ({"a": crowd(30), None: crowd(30)}, {}, "write NAME=FILE for every file"),
        ({"a b": crowd(30), "A/B": crowd(30)}, {}, "too alike"),
        ({"a": crowd(30), "b": crowd(30)}, {"name": "both"}, "name is for the audit of one set"),
        ({"a": crowd(30), "b": crowd(30)}, {"original": "c"}, "no set is called 'c'"),
        ({"a": crowd(30), "b": reviews(30)}, {}, "a is NLI and b has single texts"),
        ({"a": crowd(30), "b": "nowhere.csv"}, {}, "in the set b: "),
        ({"a": crowd(30), "b": crowd(30)}, {"compare": False, "original": "a"}, "it needs compare"),
        ({"a": {"train": crowd(30)}, "b": {"train": crowd(30)}}, {"compare": False}, "Only with compare"),
    ],
)
def test_what_cannot_be_compared(data, options, message):
    with pytest.raises(InputError, match=message):
        nlilab.audit(data, **({"compare": True} | options))


@pytest.mark.full
def test_the_command_takes_splits_and_options_for_each_set(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
    pd.concat([crowd(150), crowd(3)]).to_csv("a/train.csv", index=False)
    crowd(90, seed=1).to_csv("a/dev.csv", index=False)
    theirs = crowd(150, seed=2).rename(columns={"premise": "shown"})
    theirs.to_csv("b/train.csv", index=False)
    theirs[:90].to_csv("b/second.csv", index=False)
    files = ["base=a/train.csv", "base=a/dev.csv", "new={file: b/train.csv, columns: {premise: shown}}"]
    words = ["audit", "--compare", *files, "new=dev=b/second.csv", "--out", "out", "--fail-above", "{leakage: 50}"]
    assert app(words, standalone_mode=False) == 3
    printed = capsys.readouterr()
    assert "The check leakage fails, with 100 against a limit of 50. In new," in printed.err
    assert "base's train.csv has 3 rows" in printed.out
    assert "Read 150 rows of b/train.csv (new)" in printed.out
    leakage = read_table("out/tables/dataset_differences.tsv").set_index("check").loc["leakage"]
    assert list(leakage[["dataset", "other", "value", "significant"]]) == ["new", "base", 100, True]
    assert set(read_table("out/private/annotators.tsv")["dataset"]) == {"base", "new"}


@pytest.mark.full
def test_a_model_judges_the_labels_of_each_set():
    def model(premise, hypothesis):
        scores = {label: 8 if hypothesis.endswith(label) else 1 for label in LABELS}
        return {label: score / sum(scores.values()) for label, score in scores.items()}

    table = nlilab.audit(writers(), compare=True, model=model).tables["suspect_labels"]
    assert table.query("dataset == 'people'")["score"].round(3).nunique() == 1
    assert table.query("dataset == 'lazy'")["score"].round(3).value_counts().tolist() == [240, 60]


@pytest.mark.parametrize(
    ("files", "options", "is_noted"),
    [
        (["people/train.csv", "lazy/train.csv"], {}, True),
        (["people_train.csv", "lazy_train.csv"], {}, True),
        (["train_1.csv", "train_2.csv"], {"same_premises": True}, True),
        (["train_1.csv", "train_2.csv"], {}, False),
        (["train.csv", "dev.csv"], {}, False),
        (["dev.csv", "test.csv"], {}, False),
        (["people.csv", "lazy.csv"], {}, True),
        (["people.csv", "lazy.csv"], {"as_training": True}, False),
    ],
)
def test_a_plain_audit_says_when_it_pools_what_may_be_several_sets(tmp_path, files, options, is_noted):
    tables = [revised(1)[:60], revised(2)[:60] if options.get("same_premises") else crowd(60, seed=5)]
    paths = [tmp_path / file for file in files]
    for path, rows in zip(paths, tables, strict=True):
        path.parent.mkdir(exist_ok=True)
        rows[["premise", "hypothesis", "label"]].to_csv(path, index=False)
    result = nlilab.audit({"train": paths} if options.get("as_training") else paths)
    assert any("--compare" in caveat and repr(files[1]) in caveat for caveat in result.caveats) == is_noted
    assert result.checks["finding"].str.contains("pooled files").all() == is_noted


def test_sets_that_are_named_as_splits_are_not_pooled_either():
    with pytest.raises(InputError, match="--compare"):
        nlilab.audit({"people": revised(1), "original": originals()[:100]})
    assert any("--compare" in caveat for caveat in nlilab.audit(writers()).caveats)


CONFIG = {
    "corpus": "none",
    "report_on": ["artifacts"],
    "data_study": {"datasets": []},
    "datasets": {name: {"train": f"{name}.csv"} for name in ("people", "lazy", "original")},
}


@pytest.mark.full
def test_the_workflow_gives_the_numbers_of_the_function(tmp_path):
    given = {}
    for name, rows in (writers() | {"original": originals()}).items():
        split = np.where(rows["premise"].isin(originals()["premise"][120:]), "validation", "train")
        given[name] = rows.assign(split=split)
        given[name].to_csv(tmp_path / f"{name}.csv", index=False)
    succeed(
        tmp_path, CONFIG | {"audit": {"compare": list(given)}}, "dataset_differences", "dataset_profiles", "audit_files"
    )
    ours = nlilab.audit(given, compare=True)
    for name in ("dataset_differences", "dataset_profiles", "shared_rows"):
        theirs = read_table(tmp_path / f"out/tables/{name}.tsv").drop(columns="caveats")
        pd.testing.assert_frame_equal(theirs, ours.tables[name].drop(columns="caveats"), check_dtype=False)
    assert read_table(tmp_path / "out/checks.tsv").query("check == 'unchanged'")["value"].tolist() == [20, 0]


def test_the_workflow_compares_the_sets_that_its_config_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for dataset in CONFIG["datasets"].values():
        (tmp_path / dataset["train"]).touch()

    def planned(config):
        return Grid(load_config(config))

    def names(grid):
        return targets.request(grid, "dataset_differences")["plan"]["datasets"]

    assert names(planned(CONFIG)) == ["people", "lazy", "original"]
    assert names(planned({"audit": {"compare": ["edit_premise", "base"]}})) == ["edit_premise", "base"]
    assert "audit.compare" in targets.obstacle(planned({}), "dataset_differences")
    assert not targets.is_wanted(planned({}), "dataset_differences")
    for audit in ({"compare": ["lazy"]}, {"compare": ["lazy", "absent"]}, {"original": "absent"}):
        with pytest.raises(InputError, match=f"audit.{next(iter(audit))}"):
            planned(CONFIG | {"audit": audit})
