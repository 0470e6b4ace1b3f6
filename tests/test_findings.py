"""Every finding is data, and agrees with the rows that it cites."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import nlilab
import planted
from crowds import crowd, reviews
from evidence import check, check_folder, check_result
from guessing import guesser, labelled_set
from nlilab import Finding, Severity, analyses
from nlilab.findings import Check, Evidence, Subject
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.headline import headline

STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def audited():
    train = crowd(600)
    return nlilab.audit({"train": train, "dev": pd.concat([crowd(150, seed=1, votes=True), train[:6]])}, name="crowd")


def of_check(result, name):
    return next(finding for finding in result.all_findings if finding.check and finding.check.name == name)


def test_those_of_an_audit_in_memory_and_as_saved(audited, tmp_path):
    with_numbers = check_result(audited)
    assert with_numbers == {name for name in audited.tables if "." not in name} - {"examples"}
    audited.save(tmp_path)
    assert check_folder(tmp_path) == with_numbers
    saved = json.loads((tmp_path / "tables/repeated_rows.json").read_bytes())["findings"]
    in_memory = [finding for finding in audited.all_findings if finding.evidence.table == "repeated_rows"]
    assert list(map(Finding.from_record, saved)) == in_memory


def test_those_of_single_texts_and_of_a_filter():
    assert "shortcut_baselines" in check_result(nlilab.audit(reviews(300)))
    assert check_result(nlilab.z_filter({"train": crowd(600), "dev": crowd(90, seed=1)})) == {"filtered_shortcuts"}


def test_those_of_an_evaluation():
    table = labelled_set()
    models = {"good": guesser(table, 3, seed=0)[1], "poor": guesser(table, 0.1, seed=1)[1]}
    assert {"model_comparison", "model_switches"} <= check_result(nlilab.evaluate(models, sets=table))


@pytest.mark.full
def test_those_of_an_explanation(tmp_path):
    planted.save(tmp_path, [5, 41])
    result = nlilab.explain(str(tmp_path), only="all", max_pairs=60)
    assert {"negation_switches", "mediation_layers", "not_neurons"} <= check_result(result)


@pytest.mark.full
def test_those_of_a_whole_run(run):
    assert {"shortcut_baselines", "nli_accuracy", "transfer", "negation_switches"} <= check_folder(run.results)


def test_a_planted_fault_has_its_severity_its_number_and_its_advice(audited):
    leakage = of_check(audited, "leakage")
    assert (leakage.severity, leakage.number, leakage.subject) == (Severity.FAULT, 6, Subject(dataset="crowd"))
    assert leakage.check.value == pytest.approx(100 * 6 / 156)
    assert leakage.advice.startswith("Remove each leaked row")
    premise = of_check(audited, "premise")
    assert (premise.severity, premise.advice) == (Severity.PASSED, "")
    assert premise.interval[0] <= premise.number <= premise.interval[1]


def test_a_measurement_with_a_grave_caveat_is_a_warning(audited):
    def overview(result):
        return next(finding for finding in result.all_findings if finding.evidence.table == "data_overview")

    rows = crowd(60)
    doubtful = overview(
        nlilab.audit(rows.assign(hypothesis=rows["premise"].where(rows.index % 3 == 0, rows["hypothesis"])))
    )
    assert (overview(audited).severity, doubtful.severity) == (Severity.NOTE, Severity.WARNING)
    assert doubtful.sentence.endswith("(Caveat: identical.)")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda finding: {"number": finding.number + 0.01}, "the rows give another number"),
        (lambda finding: {"interval": (0.0, 100.0)}, "another interval"),
        (lambda finding: {"text": finding.text.replace("gets ", "gets 1")}, "the sentence has another number"),
        (lambda finding: {"text": finding.text.replace("crowd", "SNLI")}, "names another subject"),
        (lambda finding: {"subject": Subject(dataset="snli")}, "rows of another subject"),
        (lambda finding: {"evidence": replace(finding.evidence, rows=(0,))}, "the rows give another number"),
        (lambda finding: {"evidence": replace(finding.evidence, rows=(99,))}, "no such rows"),
        (lambda finding: {"evidence": replace(finding.evidence, rows=())}, "no evidence"),
    ],
)
def test_the_check_catches_a_finding_that_is_wrong(audited, spoil, complaint):
    finding = of_check(audited, "hypothesis")
    with pytest.raises(AssertionError, match=complaint):
        check(replace(finding, **spoil(finding)), audited.tables)


def test_rows_keep_their_order_through_a_record_and_take_little_room():
    evidence = Evidence("table", (7, 3, 4, *range(10, 500_000), 0))
    assert evidence.to_record()["rows"] == "7-7 3-4 10-499999 0-0"
    assert Evidence.from_record(evidence.to_record()) == evidence


def test_findings_that_version_0_3_recorded_are_still_read():
    recorded = [
        {"text": "it moves by +0.2.", "about": "m, on the negation pairs", "own": True},
        {
            "text": "It leaks.",
            "about": "",
            "own": True,
            "dataset": "d",
            "check": "leakage",
            "value": 2,
            "advice": "Mend.",
        },
        {"text": "None.", "about": "", "own": True, "dataset": "d", "check": "duplicates", "value": 0, "advice": ""},
    ]
    findings = list(map(Finding.from_record, recorded))
    assert [finding.severity for finding in findings] == [Severity.NOTE, Severity.FAULT, Severity.PASSED]
    assert findings[1].check == Check("leakage", 2, "d")
    assert headline([("artifacts", findings)]) == [
        "It leaks. Mend.",
        "Of 2 checks of d, 1 showed no fault: duplicates.",
        "For m, on the negation pairs, it moves by +0.2.",
    ]


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
def test_stored_tables_give_findings_or_say_that_they_are_too_old(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, [member for member in stored if "out/tables/" in member.name], filter="data")
    too_old = set()
    for name in analyses.declared():
        if not (tmp_path / f"out/tables/{name}.json").is_file():
            continue
        computed = ComputedResult.read(name, analyses.load(name), tmp_path / "out")
        try:
            for finding in computed.findings:
                check(finding, {name: computed.tidy})
        except nlilab.InputError as error:
            assert "from another version of nlilab, and lacks the column" in str(error)
            too_old.add(name)
    is_from_before_0_3 = archive.name < "3"
    assert ("negation_switches" in too_old) if is_from_before_0_3 else not too_old
