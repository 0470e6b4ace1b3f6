"""The grid of runs that a config asks for, less what its data_dir lacks. It reads no data."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TypeVar

import yaml

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, SPLITS, TASKS, Dataset, task_file, title
from nlilab.data.releases.registry import RELEASES, SYNTHETIC_MARKER
from nlilab.data.sets.known_sets import all_releases, all_sets
from nlilab.data.tables.locations import TableLocation, locate_table
from nlilab.data.tables.reading import ending
from nlilab.errors import InputError
from nlilab.evaluation.plans import (
    BUNDLED,
    PAIRS,
    EvaluationPlan,
    ModelPlan,
    SetPlan,
    model_plan,
    plain_name,
    seed_name,
    set_plan,
    trained_plan,
    with_distinct_keys,
)
from nlilab.evaluation.pools import with_seeds_pooled
from nlilab.files import slug
from nlilab.reruns.migrations.folders import key_in_use
from nlilab.tuning.plans import TrainingPlan, UsedSet
from nlilab.wiring.own_data import OWN, PairPlan, corpus_files, pair_plans
from nlilab.wiring.schema import TRAINED, Config, NeuronStudy, Training

EVALUATIONS = {"mnli": "mnli.validation", "diagnostic": "diagnostic.validation"}
"""The sets on which every NLI model is scored, besides its own."""
CORPUS = f"{OWN}corpus"
"""Among a grid's sources, the corpus that prompts are drawn from, if it is on the hub."""
NEURON_SPLITS = {"train": "mnli.train", "validation": "mnli_matched.validation"}
_Plan = TypeVar("_Plan", ModelPlan, SetPlan)


class Grid:
    """Models are held as a map from each one's key, which names its folders, to its name in the config."""

    def __init__(self, config: Config, uncapped: Config | None = None) -> None:
        """`uncapped` is the config for the user's own data: the same, without the preset's caps."""
        self.config = config
        self.uncapped = uncapped or config
        self.results = Path(config.results_dir).expanduser()
        self.cache = Path(config.cache_dir).expanduser()
        self.lacking: dict[str, dict[str, list[str]]] = {}
        """By kind of data and then by name: the release files that are missing."""
        self._find_releases()
        self._catalogue_datasets()

        self.sources: dict[str, TableLocation] = {}
        """The user's tables, by the split that each is read into."""
        self.exports: dict[str, Path] = {}
        """By data set, the files that may be from Label Studio. Only reading one tells."""
        self.corpus: dict[str, Path] = {}
        self.pair_plans: dict[str, PairPlan] = {}
        if not config.redraw:
            self._protect_real_results()
            self._find_own_data()
        self._plan_data_study()
        self._plan_neuron_study()

        self.evaluated: list[ModelPlan] = []
        self.test_plans: list[SetPlan] = []
        self.judge: ModelPlan | None = None
        """The model that ranks the suspect labels."""
        self.edits = SetPlan(BUNDLED)
        """The pairs on which the evaluated models' switch rates are measured."""
        self.test_files: dict[str, SetPlan] = {}
        """By key: all that is read for the evaluation, the examples of prompts included."""
        if not config.redraw:
            self._plan_evaluation()
        self.training_plan: TrainingPlan | None = None
        """Of the config's section `train`."""
        self.used_sets: dict[str, UsedSet] = {}
        """By key: the sets that it reads."""
        if not config.redraw:
            self._plan_training()
        available = self._keep("test_sets", {plan.name: self.test_releases(plan) for plan in self.test_plans})
        self.test_sets = [plan for plan in self.test_plans if plan.name in available]

    def _find_releases(self) -> None:
        config = self.config
        self.releases = all_releases()
        """With those of the test sets that plug-ins add."""
        self.root = self._data_root()
        self.generated = config.corpus == "generated" and config.data_dir is None
        self.without_releases = config.corpus == "none" and config.data_dir is None
        self.synthetic = self.generated or (self.root / SYNTHETIC_MARKER).exists()
        self.downloads = config.download_missing if config.data_dir else config.corpus == "releases"
        """Whether the release files that are not here are downloaded."""
        if self.downloads and self.synthetic:
            raise InputError(f"{self.root} holds synthetic data, which download_missing would mix with real data")

    def _catalogue_datasets(self) -> None:
        self.catalogue = dict(DATASETS)
        for name in self.config.datasets:
            self.catalogue[name] = Dataset(name, f"{OWN}{name}.train", f"{OWN}{name}.validation")
        self.origins = {name: source for name, (source, _) in self.config.audit.derived.items()}
        """The data set that each filtered one, or its random sample, is taken from."""
        for name, source in self.origins.items():
            self.catalogue[name] = Dataset(name, f"{OWN}filtered/{name}.train", self.catalogue[source].validation)

    def _files_behind(self, dataset: str) -> list[str]:
        source = self.catalogue[self.origins.get(dataset, dataset)]
        return files_of(source.train, source.validation)

    def _plan_data_study(self) -> None:
        study = self.config.data_study
        trained_on = [name for name in study.datasets if name != NO_TRAINING]
        self.datasets = self._keep("datasets", {name: self._files_behind(name) for name in trained_on})
        self.other_sets = [name for name, dataset in self.config.datasets.items() if not dataset.nli]
        """They are audited, and have no part in the studies."""
        self.audited = [name for name in (*self.datasets, *self.other_sets) if name not in self.config.audit.skip]
        self.evaluations = self._keep("evaluations", {name: files_of(split) for name, split in EVALUATIONS.items()})
        task_files = {task: [task_file(task, "train"), task_file(task, "validation")] for task in study.tasks}
        self.tasks = self._keep("tasks", task_files)

        self.transfer_rows = [name for name in study.datasets if name not in study.skip_transfer]
        self.transfer_datasets = [name for name in self.transfer_rows if name in (NO_TRAINING, *self.datasets)]
        self.transfer_seeds = study.seeds[: study.transfer_restarts]
        self.encoders = self._by_key(study.encoders)
        self.ready = self._by_key(study.checkpoints)
        self.starts = self._by_key([*study.encoders, *study.checkpoints])
        """All that a training can start from."""
        self.nli_table_encoders = list(self.encoders)[: study.nli_table_encoders]

    def _plan_neuron_study(self) -> None:
        neurons = self.config.neuron_study
        mnli = files_of(*NEURON_SPLITS.values())
        available = self._keep("models", {name: mnli if name in TRAINED else [] for name in neurons.models})
        self.models = self._by_key(available)
        self.trained = [name for name in available if name in TRAINED]
        self.checkpoints = {key: name for key, name in self.models.items() if name not in TRAINED}
        encoders = [neurons.encoder] if self.trained else []
        self.neuron_encoders = self._by_key([*encoders, *self.checkpoints.values()])
        scored = [NEURON_SPLITS["validation"]] if self.checkpoints else []
        self.checkpoint_splits = self._keep("accuracy", {split: files_of(split) for split in scored})
        """What the neuron study's ready checkpoints are scored on. They can do without."""

        studied = [pairs.name for pairs in neurons.pairs if pairs.name in self.pair_plans]  # the others are controls
        self.pairs = self._keep("pairs", {name: files_of(self.pair_plans[name].split) for name in studied})
        self.whole_models = [key for key, name in self.models.items() if name not in neurons.whole_model.skip]
        self.whole_pairs = [name for name in self.pairs if name not in neurons.whole_model.skip]

    def key_of(self, model: str) -> str:
        """A model's name as one part of a path. Of an absolute path, it shows only the end."""
        whole = slug(model)
        if not Path(model).is_absolute():
            return whole
        key = f"{slug(Path(model).name)}-{hashlib.sha256(whole.encode()).hexdigest()[:8]}"
        return key_in_use(self.results, key, with_whole_path=whole)

    def _by_key(self, models: Iterable[str]) -> dict[str, str]:
        by_key: dict[str, str] = {}
        for name in models:
            key = self.key_of(name)
            other = key if key in TRAINED else by_key.get(key, name)
            by_key[key] = name
            if other != name:
                raise InputError(f"the models {other!r} and {name!r} would share a results folder; rename or drop one")
        return by_key

    def trainings_on(self, name: str) -> Iterator[ModelPlan]:
        section = self.config.evaluation
        if name in self.trained:
            yield trained_plan(f"The {name} model", Path("models", name), NEURON_SPLITS["train"], self.results, section)
        if name not in self.datasets:
            return
        seeds = self.config.data_study.seeds
        for key, seed in product(self.nli_table_encoders, seeds):
            training = plain_name(f"{self.encoders[key]} on {title(name)}")
            folder = Path("nli", key, name, f"seed{seed}")
            plan = trained_plan(seed_name(training, seed), folder, self.catalogue[name].train, self.results, section)
            yield replace(plan, pool=training) if len(seeds) > 1 else plan

    def _as_stored(self, plan: _Plan) -> _Plan:
        former = replace(plan, shows_path=True)
        return plan if key_in_use(self.results, plan.key, with_whole_path=former.key) == plan.key else former

    def _plan_evaluation(self) -> None:
        section = self.config.evaluation
        trainings = [plan for name in section.trained for plan in self.trainings_on(name)]
        given = with_seeds_pooled((model_plan(entry, section) for entry in section.models), section, trainings)
        self.evaluated = [*with_distinct_keys(map(self._as_stored, given)), *trainings]
        if self.config.audit.model:
            self.judge = model_plan(self.config.audit.model)
        self.test_plans = [self._as_stored(set_plan(entry, "evaluation.sets")) for entry in section.sets]
        if section.pairs:
            self.edits = self._as_stored(set_plan(section.pairs, "evaluation.pairs", PAIRS))
        self.evaluation = EvaluationPlan(self.evaluated, self.test_plans, section)
        prompt_examples = [model.examples for model in (*self.evaluated, self.judge) if model and model.examples]
        plans = [*self.test_plans, self.edits, *prompt_examples]
        self.test_files = {plan.key: plan for plan in plans}
        self.sources |= {f"{OWN}test/{key}": plan.source for key, plan in self.test_files.items() if plan.source}

    def _plan_training(self) -> None:
        section = self.config.train
        if section.model is None and section.on is None:
            return
        if section.model is None or section.on is None:
            raise InputError("train needs both a model to start from, and under `on` the sets to train it on")
        self.training_plan = TrainingPlan(section.model, section.on, section)
        if section.nli is False:
            self.training_plan.drop_defaults_for_nli()
        self.used_sets = {used.key: used for used in self.training_plan.all_sets}
        for key, used in self.used_sets.items():
            if used.plan.declared:
                self.test_files[key] = used.plan
            elif used.plan.source:
                self.sources[f"{OWN}test/{key}"] = used.plan.source

    def obstacle_to_training(self) -> str | None:
        """A training never goes ahead without one of its sets."""
        for used in self.used_sets.values():
            lacking = self.missing(self.test_releases(used.plan))
            if lacking:
                problem = f"{used.plan.name} needs {lacking[0]}, which is not at hand"
                return f"{problem}. {used.why_by_default}" if used.only_for_nli else problem
        return None

    def set_files(self, plan: SetPlan) -> dict[str, Path]:
        """The files that a registered test set is read from, by name."""
        return plan.declared.locate(self.release, self.downloads) if plan.declared else {}

    def test_releases(self, plan: SetPlan) -> list[str]:
        """Those of them that are releases, or their stand-ins."""
        sources = plan.declared.sources if plan.declared else {}
        return [name for name in self.set_files(plan) if not isinstance(sources.get(name), Path)]

    def _find_own_data(self) -> None:
        for name, dataset in self.config.datasets.items():
            for part, source in dataset.files.items():
                self.sources[f"{OWN}{name}.{part}"] = locate_table(source, f"datasets.{name}.{part}", part)
            path = self.sources[f"{OWN}{name}.train"].path
            if path and ending(path) == ".json":
                self.exports[name] = path
        if corpus := self.config.collection.corpus:
            self.corpus = corpus_files(corpus)
            if not self.corpus:
                self.sources[CORPUS] = locate_table(corpus, "collection.corpus", "train")
        self.pair_plans = dict(pair_plans(self.config.neuron_study.pairs, self.catalogue))
        self.sources |= {plan.split: plan.source for plan in self.pair_plans.values() if plan.source}

    def training(self, task: str, dataset: str) -> Training:
        """The settings of a training on this NLI data set."""
        is_own = self.origins.get(dataset, dataset) in self.config.datasets
        config = self.uncapped if is_own else self.config
        return config.data_study.training_by_task[task]

    def neurons(self, pairs: str) -> NeuronStudy:
        """The settings of the neuron study on this pair set."""
        is_own = self.pair_plans[pairs].split.startswith(OWN)
        config = self.uncapped if is_own else self.config
        return config.neuron_study

    def _data_root(self) -> Path:
        if self.config.data_dir is None:
            return self.results / ("generated" if self.config.corpus == "generated" else "releases")
        root = Path(self.config.data_dir).expanduser()
        if not root.is_dir():
            raise InputError(f"data_dir {root} is not a folder")
        stand_ins = [release.stand_in for release in self.releases.values() if release.stand_in]
        if not any((root / name).is_file() for name in (*self.releases, *stand_ins)):
            raise InputError(f"data_dir {root} holds no release file, such as {next(iter(RELEASES))}; see docs/data.md")
        return root

    def _protect_real_results(self) -> None:
        """Forgetting to name the preset, or to set `redraw`, must not put other results in the place of real ones."""
        if any(self.results.glob("tables/*.tsv")) and not (self.results / "receipts/read").is_dir():
            raise InputError(
                f"{self.results} holds tables without the runs that made them, and this config would replace them. "
                "Set redraw=true to draw from them, or choose another results_dir"
            )
        path = self.results / "config.yaml"
        if self.generated and path.is_file():
            saved = yaml.safe_load(path.read_bytes())
            if saved.get("corpus") != "generated" or saved.get("data_dir"):
                raise InputError(
                    f"{self.results} holds results on real data, and this config would replace them with synthetic "
                    f"ones. Add --configfile {path}, or choose another results_dir"
                )

    def release(self, name: str) -> Path:
        """Where a release file is, or will be."""
        path = self.root / name
        return self.results / "releases" / name if self.downloads and not path.is_file() else path

    def missing(self, files: Iterable[str]) -> list[str]:
        """Those that are neither here, nor to be downloaded or generated."""
        if self.config.data_dir is None or self.downloads:
            return [name for name in files if self.without_releases or (self.generated and name not in RELEASES)]
        return [name for name in files if not (self.root / name).is_file()]

    def _keep(self, kind: str, needs: dict[str, list[str]]) -> list[str]:
        """The names whose release files are all to be had. The others are noted as `lacking`."""
        missing = {name: self.missing(files) for name, files in needs.items()}
        self.lacking[kind] = {name: files for name, files in missing.items() if files}
        return [name for name in needs if name not in self.lacking[kind]]

    def not_available(self, among: Mapping[str, list[str]] | None = None) -> list[str]:
        """One line for each thing that data_dir can't supply. `among` limits that to some names of some kinds."""
        describe = {
            "datasets": title,
            "tasks": TASKS.__getitem__,
            "evaluations": lambda name: f"scores on {SPLITS[EVALUATIONS[name]].title}",
            "models": lambda name: f"the {name} model",
            "accuracy": lambda name: "the accuracy of a ready checkpoint",
            "pairs": lambda name: f"the {name} pairs",
            "test_sets": lambda name: f"scores on {all_sets()[name].shown_title}",
        }
        return [
            f"{describe[kind](name)}: no {', '.join(files)}"
            for kind, by_name in self.lacking.items()
            for name, files in by_name.items()
            if among is None or name in among.get(kind, ())
        ]


def files_of(*splits: str) -> list[str]:
    """The release files that they are read from."""
    return list(dict.fromkeys(name for split in splits if not split.startswith(OWN) for name in SPLITS[split].files))
