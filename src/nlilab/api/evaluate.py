"""What do these models get right and wrong?"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nlilab.api.entries import entries, in_memory, open_set, prompt_options
from nlilab.api.predictors import open_predictor, open_prompt
from nlilab.api.result import Result, answered, possible
from nlilab.api.tables import Data, name_of, open_table, reading_for
from nlilab.corpora.challenges import TEST_SETS
from nlilab.corpora.evaluation_sets import edit_set
from nlilab.corpora.own.labels import USUAL
from nlilab.errors import InputError
from nlilab.models.prompts import Prompt
from nlilab.models.snapshots import resolve
from nlilab.pairs import bundled
from nlilab.reporting.page import About
from nlilab.scoring.boards import Scoring, check_by, listed
from nlilab.wiring.config import load_config
from nlilab.wiring.evaluation import PAIRS, ModelPlan, check_distinct, model_plan
from nlilab.wiring.schema import EvaluatedModel, EvaluatedSet


def evaluate(
    models: Any,
    sets: Any,
    by: str | Sequence[str] = (),
    *,
    tokenizer: Any = None,
    prompt: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    pairs: Data = None,
    max_examples: int | None = None,
    precision: str = "fp32",
    only: str | Sequence[str] | None = None,
    device: str = "auto",
    data_dir: str | os.PathLike[str] | None = None,
    download_missing: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
    mirror: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str | None] | None = None,
    classes: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    quoted: bool | None = None,
) -> Result:
    """Score NLI models on test sets, and compare them. Nothing is trained. docs/evaluating.md has examples.

    Args:
        models: One, a list, or a dict by display name. Each is a hub id, a folder, a loaded (model, tokenizer), a
            function from pairs to labels, or saved predictions. With options, it is a dict with the key "model".
        sets: One, a list, or a dict by name. Each is a registered name such as "hans", or a table in any form that
            `audit` takes. With options, it is a dict with the key "file".
        by: Columns by which to break the results down, beyond a registered set's own categories.
        tokenizer: Of a loaded model that is given without one.
        prompt: For each language model that has none of its own: a dict or a YAML file, with a `template`, `words`,
            `examples` and `chat`.
        pairs: For the switch rates, a table with a premise, an edited_premise and a hypothesis. By default, 200
            negated pairs that come with nlilab.
        max_examples: Score a fixed sample of each set that is larger.
        precision: "fp32", or "bf16", which is faster where the hardware has it, and can change a close prediction.
        only: The results to make. By default, all.
        device: "cpu", "mps", "cuda" or one GPU such as "cuda:1". By default, an accelerator if there is one.
        data_dir, download_missing, cache_dir, mirror: Where registered sets come from, as in the workflow's config.
        columns, labels, sheet, encoding, quoted: How to read your own sets, as for `audit`.
        classes: 2 declares that your own sets only tell entailment from all else. Then a model's neutral and
            contradiction count as one answer. 3 declares that their labels mean what they say.
    """
    chosen = possible(["scorings", "edit_scorings"], only)
    reading: dict[str, Any] = {"columns": columns, "labels": labels, "sheet": sheet, "encoding": encoding}
    reading |= {"quoted": quoted, "classes": classes}
    reading = {option: value for option, value in reading.items() if value is not None}
    if isinstance(models, list) and models and all(isinstance(one, str) and one in USUAL for one in models):
        models = [models]  # one model's labels
    models, sets = (
        list(entries(models, "model", EvaluatedModel.model_fields)),
        list(entries(sets, "file", EvaluatedSet.model_fields)),
    )
    if not (models and sets):
        raise InputError("evaluate needs at least one model and one set")
    objects, kinds, tables = [], list[Any](), [entry["file"] for entry in sets]
    for entry in models:
        kind, model = None, entry["model"]
        if not isinstance(model, str):
            kind, model, entry["model"] = in_memory(
                (model, tokenizer) if tokenizer and hasattr(model, "forward") else model
            )
        objects.append(model)
        kinds.append(kind)
    for entry in sets:
        entry["file"] = entry["file"] if isinstance(entry["file"], str) else "in memory"
        entry |= {} if entry["file"] in TEST_SETS else reading | entry
    if classes and all(entry["file"] in TEST_SETS for entry in sets):
        raise InputError("classes is an option of your own sets. A registered set has the classes of its authors")
    places = {"data_dir": data_dir, "cache_dir": cache_dir, "mirror": mirror}
    section = {
        "models": [*models, {"model": "default", "prompt": prompt_options(prompt)}],
        "sets": sets,
        "precision": precision,
    }
    section |= {"by": [by] if isinstance(by, str) else list(by or ()), "max_examples": max_examples}
    config = load_config(
        {"evaluation": section, "download_missing": download_missing}
        | {key: os.fspath(value) for key, value in places.items() if value}
    )
    *own, default = config.evaluation.models
    plans = list(map(model_plan, own, kinds))
    check_distinct((plan.name for plan in plans), "models")

    # All is read and fetched first, so that a mistake shows before any model has run.
    read = [open_set(entry, table, config) for entry, table in zip(config.evaluation.sets, tables, strict=True)]
    check_distinct((name for name, _, _ in read), "sets")
    check_by(config.evaluation.by, [test.examples for _, test, _ in read])
    opened, needs = (
        [one for _, _, some in read for one in some],
        {need for one in chosen.values() for need in one.needs},
    )
    work = {("scorings", name): (test, max_examples) for name, test, _ in read if "scorings" in needs}
    if "edit_scorings" in needs:
        name = bundled.NAME if pairs is None else name_of(pairs, "the given pairs")
        edits = bundled.bundled_pairs() if pairs is None else open_table(pairs, name, reading_for(*PAIRS), "pairs")
        work["edit_scorings", name] = edit_set(name, edits), None
        opened += [edits] * (pairs is not None)
    prompts = [open_prompt(plan.entry.prompt or default.prompt) for plan in plans]
    for number, (plan, model) in enumerate(zip(plans, objects, strict=True)):
        if plan.kind == "saved":
            opened.append(saved := open_table(model, plan.name, plan.reading, "saved predictions"))
            objects[number] = saved
        elif plan.kind == "model" and isinstance(model, str):
            objects[number] = resolve(model, plan.entry.revision, Path(config.cache_dir).expanduser(), patched=False)

    def scored(plan: ModelPlan, model: Any, prompt: Prompt) -> Iterator[Scoring]:
        with open_predictor(plan, model, prompt, config, device, len(read) == 1) as predictor:
            for (need, name), (test, cap) in work.items():
                outcome = predictor(name if need == "scorings" else None).on(test, cap)
                yield Scoring(plan.name, name, *outcome, test.examples)

    jobs = sorted(zip(plans, objects, prompts, strict=True), key=lambda job: job[0].kind != "saved")
    done = {job[0].name: list(scored(*job)) for job in jobs}

    def output(wanted: str) -> list[Scoring]:
        return [done[plan.name][place] for place, (need, _) in enumerate(work) if need == wanted for plan in plans]

    names = [plan.name for plan in plans]
    heading = f"Evaluation of {listed(names) if len(names) < 3 else f'{len(names)} models'}"
    return Result(About(heading), answered(chosen, output, config, {"evaluated": names}), *opened)
