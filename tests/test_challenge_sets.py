"""The registered test sets, against their files as pandas reads them, and their authors' metrics."""

import hashlib
import shutil

import pandas as pd
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

import nlilab
from nlilab.data.releases.registry import RELEASES
from nlilab.data.sets.known_sets import all_releases, builtin_sets

LABELS = ["entailment", "neutral", "contradiction"]
OPPOSITE = {True: "neutral", False: "entailment"}
SIZES = {
    **{"mnli": 19_647, "mnli_matched": 9815, "mnli_mismatched": 9832, "anli": 3200, "diagnostic": 1104, "hans": 3000},
    **{"monli": 1676, "scone": 1200, "nan_nli": 258, "hossain": 4500, "med": 5382, "cad": 2000},
    **{"xnli_negation": 1960, "xnli_negation_de": 2497, "xnli_negation_zh": 2310},
    **{"snli": 9842, "base": 1268, "paragraph": 923, "edit_premise": 1541, "edit_other": 1835, "contrast": 334},
}


def guess(premise, hypothesis):
    return LABELS[hashlib.sha256((premise + hypothesis).encode()).digest()[0] % 3]


@pytest.fixture(scope="module")
def result(real_data):
    only = ["challenge_accuracy", "challenge_metrics", "predictions"]
    return nlilab.evaluate(guess, [name for name in builtin_sets() if name != "mnli"], data_dir=real_data, only=only)


def value(result, dataset, category="all", metric=None):
    table = result.tables["challenge_metrics" if metric else "challenge_accuracy"]
    table = table[table["metric"] == metric] if metric else table
    return pytest.approx(table[(table["dataset"] == dataset) & (table["category"] == category)]["value"].item() / 100)


def marked(table, premise="sentence1", hypothesis="sentence2", label="gold_label", two=False):
    table = table.assign(predicted=list(map(guess, table[premise], table[hypothesis])))
    entailed = table[[label, "predicted"]].eq("entailment")
    return table.assign(right=entailed[label] == entailed["predicted"] if two else table[label] == table["predicted"])


@pytest.mark.full
def test_each_set_is_whole_and_only_the_stand_in_is_marked(result):
    whole = result.tables["challenge_accuracy"].query("by == 'all'").set_index("dataset")
    assert whole["examples"].to_dict() | {"mnli": 19_647} == SIZES
    assert list(whole.index[whole["classes"] == 2]) == ["hans", "monli", "scone", "med", "contrast"]
    assert list(whole.index[whole["caveats"].str.contains("partial|altered|not the release")]) == ["hans"]
    assert whole["title"]["hans"] == "HANS stand-in"


@pytest.mark.full
def test_scone_is_read_from_its_edited_columns(result, real_data):
    for path in sorted(real_data.glob("challenge/scone/test/*.csv")):
        columns = [name + "_edited" * (path.stem != "one_scoped") for name in ("sentence1", "sentence2", "gold_label")]
        assert marked(pd.read_csv(path), *columns, two=True)["right"].mean() == value(result, "scone", path.stem)

    saved = result.tables["predictions"].query("dataset == 'scone'")[["id", "label"]]
    wrong = saved["id"].isin(["no_negation/0", "two_scoped/0", "one_scoped/7"])
    saved = saved.assign(predicted=saved["label"].mask(wrong, saved["label"].eq("entailment").map(OPPOSITE)))
    assert value(nlilab.evaluate(saved, "scone", data_dir=real_data), "scone", metric="groups_right") == 198 / 200


@pytest.mark.full
def test_hossains_rows_come_in_threes_and_rte_has_two_classes(result, real_data):
    for source in ("RTE", "SNLI", "MNLI"):
        table = pd.read_csv(real_data / f"challenge/hossain/{source}.txt", sep="\t", quoting=3, encoding="cp1252")
        right = marked(table, "Text", "Hypothesis", two=source == "RTE")["right"]
        assert right[1::3].mean() == value(result, "hossain", f"{source}, hypothesis negated")
        assert right.to_numpy().reshape(-1, 3).all(axis=1).mean() == value(result, "hossain", source, "groups_right")
        assert list(table["Text"][::3]) == list(table["Text"][2::3])
        assert list(table["Hypothesis"][1::3]) == list(table["Hypothesis"][2::3])


@pytest.mark.full
def test_cads_groups_are_an_original_and_its_four_revisions(result, real_data):
    versions = ("original", "revised_premise", "revised_hypothesis")
    tables = [marked(pd.read_csv(real_data / f"challenge/cad/{one}/test.tsv", sep="\t")) for one in versions]
    groups = pd.concat([table["right"].groupby(table.index * 400 // len(table)).all() for table in tables], axis=1)
    assert groups.all(axis=1).mean() == value(result, "cad", metric="groups_right") != 0
    assert tables[1]["right"].mean() == value(result, "cad", "revised_premise")


@pytest.mark.full
def test_hans_med_and_monli_have_their_authors_categories(result, real_data):
    hans = marked(pd.read_csv(real_data / "challenge/hans/regenerated_3000.txt", sep="\t"), two=True)
    for (heuristic, label), rows in hans.groupby(["heuristic", "gold_label"]):
        assert rows["right"].mean() == value(result, "hans", f"{heuristic}, {label}")
    med = marked(pd.read_csv(real_data / "challenge/med/MED.tsv", sep="\t"), two=True)
    for tag in ("downward_monotone", "npi", "crowd"):
        assert med["right"][med["genre"].str.contains(tag)].mean() == value(result, "med", tag)
    monli = marked(pd.read_json(real_data / "challenge/monli/nmonli_test.jsonl", lines=True), two=True)
    assert monli["right"].mean() == value(result, "monli", "nmonli_test")


@pytest.mark.full
def test_the_authors_other_metrics(result, real_data):
    table = pd.read_csv(real_data / "glue/diagnostic-full.tsv", sep="\t", quoting=3)
    table = marked(table, "Premise", "Hypothesis", "Label")
    negation = table["Logic"].fillna("").str.split(";").map(lambda names: "Negation" in names)
    for category, rows in {
        "all": table,
        "Knowledge": table.dropna(subset="Knowledge"),
        "Negation": table[negation],
    }.items():
        assert matthews_corrcoef(rows["Label"], rows["predicted"]) == value(result, "diagnostic", category, "matthews")

    columns = ("premise", "hypothesis", "label")
    nan = marked(pd.read_csv(real_data / "challenge/nan-nli/nan.csv"), *columns)
    assert f1_score(nan["label"], nan["predicted"], average="weighted") == value(
        result, "nan_nli", metric="weighted_f1"
    )
    assert marked(nan, *columns, two=True)["right"].mean() == value(result, "nan_nli", metric="two_class_accuracy")
    assert nan.groupby("premise")["right"].all().mean() == value(result, "nan_nli", metric="groups_right")

    xnli = marked(pd.read_json(real_data / "challenge/xnli-negation/minimal_pairs_All_xnli_en.test.jsonl", lines=True))
    edits = xnli.query("version != 'Orig' and orig_label == 'contradiction' and gold_label == 'entailment'")
    first = xnli.set_index("pairID")["right"][edits["pairID"].str.replace(r"Mod\d", "Orig", regex=True)].to_numpy()
    loss = (first.mean() - (first & edits["right"]).mean()) / first.mean()
    assert loss == value(result, "xnli_negation", "contradiction to entailment", "performance_loss")


def test_every_file_has_its_checksum_and_is_downloaded_once(real_data, server, tmp_path):
    for release in all_releases().values():
        if release.path in RELEASES or release.member or not release.download.sha256:
            continue
        assert hashlib.sha256((real_data / release.path).read_bytes()).hexdigest() == release.download.sha256
        shutil.copy(real_data / release.path, server.folder / release.download.name)
    options = {"mirror": server.url, "cache_dir": tmp_path / "cache", "only": "model_comparison"}
    for _ in range(2):
        report = nlilab.evaluate(guess, "monli", **options).save(tmp_path / "out").read_text()
    assert (len(server.requests), "Geiger et al. 2020" in report) == (2, True)

    shutil.copy(real_data / "challenge/hans/regenerated_3000.txt", server.folder / "hans_heuristics_evaluation_set.txt")
    with pytest.raises(nlilab.InputError, match="git blob id"):
        nlilab.evaluate(guess, "hans", **options)


def test_a_file_that_is_absent_short_or_altered_says_so(real_data, tmp_path):
    with pytest.raises(nlilab.InputError, match=r"NaN-NLI needs challenge/nan-nli/nan\.csv"):
        nlilab.evaluate(guess, "nan_nli", data_dir=tmp_path)
    text, path = (real_data / "challenge/nan-nli/nan.csv").read_text(), tmp_path / "challenge/nan-nli/nan.csv"
    path.parent.mkdir(parents=True)
    short, altered = "\n".join(text.splitlines()[:99]), text.replace("neutral", "entailment", 1)
    for kinds, content in {"": "\ufeff" + text.replace("\n", "\r\n"), "Partial": short, "Altered": altered}.items():
        path.write_bytes(content.encode())
        caveats = nlilab.evaluate(guess, "nan_nli", data_dir=tmp_path, only="model_comparison").caveats
        assert "".join(one.partition(":")[0] for one in caveats if "nan.csv" in one) == kinds
