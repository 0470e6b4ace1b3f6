"""Whether each data file and model of a config is on this machine or can be downloaded. It fetches only configs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import requests
from huggingface_hub import constants, dataset_info, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import RevisionNotFoundError

from nlilab.data.releases import download
from nlilab.data.releases.descriptions import Release
from nlilab.download_errors import cause_of
from nlilab.errors import InputError
from nlilab.models import folders
from nlilab.models.hub_models import Repository, is_whole
from nlilab.models.snapshots import check_supported, is_local
from nlilab.privacy import without_passwords
from nlilab.wiring import inputs
from nlilab.wiring.grid import Grid

_TIMEOUT = 10


def _answers(url: str) -> None:
    # Not HEAD, which some of the publishers refuse. The body is never read.
    with requests.get(url, stream=True, timeout=_TIMEOUT) as response:
        response.raise_for_status()


def _release(grid: Grid, release: Release) -> str:
    if download.is_cached(release.download, grid.cache):
        return "in the cache"
    places = download.addresses(release.download, grid.config.mirror)
    if release.hub and not grid.config.mirror:
        places.append(f"{constants.ENDPOINT}/api/datasets/{release.hub.repository}")
    problems = []
    for url in places:
        try:
            _answers(url)
            return f"can be downloaded from {without_passwords(url)}"
        except requests.RequestException as error:
            cause = cause_of(error) if error.response is None else f"status {cause_of(error)}"
            problems.append(f"{url} ({cause})")
    raise InputError(f"can't be had from {' or '.join(problems)}.\n{download.advice(release, grid.cache)}")


def _on_the_hub(grid: Grid, name: str) -> str:
    from nlilab.data.tables.hub_sets import is_cached  # slow to import

    try:
        dataset_info(name, revision=grid.config.revisions.get(name), timeout=_TIMEOUT)
    except Exception as error:  # the hub client's errors have no common base
        if is_cached(name) and not isinstance(error, RevisionNotFoundError):
            return "in the cache"
        raise InputError(f"it is not a file, and the hub did not give it: {cause_of(error)}") from None
    return "on the hub"


def _present(grid: Grid, count: int) -> str:
    lacking = grid.not_available()
    if lacking and not grid.without_releases:
        advice = "Add those files, set download_missing=true, or take what needs them out of the config"
        raise InputError("\n".join([f"{grid.root} lacks what these need.", *lacking, advice]))
    if grid.generated:
        return "synthetic data will be generated"
    return f"{count} of the files that the config reads {'is' if count == 1 else 'are'} in place"


def data(grid: Grid) -> dict[str, Callable[[], str]]:
    names = [] if grid.generated else inputs.release_names(grid)
    absent = [grid.releases[name] for name in names if not grid.release(name).is_file()]
    tables = {source.name.partition(":")[0]: source.path for source in grid.sources.values()}
    on_the_hub = [name for name, path in tables.items() if not path]
    in_place = len(names) - len(absent) + len(tables) - len(on_the_hub)
    return {
        "Data": partial(_present, grid, in_place),
        **{f"Data {release.download.name}": partial(_release, grid, release) for release in absent},
        **{f"Data {name}": partial(_on_the_hub, grid, name) for name in on_the_hub},
    }


def models(grid: Grid) -> Sequence[str]:
    evaluated = (plan.backend.source for plan in inputs.fetched_for_evaluation(grid).values())
    return list(dict.fromkeys([*grid.starts.values(), *grid.neuron_encoders.values(), *evaluated]))


def _has_weights(name: str, revision: str) -> bool:
    whole = [*folders.WEIGHTS, *folders.ADAPTER_WEIGHTS]
    for file in [*whole, *(f"{weights}.index.json" for weights in folders.WEIGHTS)]:
        try:
            return bool(get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=_TIMEOUT))
        except Exception:  # as above
            continue
    return False


def model(grid: Grid, name: str, configs: dict[str, dict[str, Any]]) -> str:
    """It adds the model's config to `configs`. An adapter has that of its base model."""
    revision = grid.config.revisions.get(name)
    local = is_local(name, revision)
    if local:
        folder = Path(name).expanduser()
        folders.check_files(name, folder)
    else:
        folder = Repository(name, revision).folder
    base = folders.base_name(name, folder) if (folder / folders.ADAPTER).exists() else None
    if base and base != name:
        state = model(grid, base, configs)
        configs[name] = configs[base]
        return f"an adapter, whose base model {base} {state}"
    config = folders.read_json(folder / "config.json")
    check_supported(name, config, patched=bool(grid.trained) and name == grid.config.neuron_study.encoder)
    configs[name] = config
    if local and folders.has_weights(folder):
        return "is in its folder"
    if not local and is_whole(folder):
        return "is in the cache"
    if local or not _has_weights(name, folder.name):
        raise InputError("its PyTorch weights are not to be had. Save the whole model in a folder, and name that")
    return "can be downloaded"
