"""Handing a data set back: filtered, or with a review's corrections, and in the form in which it came."""

import gzip
import json
import re
from xml.etree.ElementTree import parse

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from openpyxl import load_workbook
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import nlilab
from crowds import LABELS, crowd, reviews
from nlilab import InputError
from nlilab.auditing import filtering
from nlilab.auditing.features import phrases
from nlilab.auditing.review import keys
from nlilab.cli.app import app


@pytest.fixture(scope="module")
def table():
    table = crowd(240)
    table.loc[4, ["premise", "hypothesis"]] = ["=SUM(A1), caf\xe9", 'two\nlines, "quoted"']
    return table


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    return nlilab.audit(table, review=240).save(tmp_path_factory.mktemp("audit")).parent / "review"


def decide(folder, path, decisions, column="decision"):
    """As a person would, in the workbook. `decisions` are by id."""
    book = load_workbook(folder / "review.xlsx")
    header = [cell.value for cell in book["Review"][1]]
    for row in book["Review"].iter_rows(min_row=2):
        if row[0].value in decisions:
            row[header.index(column)].value = decisions[row[0].value]
    book.save(path)
    return path


DECISIONS = {"0-0e": "drop the row", "0-1n": " Contradiction", "0-2e": "keep the label", "0-79c": "entailment"}


def corrected(table):
    labels = table["id"].map({"0-1n": "contradiction", "0-79c": "entailment"}).fillna(table["label"])
    return table.assign(label=labels)[1:]


def _numbered(table):
    return table.assign(label=table["label"].map(LABELS.index))


FORMS = {
    "a.csv": lambda table, path: table.to_csv(path, index=False, lineterminator="\r\n", encoding="utf-8-sig"),
    "initials.tsv": lambda table, path: table.assign(label=table["label"].str[0].str.upper()).to_csv(
        path, sep="\t", index=False
    ),
    "utf-16.csv": lambda table, path: table.to_csv(path, sep=";", index=False, encoding="utf-16"),
    "a.csv.gz": lambda table, path: path.write_bytes(gzip.compress(table.to_csv(index=False).encode(), mtime=0)),
    "numbers.jsonl": lambda table, path: path.write_text(
        "".join(json.dumps(row) + "\n" for row in _numbered(table).to_dict("records"))
    ),
    "list.json": lambda table, path: table.to_json(path, orient="records"),
    "wrapped.json": lambda table, path: path.write_text(json.dumps({"version": 1, "data": table.to_dict("records")})),
    "columns.json": lambda table, path: table.to_json(path),
    "a.parquet": lambda table, path: (
        Dataset.from_pandas(_numbered(table), preserve_index=False)
        .cast_column("label", ClassLabel(names=LABELS))
        .to_parquet(path)
    ),
    "a.xlsx": lambda table, path: table.to_excel(
        path, index=False, startrow=2, engine="xlsxwriter", engine_kwargs={"options": {"strings_to_formulas": False}}
    ),
}


def contents(path):
    if path.suffix == ".json":
        return json.loads(path.read_text())
    if path.suffix == ".xlsx":
        return [[(cell.value, cell.data_type) for cell in row] for row in load_workbook(path).active]
    if path.suffix == ".parquet":
        read = Dataset.from_parquet(str(path), cache_dir=str(path.parent / "cache"))
        return read.features, read.to_list()
    return path.read_bytes()


@pytest.mark.parametrize("name", FORMS)
def test_a_corrected_file_is_what_its_writer_would_have_made_of_the_corrected_table(name, table, folder, tmp_path):
    FORMS[name](table, source := tmp_path / name)
    FORMS[name](corrected(table), wanted := tmp_path / f"wanted.{name}")
    before, options = source.read_bytes(), {"labels": dict(enumerate(LABELS))} if "numbers" in name else {}
    review = decide(folder, tmp_path / "done.xlsx", DECISIONS)
    result = nlilab.apply_review(review, source, encoding="utf-16" if "16" in name else None, **options)
    assert contents(result.save(tmp_path / "out") / name) == contents(wanted)
    assert "changes 2 labels, drops 1 row, and confirms 1 label" in repr(result)
    assert source.read_bytes() == before


def test_a_review_outlasts_a_new_order_and_other_files_and_a_table_comes_back_as_a_table(table, folder, tmp_path):
    pd.read_excel(decide(folder, tmp_path / "done.xlsx", DECISIONS))[::-1].to_csv(review := tmp_path / "done.csv")
    given = {"train": [table[:99:-1].set_axis([7] * 140), table[50:100]], "test": Dataset.from_pandas(table[:50])}
    data, wanted = nlilab.apply_review(review, given).data, corrected(table)
    pd.testing.assert_frame_equal(data["train"][0], wanted.loc[:100:-1].set_axis([7] * 140))
    assert data["test"].to_list() == wanted.loc[:49].to_dict("records")
    assert given["train"][0]["label"].iloc[0] == "contradiction"


def test_label_studios_export_is_applied_except_where_people_disagree(table, folder, tmp_path):
    tasks, config = json.loads((folder / "review.json").read_text()), parse(folder / "review.xml")
    assert {one.get("value")[1:] for one in config.iter("Text")} <= tasks[0]["data"].keys()
    assert [one.get("value") for one in config.iter("Choice")] == [*sorted(LABELS), "drop the row"]
    answers = {"0-0e": ["drop the row"], "0-1n": ["contradiction"] * 2, "0-79c": ["entailment"], "0-3e": LABELS[1:]}
    for task in tasks:
        results = (
            [{"from_name": "decision", "value": {"choices": [one]}}] for one in answers.get(task["data"]["id"], ())
        )
        task["annotations"] = [{"result": [], "was_cancelled": True}, *({"result": one} for one in results)]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    result = nlilab.apply_review(tmp_path / "export.json", table)
    pd.testing.assert_frame_equal(result.data, corrected(table))
    assert "since people disagree on them: 1." in repr(result)


@pytest.mark.parametrize(
    ("decisions", "column", "rows", "message"),
    [
        ({}, "decision", 240, "holds no decisions yet"),
        ({"0-0e": "nuetral"}, "decision", 240, r"row \d+: the decision 'nuetral' is none of"),
        ({"0-0e": "neutral"}, "label", 240, "its label was changed from entailment. Write the new one under decision"),
        (DECISIONS, "decision", 200, "no row of the data has its key"),
    ],
)
def test_a_review_that_cannot_be_applied(decisions, column, rows, message, table, folder, tmp_path):
    with pytest.raises(InputError, match=message):
        nlilab.apply_review(decide(folder, tmp_path / "done.xlsx", decisions, column), table[:rows])


@pytest.mark.parametrize("column", ["hypothesis", "text"])
def test_a_decision_beside_another_rows_text_is_refused(column, tmp_path):
    data = reviews(40) if column == "text" else crowd(30)
    same_label = data[data["label"] == data["label"][0]][:2]
    rows = same_label.rename(columns={"text": "hypothesis"}).reindex(
        columns=["premise", "hypothesis", "label"], fill_value=""
    )
    review = same_label[[column, "label"]].assign(key=keys(rows), decision=["drop the row", ""])
    review.assign(**{column: review[column].str.upper() + "."}).to_csv(path := tmp_path / "review.csv")
    pd.testing.assert_frame_equal(nlilab.apply_review(path, data).data, data[1:])
    review.assign(key=list(review["key"][::-1])).to_csv(path)
    with pytest.raises(InputError, match=r"line 2: it shows .* but its key is that of .* sorted without the others"):
        nlilab.apply_review(path, data)


def test_neither_the_data_nor_peoples_work_is_overwritten(table, folder, tmp_path, capsys):
    table.to_csv(source := tmp_path / "a.csv", index=False)
    (tmp_path / "review").mkdir()
    review = decide(folder, tmp_path / "review/review.xlsx", DECISIONS)
    before = source.read_bytes(), review.read_bytes()
    with pytest.raises(InputError, match="would replace"):
        app(["apply", str(review), str(source), "--out", str(tmp_path)], standalone_mode=False)
    app(["audit", str(source), "--out", str(tmp_path)], standalone_mode=False)
    assert (source.read_bytes(), review.read_bytes()) == before
    app(["apply", str(review), str(source), "--out", str(tmp_path / "out")], standalone_mode=False)
    assert "changes 2 labels" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "out/changes.tsv", sep="\t")) == 4


def test_a_second_correction_leaves_no_stale_copy_and_replaces_nothing_that_is_not_its_own(table, folder, tmp_path):
    review, out = decide(folder, tmp_path / "done.xlsx", DECISIONS), tmp_path / "out"
    for name, separator in [("first.csv", ","), ("second.csv", ","), ("changes.tsv", "\t")]:
        table.to_csv(tmp_path / name, sep=separator, index=False)
    nlilab.apply_review(review, tmp_path / "first.csv").save(out)
    result = nlilab.apply_review(review, tmp_path / "second.csv")
    result.save(out)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["changes.tsv", "second.csv"]
    assert not any(str(tmp_path) in path.read_text() for path in out.rglob("*") if path.is_file())
    assert "w-care" not in (out / "changes.tsv").read_text()

    again = decide(folder, tmp_path / "again.xlsx", {"0-5e": "neutral"})
    with pytest.raises(InputError, match="which is one of the files to read"):
        nlilab.apply_review(again, out / "second.csv").save(out)
    with pytest.raises(InputError, match=r"would replace the copy of changes\.tsv"):
        nlilab.apply_review(review, tmp_path / "changes.tsv").save(tmp_path / "other")
    (out / "second.csv").write_text("Edited by hand")
    with pytest.raises(InputError, match="has been edited since"):
        result.save(out)
    assert (out / "second.csv").read_text() == "Edited by hand"


def test_a_decision_covers_a_rows_repeats_and_says_so(table, folder, tmp_path):
    data = {"train": table, "test": table[:5].assign(id=list("vwxyz")).iloc[[0, 4]]}
    result = nlilab.apply_review(decide(folder, tmp_path / "done.xlsx", DECISIONS), data)
    assert list(result.data["test"]["label"]) == ["contradiction"]
    assert "repeat another's text and label: 2. By split: 3 in train, 2 in test." in repr(result)


def test_the_filter_is_refused_at_once_beside_a_users_own_data_folder(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(filtering, "choose", None)
    for name in ("raw", "data"):
        (tmp_path / name).mkdir()
        table.to_csv(f"{name}/train.csv", index=False)
    with pytest.raises(InputError, match=r"data/train\.csv, which nlilab has no record of writing"):
        app(["filter", "raw/train.csv", "--out", "."], standalone_mode=False)
    with pytest.raises(InputError, match=r"data/train\.csv, which is one of the files to read"):
        app(["filter", "data/train.csv", "--out", "."], standalone_mode=False)
    assert (tmp_path / "data/train.csv").read_text() == table.to_csv(index=False)


def test_the_workbook_keeps_text_as_text_and_each_key_is_its_rows(table, folder):
    cells = {cell.value: cell.data_type for row in load_workbook(folder / "review.xlsx")["Review"] for cell in row}
    assert cells["=SUM(A1), caf\xe9"] == "s"
    assert set(keys(table)) <= cells.keys()


def test_the_filter_is_the_same_as_one_that_counts_everything_afresh():
    rng = np.random.default_rng(0)
    labels, order = rng.choice(3, 1000, p=[0.5, 0.3, 0.2]), rng.permutation(1000)
    holds = rng.random((1000, 12)) < 0.1 + 0.3 * (labels[:, None] == np.arange(12) % 6)
    kept, chance = [], np.bincount(labels) / 1000
    for batch in np.array_split(order, filtering.BATCHES):
        biased = {}
        for label, share in enumerate(chance):
            hits = [labels[kept][holds[kept, feature]] == label for feature in range(12)]
            z = [(one.mean() - share) / np.sqrt(share * (1 - share) / len(one)) if len(one) else 0 for one in hits]
            biased[label] = [feature for feature in np.argsort(np.negative(z), kind="stable")[:2] if z[feature] > 2]
        kept += [row for row in batch if not holds[row, biased[labels[row]]].any()]
    causes = filtering.turned_away(sparse.csr_array(holds, dtype=float), labels, order, 2)
    assert list(np.flatnonzero(causes < 0)) == sorted(kept)
    assert 300 < len(kept) < 900


def test_the_command_removes_the_shortcut_from_the_training_rows_alone(tmp_path, capsys):
    table = pd.concat([crowd(900).assign(split="train"), crowd(90, seed=1).assign(split="test")], ignore_index=True)
    table.loc[5, "label"] = "-"
    table.to_csv(source := tmp_path / "all.csv", index=False)
    app(["filter", str(source), "--out", str(out := tmp_path / "out")], standalone_mode=False)
    removed = pd.read_csv(out / "removed.tsv", sep="\t")
    left = table[~table["id"].isin(removed["id"])]
    assert (out / "data/all.csv").read_text() == left.to_csv(index=False)
    assert set(removed["split"]) == {"train"}
    assert (removed["reason"] == '"never" in the hypothesis').sum() > 50
    printed = capsys.readouterr().out
    assert f"Filtering keeps {899 - len(removed)} of the 899 training rows" in printed
    assert "still hold the 1 row that could not be used" in printed
    compared = pd.read_csv(out / "tables/filtered_shortcuts.tsv", sep="\t").set_index(["inputs", "role"])
    assert compared["significant"]["hypothesis"].to_dict() == {"whole": True, "filtered": False, "random": True}
    left = left[left["label"] != "-"]
    inputs = TfidfVectorizer(analyzer=phrases, binary=True, min_df=2).fit_transform(left["hypothesis"])
    training, labels = (left["split"] == "train").to_numpy(), left["label"].to_numpy()
    held_out = LogisticRegression().fit(inputs[training], labels[training]).score(inputs[~training], labels[~training])
    assert compared["value"]["held_out_hypothesis", "filtered"] == pytest.approx(100 * held_out, abs=2.3)
    after = pd.read_csv(out / "after/tables/shortcut_baselines.tsv", sep="\t")
    np.testing.assert_allclose(after["value"], nlilab.audit(out / "data/all.csv").tables["shortcut_baselines"]["value"])
    assert (out / "before/report.html").is_file()
    public = [path for path in out.rglob("*") if path.is_file() and path.parent.name not in ("private", "data")]
    assert [path for path in public if re.search(b"w-care|" + bytes(tmp_path), path.read_bytes())] == []


def test_filtering_single_texts_warns_and_too_few_rows_are_refused():
    assert any("rightly tell the label" in caveat for caveat in nlilab.z_filter(reviews(200)).caveats)
    with pytest.raises(InputError, match="filtering needs 20 distinct premises"):
        nlilab.z_filter(crowd(30))
