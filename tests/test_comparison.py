"""The printed numbers, and the verdict on each."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import made_up
from nlilab.caveats import SYNTHETIC
from nlilab.data.words import tokens
from nlilab.papers.verdicts import display, model_measures, paper_setting
from nlilab.papers.verdicts.measured import Key, Measured
from nlilab.papers.verdicts.printed_numbers import compare, judge, keys_of, read_printed
from nlilab.stats.intervals import Interval
from running import jobs, succeed

PRINTED = read_printed()
BASE_SELF = "name == 'nli_accuracy' and dataset == 'base' and item == 'self'"


def test_every_printed_cell_is_there_once():
    sizes = {"text_statistics": 4 * 2 + 20 * 4, "word_label_pmi": 8 * 4 * 3, "nli_accuracy": 9 * 3 + 3 * 2}
    sizes |= {"hypothesis_only": 12 * 2, "transfer": 2 * 11 * 13, "negation_switches": 2 * 5}
    assert PRINTED["name"].value_counts().to_dict() == sizes
    assert len(set(keys_of(PRINTED))) == len(PRINTED)


def test_table_6_adds_up_only_once_its_average_is_corrected():
    cells = PRINTED.query("name == 'transfer' and metric != 'sd'").set_index(["model", "dataset"])
    by_task = cells.query("item != 'overall'").groupby(["model", "dataset", "item"])["printed"].mean()
    ours, theirs = by_task.groupby(["model", "dataset"]).mean(), cells.query("item == 'overall'")
    assert (ours - theirs["printed"] * theirs["factor"]).abs().max() < 1.4
    assert (ours - theirs["printed"]).min() > 6
    assert (theirs["note"] != "").all()


def test_the_paper_preset_has_the_papers_settings():
    study = made_up.PAPER.data_study
    runs = [made_up.record(task, "base", encoder=name) for task in study.training_by_task for name in study.encoders]
    runs.append(made_up.record(None, "binary", encoder=made_up.PAPER.neuron_study.encoder))
    assert [found for run in runs for found in paper_setting.of_training(run)] == []
    assert len(study.seeds) == paper_setting.RESTARTS


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (79, 81.5, "matches"),
        (78, 82, "matches"),
        (70, 90, "inconclusive"),
        (81, 83, "inconclusive"),
        (82.1, 99, "differs"),
        (60, 77.9, "differs"),
        (np.nan, np.nan, "inconclusive"),
    ],
)
def test_a_match_needs_the_whole_interval_within_the_tolerance(low, high, verdict):
    assert judge(Interval((low + high) / 2, low, high), 80, 2)[0] == verdict


@pytest.mark.parametrize(
    ("digits", "tolerance", "shown"), [(1, 0.1, "6.32"), (1, 2, "6.3"), (3, 0.01, "6.317"), (0, 0, "6")]
)
def test_ours_is_shown_finely_enough_to_bear_out_its_verdict(digits, tolerance, shown):
    assert display.ours({"ours": 6.3174, "digits": digits, "tolerance": tolerance}) == shown


def cell(runs, count=3000, accuracy=84.8, query=BASE_SELF):
    return compare(PRINTED.query(query).reset_index(), made_up.nli_measures(runs, count, accuracy), {}).iloc[0]


def restarts(count=3, dataset="base", **changes):
    return [made_up.record("nli", dataset, seed, **changes) for seed in range(count)]


@pytest.mark.parametrize(
    ("count", "accuracy", "verdict"), [(3000, 85, "matches"), (100, 85, "inconclusive"), (3000, 78, "differs")]
)
def test_the_papers_setting_gets_a_verdict(count, accuracy, verdict):
    found = cell(restarts(encoder="roberta-large"), count, accuracy)
    exact = binomtest(round(count * accuracy / 100), count).proportion_ci()
    assert (found["verdict"], found["ours"]) == (verdict, pytest.approx(accuracy))
    assert found["high"] - found["low"] == pytest.approx(100 * (exact.high - exact.low), rel=0.1)


def with_(runs, **values):
    """Only the last restart is changed."""
    return [*runs[:-1], runs[-1] | values]


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        (restarts(encoder="FacebookAI/roberta-base"), "the encoder is FacebookAI/roberta-base"),
        (restarts(encoder="xlnet/xlnet-large-cased"), "the encoder is xlnet/xlnet-large-cased"),
        ([run | {"encoder": {"name": "roberta-large", "local": True}} for run in restarts()], "(a folder)"),
        (restarts(epochs=1), "other settings for nli (epochs)"),
        (restarts(length_rule="total"), "(length_rule)"),
        (restarts(optimizer="adamw"), "(optimizer)"),
        (restarts(conventions="standard"), "the conventions of the authors' code"),
        (with_(restarts(), settings=paper_setting.settings("nli")), "the conventions of the authors' code"),
        (restarts(2), "2 restarts, not 3"),
        (with_(restarts(), training_caveats=["capped: training stopped after 5 steps."]), "stopped after 5 steps"),
        (with_(restarts(), training_caveats=["a new kind: of caveat."]), "a new kind"),
        (
            with_(
                restarts(),
                data={"train": made_up.data("train"), "self": made_up.data("validation", ["altered: val.tsv."])},
            ),
            "altered",
        ),
        (with_(restarts(), training_caveats=[SYNTHETIC]), "the data is synthetic"),
        (with_(restarts(), intermediate=made_up.record("nli", "base", batch_size=8)), "(batch_size)"),
    ],
)
def test_one_departure_makes_the_printed_value_itself_not_comparable(runs, reason):
    found = cell(runs)
    assert (found["verdict"], found["ours"]) == ("not comparable", pytest.approx(84.8))
    assert reason in found["reason"]


def test_a_sample_that_is_not_the_papers_is_not_comparable():
    found = cell(restarts(dataset="mnli_8.5k"), accuracy=87.5, query=BASE_SELF.replace("base", "mnli_8.5k"))
    assert (found["verdict"], found["reason"]) == (
        "not comparable",
        "the paper's sample of 8,500 rows can't be recovered",
    )


def test_table_6s_average_is_held_to_the_corrected_value_and_needs_all_eight_tasks():
    rows = PRINTED.query(f"name == 'transfer' and dataset == 'base' and model == '{paper_setting.ROBERTA}'")
    noise = np.random.default_rng(0).normal(0, 0.5, (2001, 1)) * (np.arange(2001) > 0)[:, None]
    measures = {
        key: Measured(value + noise + [-0.1, 0, 0.1])
        for key, value in zip(keys_of(rows), rows["printed"], strict=True)
        if key.item != "overall"
    }

    def verdicts(found):
        table = compare(PRINTED, found | model_measures.overall_scores(found), {"tasks/wsc": "no WSC"})
        return table.loc[rows.index].set_index(["item", "metric"])

    whole = verdicts(measures)
    assert whole.loc[("overall", "mean"), ["expected", "ours"]].tolist() == pytest.approx([81.225, 649.8 / 8], abs=0.01)
    assert whole.loc[("overall", "sd"), "ours"] == pytest.approx(0.1)
    assert set(whole.drop(("overall", "sd"))["verdict"]) == {"matches"}
    seven = verdicts({key: value for key, value in measures.items() if key.item != "wsc"})
    assert list(seven.loc[["overall", "wsc", "rte"], "verdict"]) == ["not comparable"] * 2 + ["not run", "matches"]
    assert seven.loc[("wsc", "accuracy"), "reason"] == "no WSC"


def test_another_encoder_stands_in_for_the_first_only():
    measures = {Key("transfer", "small", "base", "rte", "accuracy"): Measured(np.full((2001, 3), 88.4), clusters=277)}
    found = compare(PRINTED, measures, {}).query("dataset == 'base' and item == 'rte'")
    assert list(found["verdict"]) == ["not comparable", "not run"]


def test_synthetic_data_is_never_comparable_and_our_values_are_those_of_the_tables(run):
    table = run.table("tables/comparison")
    assert len(table) == len(PRINTED)
    assert set(table["verdict"]) == {"not comparable", "not run"}
    assert set(table.query("dataset == 'anli'")["reason"]) == {"the config leaves it out"}
    ours = table.query("verdict != 'not run'").set_index(["name", "dataset", "item", "metric"])["ours"].sort_index()
    for name, item in {"nli_accuracy": "evaluation", "hypothesis_only": "evaluation", "transfer": "task"}.items():
        medians = run.table(f"tables/{name}").groupby(["dataset", item, "metric"])["value"].median()
        assert list(ours[name].loc[medians.index]) == pytest.approx(list(medians))
    overall = run.table("tables/transfer.overall")["value"]
    assert list(ours["transfer", "base", "overall"][["mean", "sd"]]) == pytest.approx([overall.mean(), overall.std()])
    compared = table.query("name == 'transfer' and verdict != 'not run'").set_index(["item", "metric"])
    transfer = run.table("tables/transfer").query("seed == 1").set_index(["task", "metric"])
    ends = ["low", "high"]
    np.testing.assert_allclose(transfer[["median_low", "median_high"]], compared.loc[transfer.index, ends])
    np.testing.assert_allclose(
        transfer[["overall_low", "overall_high"]].iloc[0], compared.loc[("overall", "mean"), ends].astype(float)
    )
    assert transfer["median_low"].notna().any()
    switches = run.table("tables/negation_switches").query("pairs == 'published'").set_index("model")
    for row in table.query("name == 'negation_switches' and metric != 'predicted_not_entailed'").itertuples():
        assert row.ours == pytest.approx(switches.loc[row.model, row.metric], nan_ok=True)


@pytest.mark.full
def test_table_3_matches_on_the_real_data_with_no_model(real_data, tmp_path):
    datasets = ["base", "paragraph", "edit_premise", "contrast", "mnli_gov_8.5k"]
    config = {"preset": "laptop", "data_dir": str(real_data), "data_study": {"datasets": datasets}}
    output = succeed(tmp_path, {**config, "report_on": ["word_label_pmi"]}, "out/tables/claims.tsv")
    assert set(jobs(output)) == {"read_split", "survey", "judge"}
    table = pd.read_csv(tmp_path / "out/tables/comparison.tsv", sep="\t").query("name == 'word_label_pmi'")
    complete = table.query("dataset in ('base', 'edit_premise', 'contrast')")
    assert len(complete) == 36
    assert list(complete.query("verdict != 'matches'")["item"]) == ["years, neutral"] * 2
    claims = pd.read_csv(tmp_path / "out/tables/claims.tsv", sep="\t").set_index("test")
    found = claims.loc["Mean PMI of the four strongest words: EditPremise less BASE"]
    assert found["effect"] == pytest.approx((0.461 + 0.443 + 2 * 0.437 - 0.935 - 0.587 - 0.585 - 0.561) / 4, abs=0.004)
    assert (found["verdict"], found["claim_verdict"]) == ("supported", "inconclusive")
    assert "keeps the strongest words fixed" in found["caveats"]
    assert found["setting"] == "the paper's"


def test_the_note_on_table_2_is_true_of_the_real_data(real_data):
    """With empty hypotheses added until the mean is the printed one, as the skipped prompts would have been."""
    printed = read_printed().query("name == 'text_statistics'").set_index(["dataset", "item", "metric"])["printed"]
    shares, explained = {}, []
    for name in ("base", "edit_premise", "edit_other", "contrast"):
        rows = pd.read_csv(real_data / f"new-protocols/{name}/train.tsv", sep="\t", keep_default_na=False)
        for label, hypotheses in rows.groupby("gold_label")["sentence2"]:
            lengths = np.array([len(tokens(text)) for text in hypotheses])
            padded = np.pad(lengths, (0, round(lengths.sum() / printed[name, label, "length_mean"]) - len(lengths)))
            shares.setdefault(name, []).append(1 - len(lengths) / len(padded))
            explained.append((padded.std() - lengths.std()) / (printed[name, label, "length_sd"] - lengths.std()))
    assert [round(100 * end(map(end, shares.values()))) for end in (min, max)] == [3, 16]
    assert max(map(np.ptp, shares.values())) < 0.02
    assert [min(explained), max(explained)] == pytest.approx([1 / 3, 3 / 4], abs=0.02)
