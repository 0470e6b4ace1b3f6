"""The whole loop, through a real Label Studio on loopback and a real Chromium. Whatever is typed here is test data."""

import os
import re
import secrets
import socket
import subprocess
import time
from itertools import product
from types import SimpleNamespace

import pytest
import requests
import yaml
from playwright.sync_api import expect

from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.storage import read_examples, read_table
from running import ROOT

USER = "tester@example.org"
MARKUP = '<b>Ann</b> & <img src=x onerror="document.title=1"> $premise'
PLACES = ("Lisbon", "Oslo", "Cairo", "Lima", "Quito", "Dakar", "Hanoi", "Perth")
CORPUS = [
    f"The {who} moved to {place} after the war. The {who} later opened a small school in {place}."
    for who, place in product(("painter", "teacher", "engineer", "poet"), PLACES)
]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder, password, token = tmp_path_factory.mktemp("studio"), secrets.token_hex(8), secrets.token_hex(20)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"USERNAME": USER, "PASSWORD": password, "USER_TOKEN": token, "BASE_DATA_DIR": str(folder)}
    settings |= {"LATEST_VERSION_CHECK": "false", "COLLECT_ANALYTICS": "false"}
    environment = {f"LABEL_STUDIO_{key}": value for key, value in settings.items()}
    environment |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "PATH": os.environ["PATH"], "HOME": str(folder)}
    line = [ROOT / ".venv/label-studio/bin/label-studio", "start", "--no-browser", "--enable-legacy-api-token"]
    line += ["--internal-host", "127.0.0.1", "--port", str(port), "--data-dir", folder]
    url = f"http://127.0.0.1:{port}"

    def api(method, path, **options):
        answer = requests.request(method, f"{url}/api/{path}", headers={"Authorization": f"Token {token}"}, **options)
        assert answer.ok, answer.text
        return answer

    with (folder / "log").open("w") as log, subprocess.Popen(line, env=environment, stdout=log, stderr=log) as server:
        try:
            while True:
                assert server.poll() is None, (folder / "log").read_text()
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(1)
            yield SimpleNamespace(url=url, password=password, api=api)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def project(tmp_path_factory, bare_python, with_conda, studio):
    """The folder of a run, and by protocol a Label Studio project that holds its pilot."""
    folder = tmp_path_factory.mktemp("loop")
    (folder / "corpus.txt").write_text("\n".join(CORPUS))

    def run(*targets, **more):
        config = {"results_dir": "out", "corpus": "none", "collection": {"corpus": "corpus.txt", "pilot": 6}, **more}
        (folder / "user.yaml").write_text(yaml.safe_dump(config))
        line = [bare_python, "-m", "snakemake", *targets, "-s", ROOT / "Snakefile", "--configfile", "user.yaml"]
        subprocess.run([*line, "--cores", "2", *with_conda], cwd=folder, check=True)

    run("prompts")
    ids = {}
    for name in PROTOCOLS:
        files = folder / "out/prompts" / name
        setup = {"label_config": "config.xml", "expert_instruction": "instructions.html"}
        body = {"title": name, **{key: (files / file).read_text() for key, file in setup.items()}}
        ids[name] = studio.api("POST", "projects", json=body).json()["id"]
        with (files / "pilot.json").open("rb") as tasks:
            assert studio.api("POST", f"projects/{ids[name]}/import", files={"file": tasks}).json()["task_count"] == 6
    return SimpleNamespace(folder=folder, run=run, ids=ids, prompts=read_table(folder / "out/prompts/prompts.tsv"))


@pytest.fixture(scope="module")
def page(browser, studio):
    page = browser.new_page(viewport={"width": 1100, "height": 760})
    page.route(lambda url: not url.startswith(studio.url), lambda route: route.abort())
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.goto(f"{studio.url}/user/login")
    page.fill("input[name=email]", USER)
    page.fill("input[name=password]", studio.password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(lambda url: "login" not in url)
    return page


def begin(page, studio, number):
    page.goto(f"{studio.url}/projects/{number}/data?labeling=1")


def shown(page, text):
    expect(page.locator(".lsf-main-content").get_by_text(text, exact=True).first).to_be_visible()


def pilot(project, name):
    return project.prompts[(project.prompts["protocol"] == name) & (project.prompts["batch"] == "pilot")]


def box(page, label):
    return page.locator(f"textarea[name={label}]")


def press(page, button):
    with page.expect_response(re.compile(r"/annotations")) as saved:
        page.get_by_role("button", name=re.compile(button, re.IGNORECASE)).first.click()
    assert saved.value.ok


@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_interface_shows_its_prompt_and_starts_its_boxes_as_it_should(page, studio, project, name):
    first = pilot(project, name).fillna("").iloc[0]
    begin(page, studio, project.ids[name])
    for field in PROTOCOLS[name].shown:
        shown(page, first[field])
    for label in PROTOCOLS[name].boxes:
        expect(box(page, label)).to_have_value(first["seed"])
    page.screenshot(path=project.folder / f"{name}.png")


def test_markup_in_a_corpus_is_shown_as_text(page, studio, project):
    config = (project.folder / "out/prompts/edit_premise/config.xml").read_text()
    number = studio.api("POST", "projects", json={"title": "markup", "label_config": config}).json()["id"]
    studio.api("POST", f"projects/{number}/import", json=[{"data": {"premise": MARKUP, "seed": MARKUP}}])
    begin(page, studio, number)
    shown(page, MARKUP)
    expect(box(page, "neutral")).to_have_value(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_what_is_typed_reaches_a_pmi_table(page, studio, project):
    for name in ("edit_other", "contrast"):
        begin(page, studio, project.ids[name])
        for number, prompt in enumerate(pilot(project, name).head(5).itertuples()):
            shown(page, prompt.premise)
            if number == 4:
                press(page, "skip")
                continue
            for label in PROTOCOLS[name].boxes:
                if name == "edit_other":  # the last prompt's text must not linger
                    expect(box(page, label)).to_have_value(prompt.seed)
                if (label, number) != ("neutral", 0):
                    box(page, label).fill(f"Test data {number}{' never' * (label == 'contradiction')}.")
            press(page, "submit")
        export = studio.api("GET", f"projects/{project.ids[name]}/export", params={"exportType": "JSON"})
        (project.folder / f"{name}.json").write_bytes(export.content)

    datasets = {f"my_{name}": {"train": f"{name}.json"} for name in ("edit_other", "contrast")}
    project.run("word_label_pmi", "annotation", datasets=datasets)
    results = project.folder / "out"
    top = read_table(results / "tables/word_label_pmi.tsv").groupby("dataset").first()
    assert top[["word", "label"]].to_numpy().tolist() == [["never", "contradiction"]] * 2
    costs = read_table(results / "tables/annotation_cost.tsv").set_index("protocol")
    counts = costs[["prompts", "skipped", "unedited_seeds", "empty_boxes", "examples"]]
    assert counts.T.to_dict("list") == {"edit_other": [5, 1, 1, 0, 11], "contrast": [5, 1, 0, 0, 8]}
    assert (costs["examples_per_minute"] > 0).all()
    typed = {
        (one["premise"], one["hypothesis"])
        for path in results.glob("data/own/my_contrast.*.jsonl")
        for one in read_examples(path)
    }
    assert (pilot(project, "contrast")["premise"].iloc[2], "Test data 2 never.") in typed
