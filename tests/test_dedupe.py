"""What `dedupe` removes and leaves, against a row-by-row version and against the audit."""

import json

import numpy as np
import pandas as pd
import pytest

import nlilab
from crowds import LABELS, crowd, reviews
from evidence import check_folder, check_result
from nlilab import InputError, Severity
from nlilab.cli.app import app
from nlilab.data.tables import rewriting
from nlilab.data.tables.copies.text_files import copy_delimited
from nlilab.storage import read_table
from secrets_in import files_holding

COLUMNS = ["id", "premise", "hypothesis", "label"]


def plain(rows, seed=0):
    return crowd(rows, seed)[COLUMNS]


def copied(rows, **changes):
    return rows.assign(**{"id": "copy of " + rows["id"]} | changes)


def joined(*tables):
    return pd.concat(tables, ignore_index=True)


def triples(listed):
    return set(listed[["id", "reason", "other_id"]].itertuples(index=False, name=None))


def advice_on(audited, check):
    return audited.checks.set_index("check")["advice"][check]


def warnings_of(result):
    return " ".join(finding.text for finding in result.all_findings if finding.severity is Severity.WARNING)


def drawn_splits(seed):
    """So few texts that rows repeat in every way, with some labels hidden and some texts respelled."""
    rng = np.random.default_rng(seed)
    texts = plain(90).sample(45, random_state=seed)
    splits = {}
    for split, size in [("train", 120), ("dev", 25), ("test", 20)]:
        rows = texts.iloc[rng.integers(len(texts), size=size)].reset_index(drop=True)
        rows["id"] = [f"{split}{number}" for number in range(size)]
        rows["label"] = rows["label"].mask(rng.random(size) < 0.25, rng.choice([*LABELS, ""], size))
        rows["premise"] = rows["premise"].mask(
            rng.random(size) < 0.2, rows["premise"].str.upper().str.replace(" ", "  ")
        )
        if split == "test":
            is_merged = rows["label"].isin(["neutral", "contradiction"]) & (rng.random(size) < 0.5)
            rows["label"] = rows["label"].mask(is_merged, "not_entailment")
        splits[split] = rows
    return splits


def agree(label, other):
    as_two_classes = [{"not_entailment", "neutral"}, {"not_entailment", "contradiction"}]
    return other in (label, "") or {label, other} in as_two_classes


def removed_row_by_row(splits, cleaned):
    rows = [
        (rank, row.id, (row.premise.lower().split(), row.hypothesis), row.label)
        for rank, table in enumerate(splits.values())
        for row in table.itertuples()
    ]
    reasons = {}
    for place, (rank, name, text, label) in enumerate(rows):
        if rank >= cleaned or not label:
            continue
        if any(other[0] > rank and other[2] == text and agree(label, other[3]) for other in rows):
            reasons[name] = "leaked"
        elif any((other[0], other[2], other[3]) == (rank, text, label) for other in rows[:place]):
            reasons[name] = "duplicate"
    return reasons


@pytest.mark.parametrize("clean_validation", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_it_removes_what_a_row_by_row_search_does(seed, clean_validation):
    splits = drawn_splits(seed)
    result = nlilab.dedupe(splits, repeats="remove", clean_validation=clean_validation)
    expected = removed_row_by_row(splits, cleaned=1 + clean_validation)
    assert dict(zip(result.removed["id"], result.removed["reason"], strict=True)) == expected
    assert set(expected.values()) == {"leaked", "duplicate"}
    for split, table in splits.items():
        pd.testing.assert_frame_equal(result.data[split], table[~table["id"].isin(list(expected))])
    assert not result.removed["other_id"].isin(list(expected)).any()
    assert check_result(result) == {"deduplication"}
    assert nlilab.dedupe(result.data, clean_validation=clean_validation).removed.empty


@pytest.mark.full
def test_an_audit_foretells_it_and_then_finds_only_what_it_left():
    splits = drawn_splits(3)
    result = nlilab.dedupe(splits, repeats="remove")
    before = nlilab.audit(splits)
    after = nlilab.audit(result.data)
    counts = after.tables["repeated_rows"].set_index("measure")
    found = after.tables["repeated_rows.rows"].groupby("measure")
    left = result.left.groupby("reason")["id"].agg(set)

    leaked = result.removed["reason"].eq("leaked").sum()
    assert f"nlilab dedupe removes the {leaked} training rows" in advice_on(before, "leakage")
    assert set(found.get_group("duplicate")["id"]) == left["held-out duplicate"]
    assert set(found.get_group("conflict")["id"]) == left["conflict"]
    assert set(found.get_group("leaked")["other_id"]) <= left["held-out leak"] | left["unlabelled leak"]
    assert counts["held_out"]["leaked"] == len(left["held-out leak"])
    assert not after.checks["advice"].str.contains("dedupe").any()
    assert f"Held-out splits have {len(left['held-out duplicate'])} exact" in advice_on(after, "duplicates")


def test_the_audit_names_the_command_only_for_rows_that_it_removes():
    train = plain(90)
    near = copied(train[:4], premise=train["premise"][:4] + " bab")
    assert "dedupe" not in advice_on(nlilab.audit(joined(train, near)), "duplicates")
    audited = nlilab.audit({"train": joined(train, near, copied(train[10:13])), "test": near[:2].assign(premise="x y")})
    assert "nlilab dedupe removes 3 exact repeats" in advice_on(audited, "duplicates")
    votes = joined(*(train.assign(worker=name) for name in "abc"))
    assert "dedupe" not in advice_on(nlilab.audit(votes), "duplicates")


def test_a_test_set_with_two_classes_leaks_as_one_with_three_does():
    train = plain(90)
    near = copied(train[20:26], premise=train["premise"][20:26] + " bab")
    test = joined(copied(train[:9]), near, copied(plain(30, seed=1)))
    merged = test.replace({"label": {"neutral": "not_entailment", "contradiction": "not_entailment"}})
    result = nlilab.dedupe({"train": train, "test": merged})
    assert result.removed["id"].tolist() == train["id"][:9].tolist()
    assert result.left.empty
    counts = [nlilab.audit({"train": train, "test": rows}).tables["repeated_rows"] for rows in (test, merged)]
    assert counts[0]["count"].tolist() == counts[1]["count"].tolist()
    assert counts[1].set_index("measure")["count"]["leaked"] > 9


def test_a_split_that_spells_its_labels_otherwise_still_leaks():
    train = plain(90).replace({"label": dict(zip(LABELS, ["good", "fair", "bad"], strict=True))})
    test = copied(train[:6]).replace({"label": {"good": "A", "fair": "B", "bad": "C"}})
    result = nlilab.dedupe({"train": train, "test": test})
    assert result.removed["id"].tolist() == train["id"][:6].tolist()
    assert "no label of 'test' is in the first split" in result.tables["deduplication"]["caveats"].iloc[0]
    audited = nlilab.audit({"train": train, "test": test})
    assert audited.checks.set_index("check")["value"]["leakage"] == 100


def test_files_that_may_be_different_sets_are_said_to_be_pooled(tmp_path):
    files = [tmp_path / writer / "train.csv" for writer in ("crowd", "model")]
    rows = plain(60)
    for file, part in zip(files, [rows[:40], rows[35:]], strict=True):
        file.parent.mkdir()
        part.to_csv(file, index=False)
    result = nlilab.dedupe(files)
    assert "For 5 repeats, the row that stays is in another file." in result.findings[0]
    assert "were taken as one data set" in result.tables["deduplication"]["caveats"].iloc[0]
    assert "one data set" not in nlilab.dedupe({"train": files}).tables["deduplication"]["caveats"].iloc[0]


def test_keeping_repeats_is_not_advised_where_only_leaked_rows_went():
    train = plain(90)
    result = nlilab.dedupe({"train": train, "test": copied(train[train["label"] == "neutral"][:15])})
    assert any("The label neutral loses 15" in finding for finding in result.findings)
    assert "--repeats" not in " ".join(result.findings)


def test_the_command_cuts_lines_and_changes_nothing_else(tmp_path, capsys):
    train = plain(30)
    test = joined(plain(9, seed=1), train[:1], train[:1])
    lines = joined(train, copied(train[5:7])).to_csv(index=False, sep=";", lineterminator="\r\n").splitlines(True)
    (tmp_path / "train.csv").write_bytes("".join(["\ufeff", *lines]).encode())
    test.to_json(tmp_path / "test.jsonl.gz", orient="records", lines=True)
    out = tmp_path / "out"
    for _ in range(2):
        app(["dedupe", f"{tmp_path}/train.csv", f"{tmp_path}/test.jsonl.gz", "--out", str(out)], standalone_mode=False)

    assert (out / "data/train.csv").read_bytes() == "".join(["\ufeff", lines[0], *lines[2:-2]]).encode()
    assert (out / "data/test.jsonl.gz").read_bytes() == (tmp_path / "test.jsonl.gz").read_bytes()
    assert read_table(out / "removed.tsv")[["place", "reason", "other_file", "other_place"]].to_numpy().tolist() == [
        ["line 2", "leaked", "test.jsonl.gz", "line 10"],
        ["line 32", "duplicate", "train.csv", "line 7"],
        ["line 33", "duplicate", "train.csv", "line 8"],
    ]
    assert read_table(out / "left.tsv")["reason"].tolist() == ["held-out duplicate"]
    printed = capsys.readouterr().out
    assert "3 are removed (9.4%), which leaves 29" in printed
    assert "kept as they are" not in printed
    assert check_folder(out) == {"deduplication"}
    assert train["hypothesis"][0] not in (out / "report.html").read_text()
    assert not files_holding(str(tmp_path), out)

    with pytest.raises(InputError, match="one of the files to read"):
        nlilab.dedupe(out / "data/train.csv", out=out)
    with pytest.raises(InputError, match="holds deduplicated data"):
        nlilab.audit(tmp_path / "train.csv", out=out)


@pytest.mark.parametrize(
    "fault", [lambda text: text.replace("as typed", "retyped", 1), lambda text: text + "a,b,c,d\n"]
)
def test_a_copy_that_differs_from_its_file_in_more_than_the_removed_rows_is_refused(tmp_path, monkeypatch, fault):
    def faulty(source, changes, destination):
        copy_delimited(source, changes, destination)
        destination.write_text(fault(destination.read_text()))

    joined(crowd(9), crowd(3)).to_csv(tmp_path / "set.csv", index=False)
    monkeypatch.setitem(rewriting._WRITERS, ".csv", faulty)
    with pytest.raises(InputError, match="would not read back the same"):
        nlilab.dedupe(tmp_path / "set.csv", out=tmp_path / "out")
    assert not (tmp_path / "out/data").exists()


@pytest.mark.parametrize("ending", ["parquet", "xlsx", "json"])
def test_one_file_with_a_column_of_splits(tmp_path, ending):
    texts = reviews(20)
    table = joined(texts.assign(split="train"), texts[:2].assign(split="test"), texts[1:4].assign(split="train"))
    path = tmp_path / f"set.{ending}"
    kind = "excel" if ending == "xlsx" else ending
    getattr(table, f"to_{kind}")(path, **({"orient": "records"} if ending == "json" else {"index": False}))
    nlilab.dedupe(path, out=tmp_path / "out")
    copy = getattr(pd, f"read_{kind}")(tmp_path / "out/data" / path.name)
    assert copy.to_numpy().tolist() == table[2:22].to_numpy().tolist()


def test_a_dataset_comes_back_as_one():
    from datasets import Dataset

    table = joined(plain(9), plain(9)[:2]).assign(topic=["a"] * 10 + ["b"])
    result = nlilab.dedupe(Dataset.from_pandas(table), distinct_by="topic")
    assert result.data.to_pandas().to_numpy().tolist() == table.drop(9).to_numpy().tolist()


def test_with_nothing_to_remove_the_files_are_copied(tmp_path):
    plain(30).query("label == 'neutral'").to_csv(tmp_path / "set.csv", index=False)
    result = nlilab.dedupe(tmp_path / "set.csv", out=tmp_path / "out")
    assert result.findings[0] == "None of the 10 labelled rows of set.csv is removed."
    assert (tmp_path / "out/data/set.csv").read_bytes() == (tmp_path / "set.csv").read_bytes()
    assert "other_id" in read_table(tmp_path / "out/removed.tsv")


def test_it_never_empties_a_split_and_says_if_it_empties_a_file(tmp_path):
    with pytest.raises(InputError, match="every labelled row of 'train' is also in 'test'"):
        nlilab.dedupe({"train": plain(9), "test": plain(30)}, out=tmp_path / "out")
    assert not (tmp_path / "out/data").exists()
    for name in ("train_1.csv", "train_2.csv"):
        plain(9).to_csv(tmp_path / name, index=False)
    result = nlilab.dedupe({"train": sorted(tmp_path.glob("*.csv"))}, out=tmp_path / "out")
    assert result.caveats == ["Dropped: the copy of train_2.csv has no examples left."]
    assert (tmp_path / "out/data/train_2.csv").read_text() == "id,premise,hypothesis,label\n"


def test_no_label_is_picked():
    train = plain(30)
    disputed = copied(train[:1], label="neutral", id="disputed")
    dev = copied(train[3:4], label="neutral")
    result = nlilab.dedupe({"train": joined(train, copied(train[:1]), disputed), "dev": dev})
    assert triples(result.removed) == {("copy of 0-0e", "duplicate", "0-0e")}
    assert set(result.left.query("reason == 'conflict'")["id"]) == {"0-0e", "disputed", "0-1e", "copy of 0-1e"}
    assert "does not show which label had more" in warnings_of(result)
    assert "4 rows have the same text as a row with another label" in warnings_of(result)


@pytest.mark.parametrize("clue", ["worker", "label"])
def test_it_asks_before_it_removes_votes(clue):
    items = plain(60)
    if clue == "worker":
        votes = joined(*(items.assign(worker=name) for name in "abc"))
    else:
        votes = joined(items, items, items.assign(label="neutral"))
    splits = {"train": votes, "test": items[1:2]}
    with pytest.raises(InputError, match="look like annotators' votes"):
        nlilab.dedupe(splits)
    assert nlilab.dedupe(splits, repeats="keep").removed["reason"].tolist() == ["leaked"] * 3
    assert len(nlilab.dedupe(splits, repeats="remove").data["train"]) == (59 if clue == "worker" else 99)


def test_a_set_that_was_joined_to_itself_is_no_votes():
    table = crowd(90, votes=True)
    result = nlilab.dedupe(joined(table, table))
    assert (len(result.data), warnings_of(result)) == (90, "")


@pytest.mark.parametrize("key", ["pair_id", "group"])
def test_an_original_stays_with_each_of_its_edits(key):
    originals = plain(90).query("label == 'entailment'").drop(columns="id")
    pairs = []
    for word in ("not", "never"):
        named = originals.assign(**{key: word + originals.index.astype(str)})
        pairs += [named, named.assign(hypothesis=f"{word} " + named["hypothesis"], label="contradiction")]
    again = [half[:1].assign(**{key: "again"}) for half in pairs[:2]]
    result = nlilab.dedupe(joined(*pairs, pairs[2][:1], *again))
    pd.testing.assert_frame_equal(result.data, joined(*pairs))
    assert result.left["reason"].tolist() == ["minimal pair"] * 30
    assert len(nlilab.dedupe(joined(*pairs).drop(columns=key)).removed) == 30


def test_ids_that_start_afresh_make_no_minimal_pairs():
    first = reviews(40).assign(id=range(40))
    second = first[::-1].assign(id=range(40))
    assert len(nlilab.dedupe(joined(first, second)).removed) == 40


def test_rows_with_one_original_and_different_edits_stay(tmp_path):
    rows = plain(9)
    edits = [rows.assign(edited_premise=f"{word} " + rows["premise"]) for word in ("no", "few", "no")]
    joined(*edits).to_csv(tmp_path / "pairs.csv", index=False)
    result = nlilab.dedupe(tmp_path / "pairs.csv", columns={"premise": "premise"})
    assert result.removed["place"].tolist() == [f"line {number}" for number in range(20, 29)]
    assert result.left["reason"].tolist() == ["distinct"] * 9


def test_swapped_pairs_and_small_edits_stay():
    train = plain(30)
    swapped = copied(train[:2], premise=train["hypothesis"][:2], hypothesis=train["premise"][:2])
    edited = copied(train[2:4], hypothesis=train["hypothesis"][2:4] + ".")
    result = nlilab.dedupe({"train": joined(train, swapped[:1], edited[:1]), "test": joined(swapped[1:], edited[1:])})
    assert result.removed.empty
    assert triples(result.left) == {("copy of 0-0e", "swapped", "0-0e"), ("copy of 0-0n", "swapped", "0-0n")}


def test_another_column_that_tells_repeats_apart_is_named():
    texts = reviews(20)
    table = joined(texts.assign(aspect="food"), texts[:3].assign(aspect="price"), texts[:1].assign(aspect="price"))
    table["review_id"] = range(len(table))
    warned = warnings_of(nlilab.dedupe(table))
    assert "In the column 'aspect', 4 removed repeats differ from the row that stays. If" in warned
    result = nlilab.dedupe(table, distinct_by="aspect")
    assert result.removed[["place", "other_place"]].to_numpy().tolist() == [["row 23", "row 20"]]
    assert "aspect" not in warnings_of(result)
    for data in (table, table[:20]):
        with pytest.raises(InputError, match="did you mean 'aspect'"):
            nlilab.dedupe(data, distinct_by="aspekt")


def test_a_label_that_was_repeated_on_purpose_is_named():
    table = plain(30)
    neutral = table.query("label == 'neutral'")
    warned = warnings_of(nlilab.dedupe(joined(table, neutral, neutral)))
    assert "The label neutral loses 20 of its 30 rows, and its share falls from 60.0% to 33.3%." in warned


def test_it_asks_where_the_splits_decide_what_goes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"train": plain(30), "extra": plain(9), "other": plain(9, seed=1), "test": plain(6)}.items():
        table.to_csv(f"{name}.csv", index=False)
    for files, message in [
        (["extra.csv", "other.csv"], "nothing says which"),
        (["test.csv"], "no labelled rows for training"),
        (["train.csv", "extra.csv"], "depends on whether 'extra.csv' is for training"),
    ]:
        with pytest.raises(InputError, match=message):
            nlilab.dedupe(files)
    assert nlilab.dedupe(["train.csv", "other.csv"]).removed.empty
    for training, removed in [("train", ("train.csv", "leaked")), ("extra.csv", ("extra.csv", "duplicate"))]:
        result = nlilab.dedupe(["train.csv", "extra.csv"], train_split=training)
        assert result.removed[["file", "reason"]].value_counts().to_dict() == {removed: 9}


def test_a_label_studio_task_goes_whole(tmp_path):
    def task(number, text, label):
        answer = {"result": [{"from_name": "label", "type": "choices", "value": {"choices": [label]}}]}
        return {"id": number, "data": {"text": text}, "annotations": [answer, answer]}

    tasks = [task(1, "fine", "good"), task(2, "dull", "poor"), task(3, "Fine", "good")]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    result = nlilab.dedupe(tmp_path / "export.json", out=tmp_path / "out")
    assert json.loads((tmp_path / "out/data/export.json").read_text()) == tasks[:2]
    assert "1 differs in letter case or spacing" in result.findings[0]
