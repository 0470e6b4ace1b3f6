"""What lies outside `private/` is safe to send: no path of the machine, no password and no worker's own id."""

import zipfile

import pandas as pd
import pytest

import nlilab
from crowds import crowd
from nlilab import InputError
from nlilab.data.tables.worker_ids import pseudonym_key, with_pseudonyms
from nlilab.privacy import safe_message, short_names, without_keys, without_passwords
from nlilab.wiring.private_values import with_placeholders, without_placeholders
from running import nlilab as command
from secrets_in import files_holding


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("https://me:secret@example.org/data", "https://example.org/data"),
        ("https://me:se/cr@t@example.org/data", "https://example.org/data"),
        ("https:/me:secret@example.org/data", "https:/example.org/data"),
        ("from https://example.org/a.zip?token=secret today", "from https://example.org/a.zip today"),
        ("https://example.org:8080/model@main", "https://example.org:8080/model@main"),
        ("write to me@example.org", "write to me@example.org"),
    ],
)
def test_an_address_loses_its_password_and_nothing_else(text, safe):
    assert without_passwords(text) == safe


@pytest.mark.parametrize(
    ("message", "safe"),
    [
        ("No such file: '/srv/kim/set.csv'", "No such file: '.../set.csv'"),
        ("read ~/kim/set.csv and ../kim/b.csv", "read .../set.csv and .../b.csv"),
        ("lab/model scored 3/4 on data/new/set.csv", "lab/model scored 3/4 on data/new/set.csv"),
        ("No such file: '/srv/My Drive/Kim Lee/a.bin'", "No such file: '.../a.bin'"),
        ("can't open file:///srv/kim/a.bin", "can't open .../a.bin"),
        ("no answer for url: /v1/nli?key=secret (refused)", "no answer for url: .../nli (refused)"),
        ("see https://example.org/a/b", "see https://example.org/a/b"),
    ],
)
def test_a_message_keeps_only_the_end_of_a_path(message, safe):
    assert safe_message(message) == safe


@pytest.mark.parametrize(
    ("message", "safe"),
    [
        ("Incorrect API key provided: sk-proj-abc123XYZ.", "Incorrect API key provided: ...."),
        ("sent {'Authorization': 'Bearer abc'}", "sent {'Authorization': 'Bearer ...'}"),
        ("Client(api_key='abc') and {'token': 'abc'}", "Client(api_key='...') and {'token': '...'}"),
        (f"{'a1' * 16} has expired", "... has expired"),
        (
            "KeyError: 'label' in XLMRobertaForSequenceClassification",
            "KeyError: 'label' in XLMRobertaForSequenceClassification",
        ),
    ],
)
def test_a_models_own_error_loses_its_keys(message, safe):
    assert without_keys(message) == safe


def test_a_home_folder_with_a_space_in_its_name_is_cut_too(monkeypatch):
    monkeypatch.setenv("HOME", "/Users/Kim Lee")
    assert safe_message("No such file: /Users/Kim Lee/set.csv") == "No such file: .../set.csv"


def test_two_paths_keep_as_much_as_tells_them_apart():
    paths = ["/srv/kim/a/model", "/srv/kim/b/model", "/srv/kim/set.csv"]
    assert [short_names(paths)[path] for path in paths] == [".../a/model", ".../b/model", ".../set.csv"]


def test_a_saved_config_hides_paths_and_passwords_and_still_gives_them_back(tmp_path):
    values = {"mirror": "https://me:secret@example.org", "models": ["/srv/kim/model", "lab/model"], "seed": 1}
    values["options"] = {"/srv/kim/model": {"name": "mine"}}
    saved = with_placeholders(values, tmp_path)
    assert "secret" not in str(saved)
    assert "kim" not in str(saved)
    assert with_placeholders(values, tmp_path) == saved
    assert without_placeholders(saved, [tmp_path / "config.yaml"]) == values
    with pytest.raises(InputError, match="Write the real one there"):
        without_placeholders(saved, [tmp_path / "elsewhere/config.yaml"])


def test_only_the_columns_that_name_workers_get_pseudonyms():
    columns = [{"WorkerId": "A1", "validators": ["A2", "A1"], "annotator_ids": ["A1"], "genre": "A1"}]
    examples = [{"id": "1", "columns": cells} for cells in columns]
    (hidden,), key = with_pseudonyms(examples), pseudonym_key(examples).set_index("name")["annotator"]
    assert hidden["columns"] == {
        "WorkerId": key["A1"],
        "validators": [key["A2"], key["A1"]],
        "annotator_ids": [key["A1"]],
        "genre": "A1",
    }
    assert key["A1"] not in ("A1", key["A2"])


def test_a_nested_record_that_names_a_worker_is_left_out():
    cells = {"notes": ["{'worker_id': 'A1', 'label': 'e'}"], "meta": '{"user": 7}', "source": "{'genre': 'worker'}"}
    (hidden,) = with_pseudonyms([{"id": "1", "columns": cells}])
    left_out = "(left out, since it names people)"
    assert hidden["columns"] == {"notes": [left_out], "meta": left_out, "source": cells["source"]}


def test_an_evaluation_by_absolute_paths_names_neither_them_nor_its_workers(tmp_path):
    (folder := tmp_path / "kims-project/data").mkdir(parents=True)
    rows = crowd(30).rename(columns={"worker": "WorkerId"})
    pd.concat([rows, rows.head(1).assign(id="unlabelled", label="")]).to_csv(folder / "set.csv", index=False)
    rows[["id"]].assign(prediction="neutral").to_csv(folder / "p.csv", index=False)
    options = ["--on", folder / "set.csv", "--by", "WorkerId", "--out", tmp_path / "o"]
    status, output = command(tmp_path, "evaluate", folder / "p.csv", *options)
    assert status == 0, output
    assert files_holding("kims-project", tmp_path / "o") == []
    assert files_holding("w-careless", tmp_path / "o") == ["private/annotators.tsv"]
    assert "set.csv" in (tmp_path / "o/remarks.tsv").read_text()


def test_an_audits_report_and_card_quote_a_few_rows_and_none_of_the_test_split(tmp_path):
    (folder := tmp_path / "kims-project/data").mkdir(parents=True)
    train, test = crowd(300), crowd(60, seed=1)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    out = nlilab.audit([folder / "train.csv", folder / "test.csv"]).save(tmp_path / "o").parent

    sent = (out / "report.html").read_text() + (out / "data_card.md").read_text()
    assert 0 < sum(text in sent for text in train["hypothesis"]) <= 30
    assert not any(text in sent for text in [*test["premise"], *test["hypothesis"]])
    searchable = (out / "private/rows.html").read_text()
    assert all(text in searchable for text in [*train["hypothesis"], *test["hypothesis"]])
    assert files_holding("kims-project", out) == []
    assert files_holding("w-careless", out) == ["private/annotators.tsv"]


def test_the_search_for_secrets_looks_inside_workbooks(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", "a secret " * 20)
    assert files_holding("a secret a", tmp_path) == ["a.xlsx"]
