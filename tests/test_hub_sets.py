"""Data sets from the hub, and what is said when a download fails."""

import errno
import logging
import socket
from http.server import ThreadingHTTPServer
from threading import Thread

import datasets
import pytest
from huggingface_hub import HfFileSystem, constants, hf_api

from hubs import SET, Handler
from nlilab.data.tables import hub_sets as sets
from nlilab.errors import InputError
from nlilab.models.hub_models import Repository
from running import snakemake

FIRST, SECOND = "a" * 40, "b" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The libraries read their settings once, so each is set where they keep it."""

    def point_at(address):
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        HfFileSystem.clear_instance_cache()

    def go_offline(offline=True):
        for settings in (constants, datasets.config):
            monkeypatch.setattr(settings, "HF_HUB_OFFLINE", offline)

    def only_loopback(host, *arguments, look_up=socket.getaddrinfo, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commit, server.default, server.refusal = FIRST, None, None
        server.point_at, server.go_offline = point_at, go_offline
        point_at(f"http://127.0.0.1:{server.server_port}")
        go_offline(False)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def loaded(words, revision=None):
    """Where its rows say that they came from, after a check that the record says the same."""
    table, origin = sets.load(SET + words, "train", revision)
    subset, split, commit = table[0]["premise"].split()
    assert (origin["subset"] or subset, origin["split"], origin["revision"]) == (subset, split, commit * 40)
    return table[0]["premise"]


def test_one_word_after_the_name_is_a_subset_or_a_split(hub):
    assert loaded(":mnli") == "mnli train a"
    assert loaded(":mnli:validation_matched") == "mnli validation_matched a"
    with pytest.raises(InputError, match=r"Please pick one among .*'mnli', 'rte'.* Write lab/glue:SPLIT or"):
        loaded(":test")
    with pytest.raises(InputError, match=r"Should be one of \['train', 'validation_matched'\]"):
        loaded(":mnli:test")
    hub.commit, hub.default = SECOND, "rte"
    assert [loaded(":test"), loaded(":mnli")] == ["rte test b", "mnli train b"]


def test_a_cached_set_is_there_offline_and_under_a_rate_limit(hub):
    hub.default = "rte"
    assert loaded(":test") == "rte test a"
    hub.refusal = 429, {}
    assert loaded(":test") == "rte test a"
    hub.go_offline()
    assert [loaded(":test"), loaded(":rte", FIRST), loaded("")] == [*("rte test a", "rte train a", "rte train a")]
    with pytest.raises(InputError, match=r"HF_HUB_OFFLINE is set.* of the subset 'mnli' could not be had"):
        loaded(":mnli")


def test_another_commit_or_subset_in_the_cache_is_not_taken_for_the_one_that_is_meant(hub):
    hub.default = "rte"
    loaded(":mnli")
    hub.go_offline()
    with pytest.raises(InputError, match=f"the cached copy is of the commit {FIRST}"):
        loaded(":mnli", SECOND)
    with pytest.raises(InputError, match="the cache has its subset 'mnli', which may not be the one"):
        loaded(":train")


GATED = {"X-Error-Code": "GatedRepo", "X-Error-Message": "Access to it is restricted. Please log in."}
FETCHES = {"set": lambda: loaded(":mnli"), "model": lambda: Repository("lab/tiny", None)}


@pytest.mark.parametrize("kind", FETCHES)
@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((401, GATED), "it is gated. Ask for access .* log in with `hf auth login`.* Please log in"),
        ((403, GATED), "it is gated"),
        ((401, {"X-Error-Code": "RepoNotFound"}), "the hub has nothing of that name. If it is private, log in"),
        ((401, {"X-Error-Message": "Invalid credentials in Authorization header"}), "rejects the one .* log in"),
        ((403, {}), "403 Forbidden: the server refuses access"),
        ((404, {}), "404 Not Found"),
        ((404, {"X-Error-Code": "RevisionNotFound"}), "no such revision"),
        ((429, {}), "429 Too Many Requests: the server's rate limit was reached"),
        ((503, {}), "503 Service Unavailable: the server has a fault"),
    ],
)
def test_a_refusal_is_named_without_the_hubs_password(kind, refusal, cause, hub, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    hub.point_at(f"http://me:hunter2@127.0.0.1:{hub.server_port}")
    hub.refusal = refusal
    with pytest.raises(InputError, match=cause) as raised:
        FETCHES[kind]()
    assert "connection" not in str(raised.value)
    assert "hunter2" not in f"{raised.value}{caplog.text}"


@pytest.mark.parametrize("kind", FETCHES)
def test_a_hub_that_is_away_or_silent_is_named(kind, hub, monkeypatch):
    monkeypatch.setitem(sets.dataset_info.keywords, "timeout", min(sets.dataset_info.keywords["timeout"], 0.02))
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.02)
    monkeypatch.setattr("huggingface_hub.file_download._ETAG_RETRY_TIMEOUT", 0.02, raising=False)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        hub.point_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(InputError, match="the server could not be reached"):
            FETCHES[kind]()
        silent.listen()
        with pytest.raises(InputError, match="the server did not answer in time"):
            FETCHES[kind]()
    hub.go_offline()
    with pytest.raises(InputError, match="it is not in the cache, and HF_HUB_OFFLINE is set"):
        FETCHES[kind]()


def test_a_full_disk_is_named(hub, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "Kein Platz")

    monkeypatch.setattr("datasets.arrow_writer.ArrowWriter.finalize", fail)
    with pytest.raises(InputError, match="the disk is full"):
        loaded(":mnli")


@pytest.mark.full
def test_a_mirrors_password_is_in_nothing_that_the_workflow_prints_or_writes(server, tmp_path):
    mirror = server.url.replace("//", "//me:hunter2@") + "?token=hunter2"
    target = "out/releases/new-protocols/base/val.tsv"
    status, output = snakemake(tmp_path, {"preset": "laptop"}, target, "--config", f"mirror={mirror}")
    assert status != 0
    assert f"from {server.url}/base_val.tsv: 404 Not Found" in output
    assert "hunter2" not in output
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert {path.parent.name for path in files if b"hunter2" in path.read_bytes()} <= {"private"}
