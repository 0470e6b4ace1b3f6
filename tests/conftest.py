import gc
import os
import shutil
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import settings

from nlilab.data.releases.demo.stand_in_files import generate
from running import succeed

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Once torch and transformers are imported, each full collection of garbage takes most of a second.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to the same worker.

    Groups start in the order of their size. So the one long test of drawn configs joins a large group, or it would run
    last and alone.
    """
    for item in items:
        group = "run" if "run" in item.fixturenames else item.path.stem.replace("drawn_configs", "config")
        item.add_marker(pytest.mark.xdist_group(group))
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.full)


@pytest.fixture(scope="session", autouse=True)
def temporary_folder(tmp_path_factory):
    """A training with no `out` leaves its model in the temporary folder, so that is one that pytest cleans up."""
    tempfile.tempdir = str(tmp_path_factory.mktemp("t"))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("NLILAB_DATA"):
        pytest.skip("needs the real releases: set NLILAB_DATA to a data_dir")
    return Path(os.environ["NLILAB_DATA"]).resolve()


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """By family: the folder of a small random encoder."""
    import tiny

    return {family: tiny.save(family, tmp_path_factory.mktemp(family)) for family in tiny.FAMILIES}


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The demo corpus. Copy it before changing it."""
    root = tmp_path_factory.mktemp("corpus")
    generate(root)
    return root


@pytest.fixture(scope="session")
def run(tmp_path_factory, encoders):
    """One whole run of the workflow, on the demo corpus and small random encoders. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("a run")
    for family in ("bert", "roberta"):
        shutil.copytree(encoders[family], folder / family)
    fast = {"learning_rate": 3e-3, "epochs": 3, "precision": "fp32", "max_train_rows": 900}
    config = {
        "data_study": {
            "datasets": ["none", "base", "contrast"],
            "skip_transfer": ["none", "contrast"],
            "encoders": ["roberta"],
            "seeds": [1, 2],
            "training": fast,
            "training_by_task": {
                # With fewer steps, a random encoder often fails to learn the artifact.
                "nli": {"batch_size": 12, "max_train_rows": 900},
                "hypothesis_only": {"batch_size": 12},
                "rte": {"max_validation_rows": 50, "selection": "best", "validate_every": 7},
            },
        },
        "neuron_study": {"encoder": "bert", "max_pairs": 30, "training": {**fast, "batch_size": 24, "max_length": 40}},
    }
    output = succeed(folder, config)

    def table(path):
        return pd.read_csv(folder / f"out/{path}.tsv", sep="\t")

    return SimpleNamespace(folder=folder, results=folder / "out", config=config, output=output, table=table)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def server(tmp_path):
    """A web server on loopback. It serves `folder`, logs `requests`, and fails the next `failures` of them."""
    folder = tmp_path / "served"
    folder.mkdir()
    state = SimpleNamespace(folder=folder, requests=[], failures=0)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if state.failures:
                state.failures -= 1
                self.send_error(503)
            else:
                super().do_GET()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as running:
        state.url = f"http://127.0.0.1:{running.server_port}"
        Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield state
        running.shutdown()
