"""What is wrong with this data set?"""

from contextlib import closing

from nlilab.auditing import steps
from nlilab.auditing.audit_result import AuditResult
from nlilab.auditing.given_data import open_data, tables_in
from nlilab.auditing.options import AuditSpec
from nlilab.auditing.set_rows import TEXTS_AND_LABEL, SetRows
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.errors import InputError
from nlilab.evaluation.entries import given_models, prepared
from nlilab.evaluation.steps import MODEL
from nlilab.models.backend import SetRole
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


def _scored(runner: Runner, spec: AuditSpec, data: AuditedSet) -> LabelScores | None:
    if spec.model is None:
        return None
    # Here a list is one model's predictions, and not several models.
    plans = given_models([spec.model] if isinstance(spec.model, list) else spec.model)
    if len(plans) != 1:
        raise InputError("an audit takes one model")
    tables = [given.table for given in tables_in(spec.data)]
    with closing(prepared(plans[0], spec.device, tables)) as model:
        runner.give(MODEL, model, scored="judge")
        settings = {"model_name": model.name, "role": SetRole(data.record["title"], is_only_set=True)}
        return runner.get(steps.LABEL_SCORES, settings, name=WHOLE_SET, scored="judge")


@verb(AuditSpec)
def audit(spec: AuditSpec) -> AuditResult:
    check_folder(spec.out, "a report", files_among([spec.data, spec.model]))
    data = open_data(spec, "audit")
    with Runner(steps.STEPS, spec, out=spec.folder, device=spec.device) as runner:
        runner.give(steps.AUDITED_SET, SetRows.of(data), name=WHOLE_SET)
        scores = _scored(runner, spec, data)  # first, so that a model that can't be used wastes no time
        study = runner.get(steps.AUDIT, {"dataset": data.record["title"]}, name=WHOLE_SET)
        survey = surveyed(runner, WHOLE_SET, data)
        return AuditResult(data, study, survey, scores, spec).saved_to(spec.out)
