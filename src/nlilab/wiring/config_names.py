"""Check that the names in one part of a config agree with those in the others."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, READY
from nlilab.errors import InputError
from nlilab.tuning.plans import TrainingPlan
from nlilab.wiring.schema import PHENOMENA, PUBLISHED, TRAINED, Config
from nlilab.wording import suggest


def check_names(config: Config) -> None:
    _check_datasets(config)
    _check_pairs(config)
    _check_revisions(config)
    _check_checkpoints(config)


def _check_known(key: str, names: Iterable[str], choices: Collection[str], otherwise: str = "") -> None:
    for name in names:
        if name not in choices:
            raise InputError(f"{key}: unknown value {name!r}; {suggest(name, choices)}{otherwise}")


def _repeated(names: Iterable[str]) -> list[str]:
    """Some file systems ignore letter case."""
    return [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]


def _check_compared(config: Config, audited: list[str]) -> None:
    audit = config.audit
    _check_known("audit.compare", audit.compare, audited, ", from the audited data sets")
    if len(audit.compare) == 1:
        raise InputError("audit.compare needs two or more data sets")
    compared = audit.compare or [name for name in audited if name in config.datasets and config.datasets[name].nli]
    if audit.original and audit.original not in compared:
        raise InputError(f"audit.original is {audit.original!r}, which is none of the data sets that are compared")


def _check_datasets(config: Config) -> None:
    audit = config.audit
    study = config.data_study
    datasets = [*DATASETS, *config.datasets, *audit.derived]
    not_nli = [name for name, dataset in config.datasets.items() if not dataset.nli]
    _check_known("audit.filter", audit.filter, [*DATASETS, *config.datasets])

    in_a_study = {*study.datasets, *(pairs.dataset for pairs in config.neuron_study.pairs)}
    misused = [name for name in not_nli if name in in_a_study]
    if misused:
        raise InputError(
            f"datasets.{misused[0]} is not NLI, so it can be audited and mapped, but not used in a study or "
            "filtered here. nlilab filter takes it"
        )

    _check_known("audit.skip", audit.skip, datasets)
    in_use = [name for name in (*study.datasets, *not_nli) if name != NO_TRAINING]
    _check_known("audit.data_map", audit.data_map, in_use or datasets, ", from the data sets in use")
    _check_compared(config, [name for name in in_use if name not in audit.skip])
    unaudited = [name for name in audit.skip if name in audit.filter or name in audit.derived]
    if unaudited:
        raise InputError(f"audit.skip has {unaudited[0]}, which audit.filter needs audited")

    taken = _repeated([READY, NO_TRAINING, *datasets])
    taken += [name for name in config.datasets if name.endswith("_two_class")]
    if taken:
        raise InputError(f"datasets.{taken[0]}: that name is taken, in any letter case; choose another")

    _check_known("data_study.datasets", study.datasets, [NO_TRAINING, *datasets])
    trained = [name for name in (*study.datasets, *config.neuron_study.models) if name in (*datasets, *TRAINED)]
    origin = ", from the two studies' own lists"
    _check_known("evaluation.trained", config.evaluation.trained, trained or datasets, origin)
    _check_known("data_study.skip_transfer", study.skip_transfer, [NO_TRAINING, *datasets])


def _check_pairs(config: Config) -> None:
    neurons = config.neuron_study
    names = [pairs.name for pairs in neurons.pairs]
    repeated = _repeated(names)
    if repeated:
        raise InputError(f"neuron_study.pairs: {repeated[0]!r} is listed twice; give one of them another name")

    applied = [pairs for pairs in neurons.pairs if pairs.phenomenon and not pairs.file]
    built_in = [pairs.phenomenon for pairs in applied if pairs.phenomenon and not pairs.phenomenon.endswith(".py")]
    otherwise = ", or a file of pairs, or a phenomenon's .py file"
    _check_known("neuron_study.pairs", built_in, [*PHENOMENA, PUBLISHED], otherwise)
    _check_known("neuron_study.pairs.phenomenon", built_in, PHENOMENA)

    by_name = [pairs.dataset for pairs in applied if pairs.dataset and set(pairs.dataset).isdisjoint("./")]
    _check_known("neuron_study.pairs.dataset", by_name, [*DATASETS, *config.datasets], ", or a file or a hub id")
    skippable = [*TRAINED, *PHENOMENA, PUBLISHED, *names, *neurons.checkpoints]
    _check_known("neuron_study.whole_model.skip", neurons.whole_model.skip, skippable)


def _may_be_on_the_hub(config: Config) -> list[str]:
    study = config.data_study
    neurons = config.neuron_study
    sources: list[str | None] = [*study.encoders, neurons.encoder, *study.checkpoints, *neurons.checkpoints]
    for dataset in config.datasets.values():
        sources += dataset.files.values()
    for pairs in neurons.pairs:
        sources += [pairs.file, pairs.dataset]
    sources += [entry.model for entry in config.evaluation.models]
    sources += [entry.file for entry in config.evaluation.sets]
    sources += [config.collection.corpus, config.collection.embedder]
    if config.train.model and config.train.on:
        training = TrainingPlan(config.train.model, config.train.on, config.train)
        sources.append(training.start.backend.source)
        sources += [used.plan.source.name for used in training.all_sets if used.plan.source]
    if config.audit.model:
        sources.append(config.audit.model.model)
    return [source.partition(":")[0] for source in sources if source]


def _check_revisions(config: Config) -> None:
    pinnable = _may_be_on_the_hub(config)
    for name in config.revisions:
        if name not in pinnable:
            raise InputError(f"revisions pins {name!r}, which no study uses; {suggest(name, pinnable)}")


def _looks_like_a_trained_model(name: str) -> bool:
    is_near = bool(difflib.get_close_matches(name.lower(), TRAINED, cutoff=0.75))
    return is_near and "/" not in name and not Path(name).is_dir()


def _check_checkpoints(config: Config) -> None:
    study = config.data_study
    neurons = config.neuron_study
    mistyped = filter(_looks_like_a_trained_model, neurons.checkpoints)
    _check_known("neuron_study.models", mistyped, TRAINED, ", or a checkpoint")

    for key, labels in {"data_study": study.labels, "neuron_study": neurons.labels}.items():
        for name in labels:
            if name not in (*study.checkpoints, *neurons.checkpoints):
                raise InputError(f"{key}.labels is given for {name!r}, which is not a checkpoint of either study")
    for name in neurons.options:
        if name not in neurons.checkpoints:
            raise InputError(
                f"neuron_study.options is given for {name!r}, which is not a checkpoint in neuron_study.models"
            )
    for name, output_names in study.labels.items():
        if neurons.labels.get(name, output_names) != output_names:
            raise InputError(f"data_study.labels and neuron_study.labels differ for {name!r}; one serves both studies")
