"""Check a finding against the rows that it cites, in a way that shares no code with how it was made."""

import re
import statistics

import pytest

from nlilab import Finding
from nlilab.data.releases.catalogue import title
from nlilab.storage import parse_table, read_record


def count_in_first(rows):
    return round(rows["value"].iloc[0] * rows["count"].iloc[0] / 100)


def superglue_score(rows):
    """A task's metrics weigh as one task, and the restarts are averaged."""
    return rows.groupby(["seed", "task"])["value"].mean().groupby("seed").mean().mean()


DERIVED = {
    "challenge_metrics": count_in_first,
    "model_switches": count_in_first,
    "easy_hard": lambda rows: rows.loc[rows["subset"] == "easy", "value"].median(),
    "nli_accuracy": lambda rows: rows.loc[rows["evaluation"] == rows["evaluation"].iloc[0], "value"].median(),
    "served_requests": lambda rows: rows[["refused", "unreadable", "cut_off"]].to_numpy().sum(),
    "transfer": superglue_score,
    "data_map": lambda rows: list(rows["region"]).count("hard") / len(rows),
}
"""By table, how to get a number that is no plain statistic of its rows."""
STATISTICS = {
    "first": lambda cells: cells[0],
    "mean": statistics.fmean,
    "median": statistics.median,
    "sum": sum,
    "distinct": lambda cells: len(set(cells)),
}
IN_WORDS = {0: r"\b(no|none|neither)\b", 1: r"\bone\b"}
NUMERAL = re.compile(r"(?<![\w.])([-+]?)(\d[\d,]*(?:\.(\d+))?)(%?)")


def states(sentence, number):
    """Whether the sentence has the number, as rounded there. A fraction can be given as a percentage."""
    if number in IN_WORDS and re.search(IN_WORDS[number], sentence, re.IGNORECASE):
        return True
    for sign, digits, decimals, percent in NUMERAL.findall(sentence):
        stated = float(sign + digits.replace(",", ""))
        meant = [number, 100 * number] if percent else [number]
        if any(abs(stated - value) <= 0.5001 * 10 ** -len(decimals) for value in meant):
            return True
    return False


def recomputed(evidence, rows):
    if evidence.statistic == "derived":
        return DERIVED[evidence.table](rows)
    if evidence.statistic == "count":
        return len(rows)
    return STATISTICS[evidence.statistic](list(rows[evidence.column].dropna()))


def check(finding, tables):
    evidence = finding.evidence
    table = tables[evidence.table]
    assert evidence.rows, f"no evidence: {finding}"
    assert set(evidence.rows) <= set(range(len(table))), f"no such rows: {finding}"
    assert len(set(evidence.rows)) == len(evidence.rows), f"a row counts twice: {finding}"
    rows = table.iloc[list(evidence.rows)]

    for column, name in finding.subject.columns().items():
        assert set(rows[column]) == {name}, f"rows of another subject: {finding}"
    if finding.check:
        assert title(finding.subject.dataset) in finding.sentence, f"the sentence names another subject: {finding}"

    if finding.number is None:
        assert (finding.measure, finding.interval) == ("", None)
        return
    assert finding.measure
    assert finding.number == pytest.approx(recomputed(evidence, rows)), f"the rows give another number: {finding}"
    assert states(finding.sentence, finding.number), f"the sentence has another number: {finding}"
    ends = tuple(rows.iloc[0][list(evidence.interval_columns)]) if evidence.interval_columns else None
    assert finding.interval == ends, f"the rows give another interval: {finding}"


def check_result(result):
    """Returns the tables that have a finding with a number."""
    for finding in result.all_findings:
        check(finding, result.tables)
    return {finding.evidence.table for finding in result.all_findings if finding.number is not None}


def check_folder(folder):
    """The same, from the records and tables that were saved."""
    with_numbers = set()
    for path in (folder / "tables").glob("*.json"):
        record = read_record(path)
        tables = {path.stem: parse_table(path.with_suffix(".tsv").read_bytes(), record.get("text_columns", ()))}
        for finding in map(Finding.from_record, record["findings"]):
            check(finding, tables)
            if finding.number is not None:
                with_numbers.add(path.stem)
    return with_numbers
