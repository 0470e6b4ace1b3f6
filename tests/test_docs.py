"""The manual's examples do what it says, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from openpyxl import load_workbook
from transformers import ElectraConfig, ElectraModel

import architectures
import planted
import tiny
import tunings
from crowds import crowd
from nlilab.cli.app import app
from nlilab.cli.workflow_commands import snakemake_arguments
from nlilab.data.releases.readers import protocol
from nlilab.models.prompts import Prompt, prompt_of
from nlilab.wiring.needs import NEEDS
from planning import in_this_process
from running import ROOT, check_out, jobs, jobs_by_table, snakemake, succeed

EXPECTED = {
    "auditing.md": [{"audit_dataset", "train_mapped", "write_report"}],
    "cleaning.md": [{"filter_dataset", "train_nli", "evaluate_model", "write_report"}],
    "collecting.md": [
        {"split_corpus", "embed_sentences", "draw_prompts"},
        {"tables/annotation_cost", "tables/text_statistics"},
    ],
    "evaluating.md": [{"evaluate_model", "read_test_set", "read_own_test_set", "write_report"}],
    "own-data.md": [{"read_own_dataset", "tables/word_label_z"}],
    "own-model.md": [{"adopt_checkpoint", "screen_neurons"}, {"score_checkpoint", "train_transfer"}],
    "training.md": [{"answer_for_rehearsal", "train_model", "score_before", "score_after", "publish_models"}],
    "own-phenomenon.md": [{"edit_premises", "parse_premises", "read_own_pairs", "given_pairs"}],
}


@pytest.mark.parametrize("page", EXPECTED)
def test_a_pages_examples_plan_what_it_says(page, tmp_path):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n([^`]*)```\s*```sh\nnlilab run ([^\n#]*?)(?: --sdm conda)?\n", text, re.DOTALL)
    (tmp_path / "config").mkdir()
    for (config, command), rules in zip(examples, EXPECTED[page], strict=True):
        (tmp_path / "config/config.yaml").write_text("preset: laptop\n" + config)
        for name in re.findall(r"[\w.]+\.(?:csv|xlsx|jsonl?|txt|py)\b", config):
            (tmp_path / name).touch()
        status, output = in_this_process(tmp_path, snakemake_arguments([*shlex.split(command), "--dry-run"]))
        assert status == 0, output
        planned = jobs_by_table(output)
        assert rules <= set(planned)
        assert "train_nli" in rules or "train_nli" not in planned


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def example_under(heading):
    section = (ROOT / "docs/extending.md").read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    return section.split("```python\n")[1].split("```")[0]


def built_in_result():
    return example_under("A table or a figure").removesuffix("nlilab.register(ANALYSIS)\n")


def run_commands(page):
    for line in blocks(page, "sh"):
        if (arguments := shlex.split(line)[1:])[0] != "run":
            app(arguments, standalone_mode=False)


@pytest.mark.full
def test_the_examples_of_explain_run_as_they_stand(corpus, tmp_path, monkeypatch):
    """A small model lies in a folder that has the name of the page's hub model."""
    planted.save(tmp_path / "cross-encoder/nli-MiniLM2-L6-H768", [3])
    pd.DataFrame(protocol(corpus / "new-protocols/base/train.tsv")).to_csv(tmp_path / "train.csv", index=False)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("api.md", "python")), {})
    assert (tmp_path / "effects.svg").is_file()
    run_commands("api.md")
    assert (tmp_path / "explained/report.html").is_file()


@pytest.mark.full
def test_the_examples_of_audit_apply_and_filter_run_as_they_stand(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    architectures.save(architectures.build("deberta-v2"), tmp_path / "cross-encoder/nli-deberta-v3-small")
    crowd(600).to_csv("train.csv", index=False)
    crowd(90, seed=1).to_csv("dev.csv", index=False)
    crowd(300, seed=2).to_csv("generated.csv", index=False)
    exec("\n".join(blocks("auditing.md", "python") + blocks("cleaning.md", "python")), {})
    assert "never" in capsys.readouterr().out
    run_commands("auditing.md")
    book = load_workbook(sheet := "audit/review/review.xlsx")
    book["Review"].cell(2, [cell.value for cell in book["Review"][1]].index("decision") + 1, "drop the row")
    book.save(sheet)
    run_commands("cleaning.md")
    assert len(pd.read_csv("corrected/changes.tsv", sep="\t")) == 1
    with_reports = [path.parent.name for path in sorted(tmp_path.glob("*/report.html"))]
    assert with_reports == ["audit", "compared", "deduped", "filtered", "judged"]


def test_the_example_of_train_runs_as_it_stands(tmp_path, monkeypatch, capsys):
    tunings.classifier(tmp_path / "cross-encoder/nli-MiniLM2-L6-H768")
    for start, name in enumerate(("mine", "old", "held")):
        tunings.rows(20, 20 * start).to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    exec(blocks("training.md", "python")[0], {})
    assert "mine/model" in capsys.readouterr().out


def test_the_examples_of_evaluate_run_as_they_stand(corpus, tmp_path, monkeypatch, capsys):
    architectures.save(architectures.build("deberta-v2"), tmp_path / "cross-encoder/nli-deberta-v3-small")
    architectures.save(architectures.language_model("t5"), tmp_path / "google/flan-t5-small")
    table = pd.DataFrame(protocol(corpus / "new-protocols/base/val.tsv")).head(30)
    table.assign(topic=["cats", "dogs"] * 15).to_csv(tmp_path / "mine.csv", index=False)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("evaluating.md", "python")), {})
    assert "dogs" in capsys.readouterr().out
    assert prompt_of(yaml.safe_load(blocks("language-models.md", "yaml")[0])) == Prompt(examples=[])


@pytest.mark.full
def test_a_table_and_a_family_are_one_file_each_and_make_nothing_out_of_date(run, tmp_path):
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    table = built_in_result()
    family = example_under("A model family")
    (check_out(tmp_path) / "src/nlilab/auditing/results/label_counts.py").write_text(table)
    (tmp_path / "src/nlilab/models/families/electra.py").write_text(family)
    output = succeed(tmp_path, run.config)
    assert jobs(output) == {"compute_table": 1, "render_table": 1, "write_report": 1, "all": 1}
    examples = pd.read_json(tmp_path / "out/data/base.train.jsonl", lines=True)
    label, count = next(iter(examples["label"].value_counts().items()))
    assert f"| {label} | {count} |" in (tmp_path / "out/tables/label_counts.md").read_text()
    assert "by always giving its commonest label" in (tmp_path / "out/report.html").read_text()

    examples.to_csv(tmp_path / "mine.csv")
    code = "import nlilab; print(*nlilab.audit('../mine.csv').findings, sep='\\n')"
    finding = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "src", text=True)
    assert f"The commonest label of mine.csv is {label}, with {count} examples. (Caveat: identical.)\n" in finding

    _, tokenizer = tiny.bert()
    for part in (tokenizer, ElectraModel(ElectraConfig(vocab_size=len(tokenizer), **tiny.SIZES))):
        part.save_pretrained(tmp_path / "electra")
    study = {**run.config["data_study"], "encoders": ["roberta", "electra"]}
    output = succeed(tmp_path, {**run.config, "data_study": study}, "out/nli/electra/base/seed1/run.json")
    assert jobs(output) == {"fetch_encoder": 1, "train_nli": 1}


def test_a_declaration_that_cannot_be_read_says_what_it_must_be(tmp_path):
    table = built_in_result()
    file = check_out(tmp_path) / "src/nlilab/auditing/results/mine.py"
    for old, new, message in [
        ('"Label counts"', "TITLE", "written out"),
        ('"training_sets"', '"training"', "training_sets"),
    ]:
        file.write_text(table.replace(old, new))
        status, output = snakemake(tmp_path, {}, "--dry-run")
        assert (status, message in output, "Traceback" in output) == (1, True, False)


def test_every_need_is_described():
    assert [need for need in NEEDS if f"`{need}`" not in (ROOT / "docs/extending.md").read_text(encoding="utf-8")] == []


def test_every_link_between_the_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    for page in (ROOT / "README.md", ROOT / "config/README.md", *ROOT.glob("docs/*.md")):
        for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / link if link else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, link, anchor)
