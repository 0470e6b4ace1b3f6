"""Write out what a config only implies, before it is validated.

The values can be of any shape at this point. What has the wrong one is left alone, for the validation to report.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from nlilab.auditing.options import Auditing
from nlilab.data.releases.catalogue import TASKS
from nlilab.evaluation.options import set_entries
from nlilab.wiring.schema import STAGES

Values = dict[str, Any]
"""A config or a section of one, as YAML gives it."""
_TO_TEST_A_FILTER = ("mnli_mismatched", "hans", "monli", "scone", "nan_nli", "med", "cad")


def with_nulls(section: Mapping[str, object]) -> Values:
    """Snakemake passes nested `--config` values as strings, null among them."""
    values: Values = {}
    for key, value in section.items():
        if isinstance(value, Mapping):
            values[key] = with_nulls(value)
        else:
            values[key] = None if value in ("null", "None") else value
    return values


def merged(base: Mapping[str, object], over: Mapping[str, object]) -> Values:
    """Sections merge key by key, and any other value of `over` replaces that of `base`."""
    values: Values = dict(base)
    for key, value in over.items():
        section = base.get(key)
        if isinstance(section, Mapping) and isinstance(value, Mapping):
            values[key] = merged(section, value)
        elif isinstance(section, Mapping) and value is None:  # all its keys are commented out
            values[key] = dict(section)
        else:
            values[key] = value
    return values


def spell_out(values: Values, preset: Values, user: Values) -> None:
    """`values` are the user's, laid over the preset's."""
    if not isinstance(values["data_study"], dict):
        return
    _settle_trainings(values["data_study"], preset["data_study"], user.get("data_study") or {})
    if not all(isinstance(values[key], dict) for key in ("datasets", "evaluation", "audit")):
        return
    _move_test_sets(values["datasets"], values["evaluation"])
    if isinstance(values["data_study"]["datasets"], list):
        _list_own_datasets(values["datasets"], values["data_study"])
        _list_filtered(values["audit"], values["data_study"], values["evaluation"])


def _move_test_sets(datasets: Values, evaluation: Values) -> None:
    """A user's data set with no `train` is a test set. It comes last, unless `evaluation.sets` places it."""
    for name, keys in list(datasets.items()):
        if not isinstance(keys, dict) or "train" in keys or not keys.get("validation"):
            continue
        options = {key: value for key, value in keys.items() if key != "validation"}
        file = keys["validation"] if isinstance(keys["validation"], dict) else {"file": keys["validation"]}
        entry = merged({"name": name, **options}, file)
        sets = evaluation.get("sets") or []
        if not isinstance(sets, list):
            sets = set_entries(sets, {})
        if name not in sets:
            sets = [*sets, name]
        evaluation["sets"] = [entry if listed == name else listed for listed in sets]
        del datasets[name]


def _with_more(names: list[object], more: list[str]) -> list[object]:
    return [*names, *(name for name in more if name not in names)]


def _list_own_datasets(datasets: Values, study: Values) -> None:
    """A user's NLI set is in every table, last unless `data_study.datasets` places it."""

    def is_nli(keys: object) -> bool:
        return not isinstance(keys, dict) or str(keys.get("nli")).lower() != "false"

    study["datasets"] = _with_more(study["datasets"], [name for name, keys in datasets.items() if is_nli(keys)])


def _list_filtered(audit: Values, study: Values, evaluation: Values) -> None:
    """A filtered set and its random sample are data sets too, and their trainings are scored beside their source's."""
    try:
        auditing = Auditing(filter=audit.get("filter") or [])
    except ValidationError:
        return
    trained = evaluation.get("trained") or []
    if not auditing.filter or not isinstance(trained, list):
        return
    names = [*auditing.filter, *auditing.derived]
    study["datasets"] = _with_more(study["datasets"], names)
    evaluation["trained"] = _with_more(trained, names)
    evaluation["sets"] = evaluation.get("sets") or list(_TO_TEST_A_FILTER)


def _settle_trainings(study: Values, preset: Values, user: Values) -> None:
    """Give every kind of job its complete settings. Any value of the user's beats any of the preset's."""
    general = user.get("training") or {}
    by_task = user.get("training_by_task") or {}
    if not (isinstance(general, dict) and isinstance(by_task, dict)):
        return
    preset_by_task = preset.get("training_by_task", {})
    settled = {name: preset["training"] | preset_by_task.get(name, {}) | general for name in (*STAGES, *TASKS)}
    study["training_by_task"] = merged(settled, by_task)
