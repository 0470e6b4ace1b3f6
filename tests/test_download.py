import base64
import errno
import hashlib
import re
import shutil
import subprocess
import traceback
import zipfile
from dataclasses import replace
from pathlib import Path

import pooch
import pytest
import requests
from datasets import ClassLabel, Dataset

from nlilab.data.releases.catalogue import SPLITS, TASKS, task_file
from nlilab.data.releases.descriptions import LABELS, Download, HubCopy, Release
from nlilab.data.releases.download import advice, obtain
from nlilab.data.releases.readers import anli, mnli_with_parses, snli
from nlilab.data.releases.registry import RELEASES
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.storage import read_examples
from nlilab.tasks.task import load_task


@pytest.fixture(autouse=True)
def no_waiting_between_retries(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)


def serve(server, content=b"rows\n", name="set.tsv", member=None):
    (server.folder / name).write_bytes(content)
    download = Download(name, f"{server.url}/{name}", hashlib.sha256(content).hexdigest())
    return Release(name, 1, download, member)


def test_a_download_is_cached(server, tmp_path):
    release = serve(server)
    for name in ("first", "second"):
        origin = obtain(release, tmp_path / name, tmp_path / "cache")
        assert (tmp_path / name).read_bytes() == b"rows\n"
    assert server.requests == ["/set.tsv"]
    assert (tmp_path / "cache/downloads/set.tsv").stat().st_mode == (tmp_path / "first").stat().st_mode
    assert origin == {"url": release.download.url, "sha256": release.download.sha256}


def test_a_failed_download_is_retried(server, tmp_path):
    server.failures = 2
    obtain(serve(server), tmp_path / "file", tmp_path / "cache")
    assert len(server.requests) == 3
    assert (tmp_path / "file").read_bytes() == b"rows\n"


def test_a_damaged_cache_is_downloaded_again(server, tmp_path):
    release = serve(server)
    obtain(release, tmp_path / "file", tmp_path / "cache")
    (tmp_path / "cache/downloads/set.tsv").write_bytes(b"ro")
    obtain(release, tmp_path / "file", tmp_path / "cache")
    assert (tmp_path / "file").read_bytes() == b"rows\n"


def test_a_wrong_checksum_is_refused(server, tmp_path):
    release = serve(server)
    (server.folder / "set.tsv").write_bytes(b"other rows\n")
    with pytest.raises(InputError, match=r"(?s)set\.tsv.*SHA256.*data_dir"):
        obtain(release, tmp_path / "file", tmp_path / "cache")
    assert not (tmp_path / "file").exists()
    assert not (tmp_path / "cache/downloads/set.tsv").exists()


def test_a_second_address_is_tried_and_checked_like_the_first(server, tmp_path):
    release = serve(server)
    release = replace(
        release, download=replace(release.download, url=f"{server.url}/x", second_url=release.download.url)
    )
    assert obtain(release, tmp_path / "file", tmp_path / "cache")["url"] == f"{server.url}/set.tsv"
    assert (tmp_path / "file").read_bytes() == b"rows\n"
    (server.folder / "set.tsv").write_bytes(b"other rows\n")
    with pytest.raises(InputError, match=r"(?s)/x: 404.*Nor from .*set\.tsv: SHA256"):
        obtain(release, tmp_path / "file", tmp_path / "empty")


def test_a_file_with_no_checksum_is_checked_by_its_git_blob_id(server, tmp_path):
    release = serve(server)
    blob = subprocess.check_output(["git", "hash-object", server.folder / "set.tsv"], text=True).strip()
    release = replace(release, download=replace(release.download, sha256=None, git_blob=blob))
    (tmp_path / "cache/downloads").mkdir(parents=True)
    (tmp_path / "cache/downloads/set.tsv").write_bytes(b"ro")
    obtain(release, tmp_path / "file", tmp_path / "cache")
    assert (tmp_path / "file").read_bytes() == b"rows\n"
    (server.folder / "set.tsv").write_bytes(b"other rows\n")
    with pytest.raises(InputError, match=f"git blob id is .* is {blob}"):
        obtain(release, tmp_path / "other", tmp_path / "empty")
    assert not (tmp_path / "empty/downloads/set.tsv").exists()
    assert all(release.download.sha256 or release.download.git_blob for release in RELEASES.values())


def test_a_mirrors_password_and_token_are_sent_and_never_shown(server, tmp_path, caplog, monkeypatch):
    logins, send = [], requests.Session.send

    def noting_the_login(session, request, **options):
        logins.append(request.headers["Authorization"])
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", noting_the_login)
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])
    release, mirror = serve(server), server.url.replace("//", "//me:hunter2%40@") + "/?token=hunter3"
    origin = obtain(release, tmp_path / "file", tmp_path / "cache", mirror)
    assert origin["url"] == f"{server.url}/set.tsv"
    assert server.requests == ["/set.tsv?token=hunter3"]
    assert logins == ["Basic " + base64.b64encode(b"me:hunter2@").decode()]

    (server.folder / "set.tsv").unlink()
    for address, cause in [(mirror, "404 Not Found"), (mirror.replace("%40", "/"), "Write those as %2F")]:
        with pytest.raises(InputError, match=cause) as raised:
            obtain(release, tmp_path / "file", tmp_path / "empty", address)
        assert "hunter" not in "".join(traceback.format_exception(raised.value))
    assert server.url in caplog.text
    assert "hunter" not in caplog.text


def test_a_full_disk_is_named_and_no_other_source_is_tried(server, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "Kein Platz")

    monkeypatch.setattr(shutil, "copyfile", fail)
    release = serve(server)
    release = replace(release, download=replace(release.download, second_url=f"{server.url}/second"))
    with pytest.raises(InputError, match=r"set\.tsv: the disk is full[^\n]*$"):
        obtain(release, tmp_path / "file", tmp_path / "cache")


def test_the_advice_after_a_failure_works(server, tmp_path):
    release = serve(server)
    copy = (server.folder / "set.tsv").rename(tmp_path / "copy")
    with pytest.raises(InputError) as raised:
        obtain(release, tmp_path / "file", tmp_path / "cache")
    assert "is there" not in str(raised.value)
    assert "unpacked" not in str(raised.value)
    assert "unpacked" in advice(replace(release, member="set/val.jsonl"), tmp_path / "cache")
    (place := Path(re.search(r"save it as (.*?)\. To use", str(raised.value))[1])).write_bytes(b"ro")
    with pytest.raises(InputError, match="is there, but its checksum is not"):
        obtain(release, tmp_path / "file", tmp_path / "cache")
    shutil.copy(copy, place)
    obtain(release, tmp_path / "file", tmp_path / "cache")
    assert (tmp_path / "file").read_bytes() == b"rows\n"


def test_an_archive_cannot_write_outside_its_folder(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in ("set/train.jsonl", "../../escaped", str(tmp_path / "absolute")):
            archive.writestr(name, name)
    release = serve(server, (tmp_path / "set.zip").read_bytes(), "set.zip", "set/train.jsonl")
    obtain(release, tmp_path / "file", tmp_path / "cache")
    assert (tmp_path / "file").read_text() == "set/train.jsonl"
    assert [path for path in tmp_path.rglob("*") if path.name in ("escaped", "absolute")] == []
    with pytest.raises(InputError, match=r"does not hold set/val\.jsonl"):
        obtain(replace(release, member="set/val.jsonl"), tmp_path / "file", tmp_path / "cache")


def test_the_official_wic_archive(server, tmp_path, real_data):
    shutil.copy(real_data / "formats/WiC.zip", server.folder)
    for split, rows in [("train", 5428), ("validation", 638)]:
        obtain(RELEASES[task_file("wic", split)], tmp_path / split, tmp_path / "cache", mirror=server.url)
        assert len(list(load_task("wic").read(tmp_path / split))) == rows
    assert server.requests == ["/WiC.zip"]


def test_checksums_of_single_files_are_those_of_the_real_ones(real_data):
    present = [r for r in RELEASES.values() if r.member is None and (real_data / r.path).exists()]
    assert present
    assert {r.path: sha256(real_data / r.path) for r in present} == {r.path: r.download.sha256 for r in present}


def test_every_file_that_is_read_has_a_source():
    read = {name for split in SPLITS.values() for name in split.files}
    read |= {task_file(task, split) for task in TASKS for split in ("train", "validation")}
    assert read == set(RELEASES)


def as_on_the_hub(name, row):
    """A release's row in the layout of the hub's copy, and that copy's label names."""
    truth = ["False", "True"]
    if name in ("mnli", "snli"):
        names = list(LABELS)
        fields = {"premise": row["sentence1"], "hypothesis": row["sentence2"]}
        if name == "mnli":
            fields |= {"pairID": row["pairID"], "genre": row["genre"], "premise_parse": row["sentence1_parse"]}
        return [{**fields, "label": -1 if row["gold_label"] == "-" else names.index(row["gold_label"])}], names
    if name == "anli":
        fields = {"uid": row["uid"], "premise": row["context"], "hypothesis": row["hypothesis"]}
        return [{**fields, "label": "enc".index(row["label"])}], list(LABELS)
    if name in ("cb", "rte"):
        names = ["entailment", "contradiction", "neutral"] if name == "cb" else ["entailment", "not_entailment"]
        return [{**row, "label": names.index(row["label"])}], names
    if name == "multirc":
        return [
            {
                "paragraph": row["passage"]["text"],
                "question": question["question"],
                "answer": answer["text"],
                "idx": {"paragraph": row["idx"], "question": question["idx"], "answer": answer["idx"]},
                "label": answer["label"],
            }
            for question in row["passage"]["questions"]
            for answer in question["answers"]
        ], truth
    if name == "record":
        entities = row["passage"]["entities"]
        return [
            {
                "passage": row["passage"]["text"],
                "query": query["query"],
                "entity_spans": {"start": [e["start"] for e in entities], "end": [e["end"] + 1 for e in entities]},
                "answers": [answer["text"] for answer in query["answers"]],
                "idx": {"passage": row["idx"], "query": query["idx"]},
            }
            for query in row["qas"]
        ], None
    flat = {key: value for key, value in row.items() if key != "target"} | row.get("target", {})
    return [{**flat, "label": int(row["label"])}], ["choice1", "choice2"] if name == "copa" else truth


HUB_SETS = {
    "mnli": ("multinli_1.0/multinli_1.0_dev_matched.jsonl", mnli_with_parses),
    "snli": ("snli_1.0/snli_1.0_train.jsonl", snli),
    "anli": ("anli_v1.0/R1/dev.jsonl", anli),
    **{task: (task_file(task, "validation"), load_task(task).read) for task in TASKS},
}


@pytest.mark.parametrize("name", HUB_SETS)
def test_the_hub_is_the_second_source_and_gives_the_same_examples(name, server, corpus, tmp_path):
    path, read = HUB_SETS[name]
    converted = [as_on_the_hub(name, row) for row in read_examples(corpus / path)]
    table = Dataset.from_list([row for rows, _ in converted for row in rows])
    if names := converted[0][1]:
        table = table.cast_column("label", ClassLabel(names=names))
    table.to_parquet(tmp_path / "hub/train.parquet")
    gone = Download("gone.zip", f"{server.url}/gone.zip", None)
    release = Release(path, 0, gone, path, HubCopy(str(tmp_path / "hub"), None, "train"))

    origin = obtain(release, tmp_path / "file", tmp_path / "cache")
    assert origin["hub"] == str(tmp_path / "hub")
    found, expected = list(read(tmp_path / "file")), list(read(corpus / path))
    if name == "snli":  # the hub's copy has no ids
        found, expected = ([{**example, "id": ""} for example in side] for side in (found, expected))
    assert found == expected


def test_both_sources_are_named_when_both_fail(server, tmp_path):
    (tmp_path / "hub").mkdir()
    gone = Download("gone.zip", f"{server.url}/gone.zip", None)
    release = Release("snli_1.0/x.jsonl", 0, gone, hub=HubCopy(str(tmp_path / "hub"), None, "train"))
    with pytest.raises(InputError, match=r"(?s)gone\.zip.*Nor from .*hub"):
        obtain(release, tmp_path / "file", tmp_path / "cache")
