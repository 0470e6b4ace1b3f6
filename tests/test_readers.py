import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlilab.data.releases import readers
from nlilab.data.releases.catalogue import SPLITS, task_file
from nlilab.data.releases.intake import ReleasedFile, read_split
from nlilab.data.releases.readers import anli, contrast, diagnostic, protocol, snli
from nlilab.data.releases.registry import RELEASES
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.storage import read_examples
from nlilab.tasks.task import load_task


def read(name, root, tmp_path):
    split = SPLITS[name]
    sources = [
        ReleasedFile(
            file,
            root / file,
            getattr(readers, reader),
            RELEASES[file].rows,
            RELEASES[file].contents,
        )
        for file, reader in split.files.items()
    ]
    record = read_split(split, sources, tmp_path / "examples.jsonl", synthetic=False)
    return list(read_examples(tmp_path / "examples.jsonl")), record


@pytest.mark.parametrize(
    ("name", "entailment", "neutral", "contradiction"),
    [
        ("base.train", 2828, 2854, 2818),
        ("base.validation", 428, 402, 438),
        ("edit_premise.train", 2858, 2834, 2808),
        ("edit_other.train", 2818, 2838, 2844),
        ("contrast.train", 4241, 0, 4259),
        ("contrast.validation", 176, 0, 158),
        ("mnli_matched.validation", 3479, 3123, 3213),
        ("mnli.validation", 3479 + 3463, 3123 + 3129, 3213 + 3240),
        ("diagnostic.validation", 460, 386, 258),
        ("published_pairs", 2463, 2124, 1754),
    ],
)
def test_label_counts_of_the_real_files(name, entailment, neutral, contradiction, real_data, tmp_path):
    examples, record = read(name, real_data, tmp_path)
    expected = Counter(entailment=entailment, neutral=neutral, contradiction=contradiction)
    assert Counter(example["label"] for example in examples) == expected
    assert record["caveats"] == []


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("paragraph.validation", 923),
        ("edit_premise.validation", 1541),
        ("edit_other.validation", 1835),
        ("mnli_gov.validation", 1945),
        ("anli.validation", 3200),
    ],
)
def test_row_counts_of_the_real_files(name, rows, real_data, tmp_path):
    examples, record = read(name, real_data, tmp_path)
    assert (len(examples), record["caveats"]) == (rows, [])


@pytest.mark.parametrize(
    ("task", "split", "examples", "items"),
    [
        ("boolq", "validation", 3270, 3270),
        ("cb", "train", 250, 250),
        ("copa", "train", 400, 400),
        ("multirc", "train", 5131, 27243),
        ("multirc", "validation", 953, 4848),
        ("rte", "train", 2490, 2490),
        ("wic", "validation", 638, 638),
        ("wsc", "train", 554, 554),
        ("wsc", "validation", 104, 104),
    ],
)
def test_row_counts_of_real_superglue(task, split, examples, items, real_data):
    found = list(load_task(task).read(real_data / task_file(task, split)))
    assert (len(found), sum(len(load_task(task).items(example)) for example in found)) == (examples, items)


def test_every_real_record_answer_is_one_of_the_entities(real_data):
    examples = list(load_task("record").read(real_data / task_file("record", "train")))
    assert examples
    assert all(set(example["answers"]) <= set(example["entities"]) for example in examples)


def test_protocol_files_are_read_as_quoted(real_data):
    from_json = [(r["sentence1"], r["sentence2"]) for r in read_examples(real_data / "formats/contrast_val.jsonl")]
    found = [(e["premise"], e["hypothesis"]) for e in protocol(real_data / "new-protocols/contrast/val.tsv")]
    assert any('"' in premise for premise, _ in from_json)
    assert found == from_json


def test_the_diagnostic_is_read_as_unquoted(real_data):
    path = real_data / "glue/diagnostic-full.tsv"
    lines = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
    assert any('"' in cells[5] for cells in lines)
    assert [[e["premise"], e["hypothesis"], e["label"]] for e in diagnostic(path)] == [c[5:] for c in lines]


def test_a_quotation_mark_that_opens_a_diagnostic_sentence_is_text(tmp_path):
    (tmp_path / "d.tsv").write_text('Domain\tPremise\tHypothesis\tLabel\nNews\t"Go," he said.\t"Go"\tneutral\n')
    (example,) = diagnostic(tmp_path / "d.tsv")
    assert (example["premise"], example["hypothesis"]) == ('"Go," he said.', '"Go"')


@pytest.mark.parametrize(("file", "reader"), [("anli_train", anli), ("snli_1.0_train", snli)])
def test_heads_of_the_real_training_files(file, reader, real_data):
    path = real_data / f"formats/{file}.head.jsonl"
    labelled = [row for row in read_examples(path) if row.get("gold_label") != "-"]
    assert [e["label"][0] for e in reader(path)] == [row.get("gold_label", row.get("label"))[0] for row in labelled]


def test_mnli_samples_are_the_first_rows_and_a_short_file_is_partial(real_data, tmp_path):
    rows = list(read_examples(real_data / "multinli_1.0/multinli_1.0_train.jsonl"))
    for name, wanted in [("mnli_8.5k", rows), ("mnli_gov_8.5k", [r for r in rows if r["genre"] == "government"])]:
        examples, record = read(f"{name}.train", real_data, tmp_path)
        assert [e["id"] for e in examples] == [row["pairID"] for row in wanted[:8500]]
        assert any(caveat.startswith("partial") for caveat in record["caveats"]) == (len(rows) != 392_702)


def test_a_file_with_other_than_the_official_rows_is_partial(corpus, tmp_path):
    assert read("base.train", corpus, tmp_path)[1]["caveats"] == [
        "partial: new-protocols/base/train.tsv has 1,200 examples, and the release 8,500."
    ]


@pytest.mark.parametrize(
    ("source", "save", "altered"),
    [
        ("base", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), False),
        ("base", lambda data: data.replace(b"\tneutral", b"\tentailment"), True),
        ("edit_premise", bytes, True),
    ],
    ids=["re-saved", "labels changed", "another protocol's file"],
)
def test_a_file_with_the_right_size_and_other_examples_is_altered(source, save, altered, real_data, tmp_path):
    path = tmp_path / "new-protocols/base/train.tsv"
    path.parent.mkdir(parents=True)
    path.write_bytes(save((real_data / f"new-protocols/{source}/train.tsv").read_bytes()))
    assert [caveat.split(":")[0] for caveat in read("base.train", tmp_path, tmp_path)[1]["caveats"]] == [
        "altered"
    ] * altered


def test_contrast_has_no_neutral_label(corpus):
    with pytest.raises(InputError, match=r"line \d+: unknown gold_label 'neutral'"):
        list(contrast(corpus / "new-protocols/base/train.tsv"))


FILES = {
    "new-protocols/base/val.tsv": protocol,
    "anli_v1.0/R1/dev.jsonl": anli,
    "superglue/WSC/val.jsonl": load_task("wsc").read,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
    ],
    ids=["byte order mark", "CRLF", "no final newline", "blank lines"],
)
def test_files_as_editors_save_them(name, save, corpus, tmp_path):
    (tmp_path / "file").write_bytes(save((corpus / name).read_bytes()))
    assert list(FILES[name](tmp_path / "file")) == list(FILES[name](corpus / name))


HEADER = "pairID\tgenre\tsentence1\tsentence2\tgold_label\n"
ROW = {"uid": "a", "context": "A.", "hypothesis": "B.", "label": "e"}


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (
            protocol,
            HEADER + "1\tg\ta\tb\tneutral\n2\tg\ta\tb\tnuetral\n",
            "line 3: unknown gold_label 'nuetral'",
        ),
        (protocol, HEADER + "1\tg\ta\tneutral\n", "line 2: 4 tab-separated fields"),
        (protocol, HEADER + '1\tg\t"a" b\tb\tneutral\n', "line 2: broken quoting"),
        (protocol, HEADER.replace("sentence2", "x") + "1\tg\ta\tb\tneutral\n", "no field 'sentence2'"),
        (anli, json.dumps(ROW) + '\n{"uid": "b", "con', "line 2: not valid JSON"),
        (anli, json.dumps({**ROW, "context": None}), "line 1: 'context' should be text"),
        (anli, "[1, 2]", "line 1: expected an object"),
        (anli, json.dumps(ROW).encode("utf-16"), "not UTF-8"),
        (load_task("rte").read, '{"idx": 0, "premise": "A.", "hypothesis": "B."}', "line 1: no field 'label'"),
    ],
)
def test_bad_input_is_named(reader, content, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=rf"bad\.txt.*{message}"):
        list(reader(tmp_path / "bad.txt"))


def test_an_empty_file_is_an_error(tmp_path):
    (tmp_path / "glue").mkdir()
    (tmp_path / "glue/diagnostic-full.tsv").touch()
    with pytest.raises(InputError, match=r"diagnostic-full\.tsv holds no labelled rows"):
        read("diagnostic.validation", tmp_path, tmp_path)


@given(st.integers(0, 60), st.integers(1, 60), st.integers(0, 10))
def test_samples_keep_their_order_and_nest(rows, size, more):
    small, large = sample(range(rows), size), sample(range(rows), size + more)
    assert small == sorted(set(small))
    assert len(small) == min(rows, size)
    assert set(small) <= set(large)
