"""The config's names that are free text, but must agree with others."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from nlilab.corpora.catalogue import DATASETS, NO_TRAINING, READY
from nlilab.errors import InputError
from nlilab.wiring.own_schema import PHENOMENA, PUBLISHED
from nlilab.wiring.schema import TRAINED, Config


def suggest(wrong: object, options: Iterable[str]) -> str:
    options = list(dict.fromkeys(options))
    nearest = difflib.get_close_matches(str(wrong).lower(), options, n=1, cutoff=0)
    return f"did you mean {nearest[0]!r}? The choices are {', '.join(options)}"


def _known(key: str, names: Iterable[str], options: Collection[str], otherwise: str = "") -> None:
    for name in names:
        if name not in options:
            raise InputError(f"{key}: unknown value {name!r}; {suggest(name, options)}{otherwise}")


def _repeated(names: Iterable[str]) -> list[str]:
    """Some file systems ignore letter case."""
    return [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]


def check_names(config: Config) -> None:
    _check_data(config)
    _check_pairs(config)
    _check_models(config)


def _check_data(config: Config) -> None:
    known = [NO_TRAINING, *DATASETS, *config.datasets]
    for name in [*_repeated([READY, *known]), *(name for name in config.datasets if name.endswith("_two_class"))]:
        raise InputError(f"datasets.{name}: that name is taken, in any letter case; choose another")
    _known("data_study.datasets", config.data_study.datasets, known)
    _known("data_study.skip_transfer", config.data_study.skip_transfer, known)


def _check_pairs(config: Config) -> None:
    neurons = config.neuron_study
    for name in _repeated(pairs.name for pairs in neurons.pairs):
        raise InputError(f"neuron_study.pairs: {name!r} is listed twice; give one of them another name")
    applied = [pairs for pairs in neurons.pairs if pairs.phenomenon and not pairs.file]
    shipped = [str(pairs.phenomenon) for pairs in applied if not str(pairs.phenomenon).endswith(".py")]
    _known("neuron_study.pairs", shipped, [*PHENOMENA, PUBLISHED], ", or a file of pairs, or a phenomenon's .py file")
    _known("neuron_study.pairs.phenomenon", shipped, PHENOMENA)
    named = [pairs.dataset for pairs in applied if pairs.dataset and not set(pairs.dataset) & set("./")]
    _known("neuron_study.pairs.dataset", named, [*DATASETS, *config.datasets], ", or a file or a hub id")
    known = [*TRAINED, *PHENOMENA, PUBLISHED, *(pairs.name for pairs in neurons.pairs), *neurons.checkpoints]
    _known("neuron_study.whole_model.skip", neurons.whole_model.skip, known)


def _check_models(config: Config) -> None:
    study, neurons = config.data_study, config.neuron_study
    checkpoints = [*study.checkpoints, *neurons.checkpoints]
    sources = [source for own in config.datasets.values() for source in (own.train, own.validation)]
    sources += [source for pairs in neurons.pairs for source in (pairs.file, pairs.dataset)]
    sources += [config.collection.corpus, config.collection.embedder]
    pinnable = [*study.encoders, neurons.encoder, *checkpoints, *(name.split(":")[0] for name in sources if name)]
    for pinned in config.revisions.keys() - set(pinnable):
        raise InputError(f"revisions pins {pinned!r}, which no study uses; {suggest(pinned, pinnable)}")
    for name in neurons.checkpoints:
        if (
            "/" not in name
            and not Path(name).is_dir()
            and difflib.get_close_matches(name.lower(), TRAINED, cutoff=0.75)
        ):
            _known("neuron_study.models", [name], TRAINED, ", or a checkpoint")
    for key, labels in {"data_study": study.labels, "neuron_study": neurons.labels}.items():
        for name in labels.keys() - set(checkpoints):
            raise InputError(f"{key}.labels is given for {name!r}, which is not a checkpoint of either study")
    for name in study.labels.keys() & neurons.labels.keys():
        if study.labels[name] != neurons.labels[name]:
            raise InputError(f"data_study.labels and neuron_study.labels differ for {name!r}; one serves both studies")
