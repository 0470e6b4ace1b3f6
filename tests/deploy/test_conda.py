"""The demo in conda environments, started from a Python without the scientific packages."""

import json
import subprocess

import pandas as pd

from running import ROOT
from test_workflow import assert_holds_every_result


def test_the_demo_runs_under_conda_with_the_pattern_conjugator(bare_python, with_conda, tmp_path):
    for package in ("numpy", "pandas", "torch", "nltk", "nlilab"):
        assert subprocess.run([bare_python, "-c", f"import {package}"], capture_output=True).returncode
    config = ["--config", "neuron_study={conjugator: pattern}"]
    line = [bare_python, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "all", "--resources", "gpu=1"]
    subprocess.run([*line, *config, *with_conda], cwd=tmp_path, check=True)

    results = tmp_path / "results/demo"
    assert_holds_every_result(results)
    assert json.loads((results / "pairs/negation.all.json").read_text())["conjugator"] == "pattern"
    assert pd.read_csv(results / "pairs/negation.tsv", sep="\t")["edited_premise"].str.contains("did not").any()


def test_a_users_workbook_is_read_under_conda(bare_python, with_conda, tmp_path):
    rows = [(f"Premise {n}.", f"It is {label}.", label) for n in range(30) for label in ("entailment", "neutral")]
    pd.DataFrame(rows, columns=["Premise", "Hypothesis", "Label"]).to_excel(tmp_path / "mine.xlsx", index=False)
    config = ["--config", "corpus=none", "datasets={mine: {train: mine.xlsx}}"]
    line = [bare_python, "-m", "snakemake", "text_statistics", "-s", ROOT / "Snakefile", "--cores", "2"]
    subprocess.run([*line, *config, *with_conda], cwd=tmp_path, check=True)
    assert set(pd.read_csv(tmp_path / "results/demo/tables/text_statistics.tsv", sep="\t")["dataset"]) == {"mine"}


def test_the_manuals_three_plugins_run_under_conda(bare_python, python_for_plugins, with_conda, tmp_path):
    manual = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    plugins = {"label_counts.py": "A table or a figure", "idioms.py": "A test set", "overlap.py": "A back end"}
    for file, heading in plugins.items():
        code = manual.split(f"## {heading}")[1].split("```python\n")[1].split("```")[0]
        (tmp_path / file).write_text(code)
    with (tmp_path / "label_counts.py").open("a") as result:
        result.write("import seaborn\n")  # which only the environment of results has
    claims = [(number, "broke") for number in range(20)] + [(number, "melted") for number in range(10)]
    items = [
        {"context": f"Ice {number} broke", "claim": f"Ice {verb}", "follows": verb == "broke", "idiom": number}
        for number, verb in claims
    ]
    (tmp_path / "idioms.jsonl").write_text("\n".join(json.dumps(item | {"use": "literal"}) for item in items))
    config = {"plugins": list(plugins), "evaluation": {"models": ["overlap"], "sets": ["idioms"]}}
    (tmp_path / "mine.json").write_text(json.dumps(config))

    line = ["-m", "snakemake", "label_counts", "challenge_accuracy", "-s", ROOT / "Snakefile"]
    line += ["--cores", "2", "--configfile", "mine.json", *with_conda]
    refused = subprocess.run([bare_python, *line], cwd=tmp_path, capture_output=True, text=True)
    assert "label_counts.py can't be loaded: No module named 'pandas'. The Python that runs Snakemake" in refused.stderr

    subprocess.run([python_for_plugins, *line], cwd=tmp_path, check=True)
    tables = tmp_path / "results/demo/tables"
    assert set(pd.read_csv(tables / "challenge_accuracy.tsv", sep="\t")["value"]) == {100}
    assert "neutral" in set(pd.read_csv(tables / "label_counts.tsv", sep="\t")["label"])
