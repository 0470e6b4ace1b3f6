# What the rules share: the values of their wildcards, and the inputs and settings of their runs.

import json
import re

from nlilab.auditing import steps as auditing
from nlilab.bundle import PACKAGE
from nlilab.data.releases.catalogue import NO_TRAINING, READY, SPLITS, TASKS, task_file
from nlilab.data.releases.registry import RELEASES, SYNTHETIC_MARKER
from nlilab.evaluation import steps as evaluating
from nlilab.models.backend import SetRole
from nlilab.models.folders import ADAPTER, local_files
from nlilab.placeholders import paths_in, use_placeholders_for
from nlilab.failures import failures_in
from nlilab.reruns.job_requests import PIECES
from nlilab.reruns.migrations.rechecks import RECHECK
from nlilab.reruns.releases import release
from nlilab.tuning import steps as tuning
from nlilab.wiring import environments
from nlilab.wiring.grid import NEURON_SPLITS
from nlilab.wiring.due_rechecks import Rechecks
from nlilab.wiring.schema import CONTROL, STAGES, TRAINED
from nlilab.data.tables.reading import codec
from nlilab.wiring.step_rules import StepRules

STUDY = grid.config.data_study
NEURONS = grid.config.neuron_study
# Reading comes first, so that a bad file stops the run before anything trains.
BEFORE_TRAINING = 10
MODEL_AND_PAIRS = {
    "model": RESULTS / "models/{model}",
    "pairs": RESULTS / "pairs/{pairs}.tsv",
    "record": RESULTS / "pairs/{pairs}.json",
}
EVALUATED = {plan.key: plan for plan in grid.evaluated}
FETCHED = inputs.fetched_for_evaluation(grid)
PRINTED = PACKAGE / "papers/verdicts/printed.tsv"
STEPS = StepRules(RESULTS)
rechecks = Rechecks(grid)
# The sections that name models and files. A folder such as data_dir can come and go while a record stays in use.
SECTIONS = {"data_study", "neuron_study", "evaluation", "train", "audit", "collection", "datasets"}
NAMED = grid.config.model_dump(include=SECTIONS)
config["running"]["paths"] = sorted(set(paths_in(NAMED)))
use_placeholders_for(config["running"]["paths"])


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=one_of([NO_TRAINING, READY, *grid.catalogue]),
    encoder=r"[^/]+",
    model=one_of([*TRAINED, *grid.checkpoints]),
    pairs=one_of(grid.pair_plans),
    seed=r"\d+",
    split=one_of(SPLITS),
    task=one_of(TASKS),


def releases(names):
    return list(map(grid.release, names))


def as_released(names):
    """Each file's official number of rows, and the digest of its examples."""
    return [(RELEASES[name].rows, RELEASES[name].contents) for name in names]


def task_files(task):
    return [task_file(task, part) for part in ("train", "validation")]


def encoder_name(wildcards):
    if wildcards.study == "data_study":
        return grid.starts[wildcards.encoder]
    if wildcards.study == "evaluation":
        return FETCHED[wildcards.encoder].backend.source
    return grid.checkpoints.get(wildcards.encoder, NEURONS.encoder)


def revision(wildcards):
    of_its_entry = wildcards.study == "evaluation" and FETCHED[wildcards.encoder].backend.options.get("revision")
    return of_its_entry or grid.config.revisions.get(encoder_name(wildcards))


def has_adapter(wildcards):
    """Version 0.1 ignored one, so as a setting it reruns that version's results."""
    return Path(encoder_name(wildcards), ADAPTER).expanduser().exists() or None


def with_record(split):
    return [RESULTS / f"data/{split}.jsonl", RESULTS / f"data/{split}.json"]


def split_files(splits):
    return {name: RESULTS / f"data/{split}.jsonl" for name, split in splits.items()}


def split_records(splits):
    return [RESULTS / f"data/{split}.json" for split in splits.values()]


def kept_weights(stage, run):
    return {"weights": directory(RESULTS / stage / run / "encoder")} if stage in ("nli", *STUDY.keep_weights) else {}


def pieces(stage, run):
    return RESULTS / "encoded" / stage / f"{run}{PIECES}"


def encoding(training):
    keys = {"max_length", "length_rule", "conventions", "max_train_rows", "max_validation_rows"}
    return training.model_dump(include=keys)


def torch_env(name):
    return environments.with_torch(ROOT / f"envs/{name}.yaml", grid)


def run_params(task, dataset=None):
    return {"task": task, "settings": grid.training(task, dataset).model_dump()}


def intermediate_model(wildcards):
    """Restart k of a target task starts from restart k of the NLI training."""
    if wildcards.dataset in (NO_TRAINING, READY):
        return {}
    folder = RESULTS / f"nli/{wildcards.encoder}/{wildcards.dataset}/seed{wildcards.seed}"
    return {"start": folder / "encoder", "parent": folder / "run.json"}


def whole_model_cap(wildcards):
    return grid.neurons(wildcards.pairs).whole_model.max_pairs


def control_pairs(wildcards):
    name = wildcards.pairs + CONTROL
    return [RESULTS / f"pairs/{name}.{ending}" for ending in ("tsv", "json") if name in grid.pair_plans]


def premises_to_edit(wildcards):
    plan = grid.pair_plans[wildcards.pairs]
    return with_record(plan.split if plan.parser == "none" else f"parsed/{wildcards.pairs}")


def conjugator(wildcards):
    """The options of a pair set's phenomenon."""
    return {"conjugator": NEURONS.conjugator} if grid.pair_plans[wildcards.pairs].phenomenon == "negation" else {}


def editing_environment(wildcards):
    """The pattern conjugator needs a conda environment of its own."""
    name = "pattern" if conjugator(wildcards).get("conjugator") == "pattern" else "data"
    return str(ROOT / f"envs/{name}.yaml")


def own_dataset_files(wildcards):
    splits = {part: getattr(grid.catalogue[wildcards.name], part) for part in ("train", "validation")}
    files = {part: inputs.own_files(grid, split) for part, split in splits.items() if split in grid.sources}
    return {f"{part}_{key}": path for part in files for key, path in files[part].items()}


def own_pairs_file(wildcards):
    return inputs.own_files(grid, grid.pair_plans[wildcards.name].split)


def own_reading(wildcards, part):
    """None for a validation file that is read as the training file is."""
    readings = grid.config.datasets[wildcards.name].readings(f"datasets.{wildcards.name}")
    return None if part != "train" and readings.get(part) == readings["train"] else readings.get(part)


def both_splits(wildcards):
    dataset = grid.catalogue[wildcards.name]
    return {"train": dataset.train, "validation": dataset.validation}


def stored_examples(wildcards):
    return {part: with_record(split) for part, split in both_splits(wildcards).items()}


def audited_files(name):
    """One of the papers' data sets is audited as it is stored for training. Any other is first read for its audit."""
    if name in grid.config.datasets or name in grid.origins:
        return expand(STEPS.files(auditing.AUDITED_SET), name=name)
    return [*with_record(grid.catalogue[name].train), *with_record(grid.catalogue[name].validation)]


def judged_as(wildcards):
    """Saved predictions are for the data sets as they were given, and not for the samples that filtering draws."""
    if not grid.judge.backend.is_lookup:
        return None
    given = [name for name in grid.audited if name not in grid.origins]
    return SetRole(grid.origins.get(wildcards.name, wildcards.name), is_only_set=len(given) == 1)


def rechecked_dataset(wildcards):
    """Its examples, and its check if an earlier release read it. The examples stand in for files that fail that."""
    return {"recheck": rechecks.outcomes([f"read/own/{wildcards.name}"]), **stored_examples(wildcards)}


def audit_reading(wildcards):
    dataset = grid.config.datasets[wildcards.name]
    readings = dataset.readings(f"datasets.{wildcards.name}", audit=True)
    return {"readings": readings, "share": dataset.validation_share, "seed": dataset.seed}


def hub_source(wildcards):
    source = grid.sources[wildcards.source]
    return {
        "name": source.name,
        "split": source.split,
        "revision": grid.config.revisions.get(source.name.split(":")[0]),
    }


def test_plan(wildcards):
    return grid.test_files[wildcards.test]


def registered_set_files(wildcards):
    plan = test_plan(wildcards)
    return [*grid.set_files(plan).values(), *plan.declared.code]


def test_table(wildcards):
    if test_plan(wildcards).source:
        return list(inputs.own_files(grid, f"own/test/{wildcards.test}").values())
    return [PACKAGE / "pairs/bundled.tsv"]


def scored_files(wildcards):
    return inputs.model_files(grid, EVALUATED[wildcards.scored])


def scoring_params():
    def settings(wildcards):
        return grid.evaluation.scoring_settings(EVALUATED[wildcards.scored], test_plan(wildcards))

    def setting(name):
        return lambda wildcards: settings(wildcards)[name]

    given = {name: setting(name) for name in ("plan", "max_examples", "wordings")}
    params = STEPS.params(evaluating.score_model, grid.config.evaluation, **given)
    return {**params, "model": lambda wildcards: EVALUATED[wildcards.scored].job_entry()}


def used_set(wildcards):
    return grid.used_sets[wildcards.test]


def files_of_sets(*used_sets):
    return [path for used in used_sets if used for path in with_record(f"test/{used.key}")]


def testing_params(step):
    return STEPS.params(step, grid.config.train, only_for_nli=lambda wildcards: used_set(wildcards).only_for_nli)


def labelled_set_params():
    def setting(name):
        return lambda wildcards: used_set(wildcards).reading_settings[name]

    step = tuning.read_labelled_set
    return STEPS.params(step, grid.config.train, **{name: setting(name) for name in step.setting_names})


def sets_to_cover(wildcards):
    """Saved predictions must be for at least one set. If there are several, their job on the pairs checks that."""
    if wildcards.test != grid.edits.key or len(grid.test_plans) == 1:
        return []
    return expand(STEPS.files(evaluating.TEST_SET), test=[plan.key for plan in grid.test_sets])


def exit_if_a_model_failed():
    """The job of such a model succeeds, so that the others' tables are made."""
    outputs = (Path(file) for job in workflow.dag.jobs for file in job.output)
    records = (path for path in outputs if path.is_relative_to(RESULTS / "evaluations") and path.suffix == ".json")
    failed = failures_in(json.loads(path.read_bytes()) for path in records if path.is_file())
    if failed:
        lines = [f"Error: {model} {failure}." for model, failure in failed.items()]
        sys.exit("\n".join([*lines, "The other results are saved. The next run tries only what failed."]))


def recheck_settings(job, outputs):
    """`job` names the reading, with its wildcards, and `outputs` are its rule's."""

    def within_results(file, wildcards):
        if isinstance(file, list):
            return [within_results(member, wildcards) for member in file]
        return file.relative_to(RESULTS).as_posix().format(**wildcards)

    return {
        "stored": lambda wildcards: {role: within_results(file, wildcards) for role, file in outputs.items()},
        "may_remake": lambda wildcards: rechecks.may_remake(job.format(**wildcards)),
        "release": release(),
    }


def unless_remade(job, outputs):
    def examples(wildcards):
        return [] if rechecks.may_remake(job.format(**wildcards)) else expand(outputs["examples"], **wildcards)

    return examples


def outcome_of(job):
    return RESULTS / f"rechecks/{job}{RECHECK}"


def declared(wildcards):
    return targets.target(grid, wildcards.name)


def listed_as(wildcards):
    _, analysis, model = declared(wildcards)
    return {"Result": f"{analysis.title}: {model}" if model else analysis.title}


def tidy_files(name):
    """All that it takes to show a result: its record, its tables, and its code if that is a user's."""
    tables = targets.target(grid, name).analysis.table_names(name)
    stored = [RESULTS / f"tables/{name}.json", *(RESULTS / f"tables/{table}.tsv" for table in tables)]
    return [*stored, *targets.plugin_files(grid, name)]
