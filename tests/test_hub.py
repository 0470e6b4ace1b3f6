"""Fetching models, from a hub on loopback that serves files by name and lists none."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from transformers import AutoModel

COMMIT = "a" * 40
RESOLVE = """
import sys
from nlilab.errors import InputError
from nlilab.models import snapshots
try:
    folder = snapshots.folder_of(snapshots.resolve("lab/tiny"))
except InputError as error:
    sys.exit(str(error))
print(folder)
"""


@pytest.fixture
def hub(tmp_path, encoders):
    state = SimpleNamespace(model=shutil.copytree(encoders["bert"], tmp_path / "served"), downloads=[], broken=None)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = state.model / self.path.split("/", 5)[-1]
            known = self.path.startswith("/lab/tiny/resolve/") and file.is_file()
            content = file.read_bytes() if known else b""
            self.send_response(400 if file.name == state.broken else 200 if known else 404)
            for name, value in {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            state.downloads += [self.path.rsplit("/", 1)[-1]] * ("/resolve/" in self.path)
            self.wfile.write(self.do_HEAD())

        def log_message(self, *args):
            pass

    def resolve(**variables):
        """The model's folder, or the error."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_"))}
        environment |= {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", **variables}
        line = [sys.executable, "-c", RESOLVE]
        done = subprocess.run(line, env=environment, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        state.resolve, state.snapshot = resolve, f"hub/models--lab--tiny/snapshots/{COMMIT}"
        yield state
        server.shutdown()


def test_a_model_goes_to_the_standard_cache_once_and_is_then_there_offline(hub, tmp_path):
    assert "could not be downloaded" in hub.resolve(HF_HUB_OFFLINE="1")
    (hub.model / "pytorch_model.bin").write_bytes(b"a second copy of the weights")
    folder = str(tmp_path / ".cache/huggingface" / hub.snapshot)
    assert hub.resolve() == folder
    assert sorted(hub.downloads) == [
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    assert [hub.resolve(), hub.resolve(HF_HUB_OFFLINE="1")] == [folder] * 2
    assert len(hub.downloads) == 4

    (hub.model / "config_sentence_transformers.json").write_text("{}")
    assert hub.resolve() == folder
    assert hub.downloads[4:] == ["config_sentence_transformers.json"]


def test_hf_home_moves_the_cache_and_hf_hub_cache_reaches_the_folder_of_earlier_versions(hub, tmp_path):
    assert hub.resolve(HF_HOME=str(tmp_path / "chosen")) == str(tmp_path / "chosen" / hub.snapshot)
    old = shutil.copytree(tmp_path / "chosen", tmp_path / ".cache/nlilab", symlinks=True)
    assert "could not be downloaded" in hub.resolve(HF_HUB_OFFLINE="1")
    assert hub.resolve(HF_HUB_CACHE=str(old / "hub"), HF_HUB_OFFLINE="1") == str(old / hub.snapshot)


def test_every_shard_comes_even_after_a_download_that_broke_off(hub):
    model = AutoModel.from_pretrained(hub.model)
    (hub.model / "model.safetensors").unlink()
    model.save_pretrained(hub.model, max_shard_size="50KB")
    shards = sorted(set(json.loads((hub.model / "model.safetensors.index.json").read_text())["weight_map"].values()))
    hub.broken = shards[-1]
    assert f"its {shards[-1]} could not be downloaded" in hub.resolve()
    hub.broken = None
    assert AutoModel.from_pretrained(hub.resolve()).pooler.dense.weight.equal(model.pooler.dense.weight)


def test_a_tokenizer_file_that_fails_is_not_taken_to_be_absent(hub):
    hub.broken = "tokenizer_config.json"
    assert "its tokenizer_config.json could not be downloaded" in hub.resolve()


def test_a_model_with_code_of_its_own_is_refused_before_its_weights_come(hub):
    (hub.model / "config.json").write_text('{"model_type": "novel", "auto_map": {"AutoModel": "mine.Model"}}')
    assert "needs code of its own" in hub.resolve()
    assert hub.downloads == ["config.json"]
