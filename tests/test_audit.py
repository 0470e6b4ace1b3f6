"""What an audit finds, against planted faults and independent values."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import nlilab
import running
from crowds import LABELS, WORDS, crowd, reviews, sentence
from nlilab import InputError
from nlilab.auditing import study
from nlilab.auditing.features import Features, is_word, phrases
from nlilab.auditing.repeats import repeats
from nlilab.data.tables.audited_set import plain_rows
from test_report import MARKUP


@pytest.fixture(scope="module")
def splits():
    """With two duplicates, a near-duplicate, a conflict, two leaks and a shared premise."""
    train, val = crowd(900), crowd(150, seed=1, votes=True).drop(columns="worker")
    train.loc[10, "hypothesis"] = f"{MARKUP} </script> =1+1"
    again = train.loc[[0, 1, 2, 3]].assign(id=["same", "shouted", "near", "conflict"])
    again.loc[1, "hypothesis"] = f"  {again['hypothesis'][1].upper()}"
    again.loc[2, "hypothesis"] += " dob."
    again.loc[3, "label"] = "neutral"
    val.loc[:2, ["premise", "hypothesis"]] = train.loc[[30, 40, 50], ["premise", "hypothesis"]].to_numpy()
    val.loc[1, "premise"] += " dob"
    val.loc[2, "hypothesis"] = "something else"
    return {"dev": val, "train": pd.concat([train, again])}


@pytest.fixture(scope="module")
def audited(splits):
    return nlilab.audit(splits)


def test_each_planted_repeat_is_found_with_its_other_row_and_no_more(audited):
    found = audited.tables["repeated_rows.rows"][["measure", "id", "other_id"]]
    assert set(found.itertuples(index=False, name=None)) == {
        *[("duplicate", "same", "0-0e"), ("duplicate", "shouted", "0-0n"), ("near-duplicate", "near", "0-0c")],
        *[("conflict", "conflict", "0-1e"), ("conflict", "0-1e", "conflict")],
        *[("leaked", "1-0e", "0-10e"), ("leaked", "1-0n", "0-13n")],
        *[("shared premise", "1-0e", "0-10e"), ("shared premise", "1-0c", "0-16e")],
    }
    assert audited.checks.set_index("check")["value"]["leakage"] == pytest.approx(100 * 2 / 150)
    sizes = audited.tables["data_overview"].query("label == ''")
    assert dict(zip(sizes["split"], sizes["examples"], strict=True)) == {"train": 904, "validation": 150}


@pytest.mark.parametrize("make", [crowd, reviews])
@pytest.mark.parametrize("hide", ["some", "all", "column"])
def test_a_test_set_leaks_without_its_labels(make, hide):
    train = make(120)
    test = pd.concat([train[:6], make(150)[120:]], ignore_index=True)
    test.loc[: 5 if hide == "some" else None, "label"] = None
    result = nlilab.audit({"test": test.drop(columns=["label"] * (hide == "column")), "train": train})
    assert result.checks.set_index("check")["value"]["leakage"] == pytest.approx(100 * 6 / 36)
    assert len(result.tables["suspect_labels"]) == 120 + 30 * (hide == "some")
    assert any("no label" in caveat for caveat in result.caveats)


@pytest.mark.parametrize("single", [False, True])
def test_near_duplicates_are_those_of_comparing_every_two_rows(single):
    rng = np.random.default_rng(0)
    stems = [[sentence(rng, 15).split(), sentence(rng, 25).split()] for _ in range(40)]
    texts = [[" ".join(np.where(rng.random(len(one)) < 0.03, "new", one)) for one in stem] for stem in stems * 5]
    rows = pd.DataFrame(texts, columns=["premise", "hypothesis"]).assign(**{"premise": ""} if single else {})
    rows = rows.drop_duplicates(ignore_index=True)
    sets = [[set(phrases(text)) for text in row if text] for row in rows.to_numpy()]
    near = {
        (later, earlier)
        for earlier, later in combinations(range(len(rows)), 2)
        if all(len(a & b) >= 0.8 * len(a | b) for a, b in zip(sets[earlier], sets[later], strict=True))
    }
    rows = rows.assign(label=rng.choice(["a", "b"], len(rows)), split=np.sort(rng.choice(["x", "y"], len(rows))))
    found = repeats(rows, Features.of(rows))
    for link, alike in {"near_to": [], "near_in_label": ["label"], "near_in_split": ["label", "split"]}.items():
        kinds = rows[alike].to_numpy().tolist()
        wanted = {(later, earlier) for later, earlier in near if kinds[later] == kinds[earlier]}
        ours = {(row, other) for row, other in enumerate(found[link]) if other >= 0}
        assert ours <= wanted
        assert {row for row, _ in ours} == {row for row, _ in wanted}
        assert 5 < len(ours) < len(rows) - 40


def test_the_hypothesis_baseline_is_scikit_learns_on_folds_that_keep_premises_together(audited, splits):
    rows = study.study(
        plain_rows(
            {"train": splits["train"].drop(columns="worker"), "validation": splits["dev"].drop(columns="votes")}
        ),
        "nli",
    )[0]
    assert rows.groupby("premise")["group"].nunique().max() == 1
    rows = rows[rows["split"] == "train"]
    folds = PredefinedSplit(np.unique(rows["group"], return_inverse=True)[1] % 5)
    inputs = TfidfVectorizer(analyzer=phrases, binary=True, min_df=2).fit_transform(rows["hypothesis"])
    right = cross_val_predict(LogisticRegression(), inputs, rows["label"], cv=folds) == rows["label"]
    table = audited.tables["shortcut_baselines"].set_index("inputs")
    assert table["value"]["hypothesis"] == pytest.approx(100 * right.mean(), abs=0.7)
    assert table["value"]["majority"] == pytest.approx(100 * 302 / 904)
    assert table["significant"].to_dict() == {"majority": False, "hypothesis": True, "premise": False, "overlap": False}


@pytest.mark.parametrize("planted", ["premise", "overlap"])
def test_a_shortcut_elsewhere_is_found_there(planted):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [[sentence(rng, 9), sentence(rng, 4), label] for label in LABELS * 150],
        columns=["premise", "hypothesis", "label"],
    )
    entailed = table["label"] == "entailment"
    if planted == "premise":
        table.loc[entailed, "premise"] = table["premise"].str.replace(r"^\w+", "indeed", regex=True)
    else:
        table.loc[entailed, "hypothesis"] = table["premise"].map(lambda text: " ".join(text.split()[:4]))
    assert list(nlilab.audit(table).checks.query("value > 0")["check"]) == [planted]


def test_a_repeated_premise_with_one_label_is_no_shortcut():
    """Folds that split a premise would learn its label by heart."""
    table = crowd(600).assign(label=np.random.default_rng(0).choice(LABELS, 200).repeat(3)).drop(columns="worker")
    assert not nlilab.audit(table).tables["shortcut_baselines"]["significant"].any()


def test_phrases_are_counted_as_by_hand_and_their_words_are_the_figures(splits):
    table = splits["train"].reset_index(drop=True)
    table.loc[table.index[table["label"] == "neutral"][:40], "hypothesis"] += ", at least"
    tables = nlilab.audit(table).tables
    marked = tables["shortcut_phrases"].set_index("phrase")
    assert list(marked.loc["at least", ["label", "count", "total"]]) == ["neutral", 40, 40]
    assert all("at least" in text for text in marked["examples"]["at least"].split(" / "))
    assert marked["gain"]["never"] == pytest.approx(100 * 100 * (1 - 301 / 904) / 904)
    words = tables["word_label_z"].query("significant")
    assert {*zip(words["word"], words["z"], strict=True)} == {one for one in marked["z"].items() if " " not in one[0]}


def test_the_careless_writer_stands_out_under_a_pseudonym(audited, tmp_path):
    table = audited.tables["annotator_shortcuts"].set_index("annotator")
    who = audited.annotators.set_index("name")["annotator"]["w-careless"]
    assert list(table.index[table["stands_out"]]) == [who] == ["Annotator 2"]
    assert table["words"][who].startswith("never (contradiction 100/100)")
    assert table["negated"].to_dict() == {"Annotator 1": 0, "Annotator 2": 100, "Annotator 3": 0}
    audited.save(tmp_path)
    assert [path.parent.name for path in tmp_path.rglob("?*.*") if b"w-careless" in path.read_bytes()] == ["private"]


def test_single_texts_have_their_own_labels_and_nothing_that_is_only_for_nli():
    table = reviews(400).replace({"label": {"good": "007", "poor": "None"}}).assign(label_text="spelled out")
    flipped = table.index[table["label"] == "007"][:4]
    table.loc[flipped, "label"] = "None"
    result = nlilab.audit(table)
    assert set(result.tables["suspect_labels"].query("suspect")["id"]) == set(map(str, flipped + 1))
    assert set(result.tables["suspect_labels"]["suggested"]) == {"007", "None"}
    assert {"word_label_pmi", "text_statistics"}.isdisjoint(result.tables)
    assert not re.search("hypothes|premise", " ".join([*result.findings, result.card.replace("share a premise", "")]))
    assert "007" in [text.get_text() for text in result.figures["word_label_z"].legends[0].texts]


def test_another_tasks_classifier_is_matched_by_its_labels_names(encoders):
    tokenizer, table = AutoTokenizer.from_pretrained(encoders["bert"]), reviews(40)
    model = AutoModelForSequenceClassification.from_pretrained(encoders["bert"], id2label={0: "POOR", 1: "GOOD"}).eval()
    ranked = nlilab.audit(table, model=(model, tokenizer)).tables["suspect_labels"]
    for row in ranked.head(3).itertuples():
        chances = model(**tokenizer(row.hypothesis, return_tensors="pt")).logits.softmax(1)[0]
        assert row.score == pytest.approx(1 - chances[int(row.label == "good")].item(), abs=1e-5)
    with pytest.raises(InputError, match="has the labels POOR, GOOD, and can't judge fair"):
        nlilab.audit(table.replace({"good": "fair"}), model=(model, tokenizer))


def test_pairs_in_another_script_with_named_numbers_and_many_labels():
    glyphs = dict(zip(WORDS, (chr(0x430 + n // 10) + chr(0x440 + n % 10) for n in range(100)), strict=True))
    table = crowd(420)[["premise", "hypothesis"]].replace(glyphs, regex=True).set_axis(["q1", "q2"], axis=1)
    table = table.assign(
        label=np.arange(420) % 7, q2=table["q2"] + [" \u6b63\u786e" * (n % 7 == 3) for n in range(420)]
    )
    named = Dataset.from_pandas(table).cast_column("label", ClassLabel(names=list("abcdefn")))
    result = nlilab.audit(
        DatasetDict(train=named, test=named.select(range(7))), columns={"premise": "q1", "hypothesis": "q2"}
    )
    assert list(result.tables["shortcut_phrases"].iloc[0][["phrase", "label"]]) == ["\u6b63\u786e", "d"]
    assert result.findings[0].startswith("In the data, 7 of the 7 rows outside the first split")
    assert "from the second text alone" in " ".join(result.findings)
    assert result.figures


def test_findings_come_worst_first_each_with_its_advice(audited):
    faults = audited.checks.query("value > 0")
    assert faults["value"].is_monotonic_decreasing
    assert audited.findings[: len(faults)] == list(faults["finding"] + " " + faults["advice"])
    assert faults["advice"].ne("").all()
    assert (
        audited.card.index("### Known faults")
        < audited.card.index("from the hypothesis alone")
        < audited.card.index("not found")
    )


@pytest.mark.parametrize("step", [5, 0])
def test_the_significant_words_are_named_clear_of_each_other_or_counted(splits, step):
    """With a step of 0, twelve words lie on one point, which has no room for all of their names."""
    table = splits["train"].reset_index(drop=True)
    for number in range(12):
        table.loc[table.index[table["label"] == LABELS[number % 3]][: 25 + step * number], "hypothesis"] += (
            f" marker{number}"
        )
    result = nlilab.audit(table)
    (panel,), words = result.figures["word_label_z"].axes, result.tables["word_label_z"].query("significant")["word"]
    named, words = {text.get_text() for text in panel.texts}, set(filter(is_word, words))
    assert named == words if step else named < words
    assert panel.get_title().endswith("significant" if step else f"significant, {len(named)} named")
    assert not any(
        one.overlaps(other) for one, other in combinations([text.get_window_extent() for text in panel.texts], 2)
    )


def test_the_reports_rows_are_searched_and_sorted_offline_and_stay_text(audited, browser, tmp_path):
    page, problems = browser.new_page(offline=True), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.goto(audited.save(tmp_path).with_name("private").joinpath("rows.html").as_uri())
    rows, ranked = page.locator("#result-suspect_labels details"), audited.tables["suspect_labels"]
    rows.locator("summary").click()
    rows.locator("input").fill("NEVER label:contra split:train")
    wanted = ranked.query("hypothesis.str.contains('never') and split == 'train'")
    assert rows.locator("output").inner_text() == f"{len(wanted)} of 1,054 rows"
    rows.locator("input").fill(f'label: contra "{wanted["hypothesis"].iloc[0]}"')
    assert rows.locator("output").inner_text() == "1 of 1,054 rows"
    rows.locator("input").fill("never split:train")
    rows.get_by_role("button", name="score").click()
    assert float(rows.locator("tbody td.r").first.inner_text()) == round(wanted["score"].min(), 3)
    rows.locator("input").fill("=1+1")
    assert f"{MARKUP} </script> =1+1" in rows.locator("tbody td").all_text_contents()
    assert (rows.locator("td *").count(), problems) == (0, [])


def test_limits_fail_past_their_threshold_and_never_pass_unmeasured(audited):
    assert audited.failures({"leakage": 2, "premise": 0}) == []
    assert audited.failures({"leakage": 1})[0].startswith("The check leakage fails, with 1.33 against a limit of 1.")
    assert len(audited.failures(0)) == len(audited.checks.query("value > 0"))
    for limits, message in [
        ({"leak": 1}, "did you mean 'leakage'"),
        ({"length": 1}, "doesn't allow"),
        (float("nan"), "percentage"),
    ]:
        with pytest.raises(InputError, match=message):
            audited.failures(limits)


def test_the_command_takes_splits_from_names_and_exits_with_3_past_a_limit(splits, tmp_path):
    splits["train"][:500].to_csv(tmp_path / "my_train1.csv")
    splits["train"][500:].to_csv(tmp_path / "my_train2.csv")
    splits["dev"].to_json(tmp_path / "other.jsonl", orient="records", lines=True)
    line = ["audit", "my_train1.csv", "my_train2.csv", "test=other.jsonl", "--out", "a", "--fail-above", "{leakage: 0}"]
    status, output = running.nlilab(tmp_path, *line)
    assert (status, "The check leakage fails" in output) == (3, True)
    assert "904 in train and 150 in test" in output
    assert (tmp_path / "a/data_card.md").is_file()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.replace({"neutral": "nuetral"}), {}, "unknown label 'nuetral'.*turn the nli option off"),
        (lambda table: table, {"columns": {"annotator": "who"}}, "no column 'who', which is named for the annotator"),
        (lambda table: table.assign(v="maybe"), {"columns": {"votes": "v"}}, "row 0: the vote 'maybe' is none"),
        (lambda table: table.assign(v=0.5), {"columns": {"votes": {"neutral": "v"}}}, "must be a whole number"),
        (
            lambda table: table.assign(counts=[[2, 1, 0]] * 300),
            {"columns": {"votes": "counts"}},
            "seems to hold counts",
        ),
        (lambda table: table.assign(a="e"), {"columns": {"votes": ["a", "b"]}}, "only some of the columns of votes"),
        (lambda table: table.assign(label=range(300)), {"nli": False}, "300 different labels"),
        (lambda table: [reviews(9), table], {}, "one text a row, and some two"),
        (lambda table: table, {"model": lambda pairs: ["neutral"] * len(pairs)}, "must give each row a probability"),
    ],
)
def test_what_cannot_be_audited(change, options, message):
    with pytest.raises(InputError, match=message):
        nlilab.audit(change(crowd(300)), **options)


def test_a_handful_of_rows_gives_a_report_that_claims_nothing(tmp_path):
    result = nlilab.audit(crowd(6))
    assert not result.checks["value"].any()
    assert result.save(tmp_path).is_file()


def test_real_votes_and_writers(real_data):
    result = nlilab.audit(sorted(real_data.glob("annotated/ling-in-loop/*_round1_*")))
    assert result.findings[0].startswith("In ling-in-loop, ")
    assert "2,000 rows whose only vote is for another label" in " ".join(result.caveats)
    assert result.tables["annotator_agreement"]["examples"].item() == 493
    assert result.tables["annotator_shortcuts"]["examples"].sum() == 3000
