"""What is wrong with this data set?"""

from collections.abc import Mapping
from contextlib import closing

from nlilab.auditing import steps
from nlilab.auditing.audit_result import AuditResult, SetOutputs
from nlilab.auditing.comparing.comparison_result import ComparisonResult
from nlilab.auditing.comparing.given_sets import every_table, open_sets
from nlilab.auditing.given_data import open_data, tables_in
from nlilab.auditing.options import AuditSpec
from nlilab.auditing.pooling import with_pooling_noted
from nlilab.auditing.set_rows import TEXTS_AND_LABEL, SetRows
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.errors import InputError
from nlilab.evaluation.entries import given_models, prepared
from nlilab.evaluation.steps import MODEL
from nlilab.files import slug
from nlilab.models.backend import Backend, SetRole
from nlilab.options.specs import files_among, verb
from nlilab.outputs import LabelScores, Survey
from nlilab.pipeline.runner import Runner
from nlilab.result import check_folder

WHOLE_SET = "data"
"""Names the kept outputs of the set as it was given. Its own name needn't be fit for a path."""


def surveyed(runner: Runner, key: str, data: AuditedSet) -> Survey | None:
    """Bowman et al.'s tables are only for NLI. `key` names the kept outputs."""
    if data.record["kind"] != "nli":
        return None
    texts = data.rows.loc[are_tested_for_shortcuts(data.rows), TEXTS_AND_LABEL]
    runner.give(steps.TRAINING_TEXTS, SetRows(data.record, texts), dataset=key)
    return runner.get(steps.SURVEY, {"dataset": data.record["title"]}, dataset=key)


def _judge(spec: AuditSpec) -> Backend:
    # Here a list is one model's predictions, and not several models.
    plans = given_models([spec.model] if isinstance(spec.model, list) else spec.model)
    if len(plans) != 1:
        raise InputError("an audit takes one model")
    tables = every_table(spec) if spec.compare else tables_in(spec.data)
    return prepared(plans[0], spec.device, [given.table for given in tables])


def _scored(runner: Runner, spec: AuditSpec, sets: Mapping[str, AuditedSet]) -> dict[str, LabelScores]:
    if spec.model is None:
        return {}
    scores = {}
    with closing(_judge(spec)) as model:
        runner.give(MODEL, model, scored="judge")
        for key, data in sets.items():
            settings = {"model_name": model.name, "role": SetRole(data.record["title"], is_only_set=len(sets) == 1)}
            scores[key] = runner.get(steps.LABEL_SCORES, settings, name=key, scored="judge")
    return scores


def _outputs(runner: Runner, spec: AuditSpec, sets: Mapping[str, AuditedSet]) -> list[SetOutputs]:
    """The keys of `sets` name their kept outputs."""
    for key, data in sets.items():
        runner.give(steps.AUDITED_SET, SetRows.of(data), name=key)
    scores = _scored(runner, spec, sets)  # first, so that a model that can't be used wastes no time
    outputs = []
    for key, data in sets.items():
        study = runner.get(steps.AUDIT, {"dataset": data.record["title"]}, name=key)
        outputs.append(SetOutputs(data, study, surveyed(runner, key, data), scores.get(key)))
    return outputs


def _opened(spec: AuditSpec) -> dict[str, AuditedSet]:
    if spec.compare:
        return {slug(name): data for name, data in open_sets(spec).items()}
    if spec.original:
        raise InputError("original names one of several data sets, so it needs compare")
    consequence = (
        "were audited as one data set, so each number is for them together. If they are different data sets, "
        "run nlilab audit --compare NAME=FILE NAME=FILE."
    )
    return {WHOLE_SET: with_pooling_noted(open_data(spec, "audit"), spec, consequence)}


@verb(AuditSpec)
def audit(spec: AuditSpec) -> AuditResult | ComparisonResult:
    check_folder(spec.out, "a report", files_among([spec.data, spec.model]))
    sets = _opened(spec)
    with Runner(steps.STEPS, spec, out=spec.folder, device=spec.device) as runner:
        outputs = _outputs(runner, spec, sets)
        if spec.compare:
            return ComparisonResult(outputs, spec).saved_to(spec.out)
        return AuditResult(outputs[0], spec).saved_to(spec.out)
