"""Load a preset, lay the user's values over it, and validate the result. Also save the values in force."""

from copy import deepcopy
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError

from nlilab.bundle import ROOT
from nlilab.errors import InputError
from nlilab.files import replacing
from nlilab.options.fields import Distinct, Folder
from nlilab.plugins import load_plugins
from nlilab.reruns.migrations.paper_preset import FORMER_TRAININGS, FinishedTrainings
from nlilab.wiring.config_names import check_names
from nlilab.wiring.config_problems import invalid_config
from nlilab.wiring.config_shorthand import Values, merged, spell_out, with_nulls
from nlilab.wiring.private_values import with_placeholders
from nlilab.wiring.schema import Config
from nlilab.wording import suggest

_CAPS = ("max_steps", "max_train_rows", "max_validation_rows", "max_pairs")
_SECTIONS_WITH_DEFAULTS = ("figures", "slurm", "datasets", "collection", "evaluation", "train", "audit")


def load_config(user: Values, presets: Path = ROOT / "config/presets", *, preset_caps: bool = True) -> Config:
    """A user's own data is run without `preset_caps`: only the caps that they wrote apply to it."""
    user = with_nulls(user)
    name = user.get("preset", "demo")
    names = sorted(path.stem for path in presets.glob("*.yaml"))
    if name not in names:
        raise InputError(f"unknown preset {name!r}; {suggest(name, names)}")
    preset = yaml.safe_load((presets / f"{name}.yaml").read_text(encoding="utf-8"))
    if not preset_caps:
        preset = _without_caps(preset)
    config = _laid_over(preset, name, user)
    if name != "paper":
        return config
    trainings = FinishedTrainings(Path(config.results_dir).expanduser())
    if not trainings:
        return config
    former_presets = [merged(preset, {"data_study": {"training": training}}) for training in FORMER_TRAININGS]
    candidates = [config, *(_laid_over(former, name, user) for former in former_presets)]
    return max(candidates, key=lambda candidate: trainings.count_kept(candidate.data_study.model_dump()))


class _Plugins(BaseModel):
    plugins: Distinct[Folder] = []


def _load_plugins(values: Values) -> None:
    try:
        load_plugins(_Plugins.model_validate(values).plugins)
    except InputError as error:
        if not isinstance(error.__cause__, ModuleNotFoundError):
            raise
        remedy = "The Python that runs Snakemake loads each plug-in too, even with --sdm conda, so install it there"
        raise InputError(f"{error}. {remedy}") from None


def _laid_over(preset: Values, name: str, user: Values) -> Config:
    defaults: Values = {"preset": name, "results_dir": f"results/{name}"}
    defaults |= {section: {} for section in _SECTIONS_WITH_DEFAULTS}
    values = merged(defaults | deepcopy(preset), user)
    if user.get("redraw") in (True, "true"):
        values["data_dir"] = None  # a copied results folder may name one that isn't here
    try:
        # First, since a plug-in can add a test set, or keys to a model's entry.
        _load_plugins(values)
        spell_out(values, preset, user)
        config = Config.model_validate(values)
    except ValidationError as error:
        raise invalid_config(error, user) from None
    check_names(config)
    return config


def _without_caps(section: Values) -> Values:
    return {
        key: _without_caps(value) if isinstance(value, dict) else value
        for key, value in section.items()
        if key not in _CAPS
    }


def save_config(config: Config, path: Path, uncapped: Config | None = None) -> None:
    """Every value in force, as a file that `--configfile` takes.

    The preset's caps are left out if `uncapped` lifts them. Read back from the file, they would count as the user's.
    """
    values = config.model_dump()
    if uncapped:
        _drop_lifted_caps(values, uncapped.model_dump())
    _drop_repeats(values["data_study"])
    values = with_placeholders(values, path.parent)
    with replacing(path) as file:
        yaml.safe_dump(values, file, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _drop_repeats(study: Values) -> None:
    """A user is told to change these under `training`, which a copy under each kind of job would overrule."""
    for training in study["training_by_task"].values():
        for key in ("optimizer", "conventions"):
            if training[key] == study["training"][key]:
                del training[key]


def _drop_lifted_caps(section: Values, uncapped: Values) -> None:
    for key, value in list(section.items()):
        if isinstance(value, dict):
            _drop_lifted_caps(value, uncapped[key])
        elif key in _CAPS and value != uncapped[key]:
            del section[key]
