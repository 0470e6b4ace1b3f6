"""Tell a user that a training is about to discard the head of a ready classifier."""

from contextlib import suppress
from pathlib import Path

from nlilab.errors import InputError
from nlilab.models.folders import is_stored_training, read_json
from nlilab.models.saved_configs import is_classifier
from nlilab.reruns.job_requests import Request
from nlilab.wiring.grid import Grid

_ON_NLI = ("nli", "hypothesis_only")


def _has_trained_head(name: str, revision: str | None) -> bool:
    """As far as is known. A model on the hub is known once it has been fetched."""
    folder = Path(name).expanduser()
    if is_stored_training(folder):
        return True
    with suppress(ImportError, InputError, ValueError):  # the job that fetches it reports a bad name or config
        if folder.is_dir():
            return is_classifier(read_json(folder / "config.json"))
        from huggingface_hub import try_to_load_from_cache  # a Python that only plans can lack it

        config = try_to_load_from_cache(name, "config.json", revision=revision)
        return isinstance(config, str) and is_classifier(read_json(Path(config)))
    return False


def start_of(grid: Grid, request: Request) -> tuple[str, str] | None:
    """If the job trains a new NLI head: the config's key that names the model under it, and that model."""
    if request.step == "train_classifier":
        return "neuron_study.encoder", grid.config.neuron_study.encoder
    if request.step == "train_task":
        stage, key, *_ = Path(request.outputs[0]).relative_to(grid.results).parts
        if stage in _ON_NLI:
            return "data_study.encoders", grid.starts[key]
    return None


def head_warning(grid: Grid, key: str, name: str) -> str | None:
    if not _has_trained_head(name, grid.config.revisions.get(name)):
        return None
    as_it_is = "neuron_study.models" if key.startswith("neuron_study") else "data_study.checkpoints"
    return (
        f"{name}, in {key}, is a trained classifier. The workflow discards its output layer, and trains a new head "
        f"on its encoder. To train it further with its own head, use `nlilab train {name} --on SET --out DIR`. "
        f"To study it as it is, list it in {as_it_is}."
    )
