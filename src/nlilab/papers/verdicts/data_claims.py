"""The tests of Bowman et al.'s conclusions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, title
from nlilab.papers.verdicts.conclusions import Claim, ClaimTest
from nlilab.papers.verdicts.measured import Key, Measured, Measures, average, derived, models_in
from nlilab.stats.intervals import as_difference, deviation_ratio, multi_bootstrap

THREE_CLASS_PROTOCOLS = ("paragraph", "edit_premise", "edit_other")
PROTOCOLS = (*THREE_CLASS_PROTOCOLS, "contrast")
SAMPLES = ("mnli_8.5k", "mnli_gov_8.5k", "anli_8.5k")
MARGIN = 0.5
"""In points: a lead that counts as none. With XLNet, the paper takes gaps of about this size as real."""

HELPS = Claim(1, "NLI intermediate training beats none, and lowers the variance between restarts.")
BASE_IS_BEST = Claim(2, "BASE transfers better than each of the four other protocols.")
WITHOUT_WSC = Claim(2, "BASE transfers better than each of the four without WSC too.")
AS_GOOD = Claim(3, "BASE transfers at least as well as the three 8.5k samples.")
ANLI = Claim(4, "The ANLI mix beats MNLI at full size, and loses at 8.5k.")
DIAGNOSTIC = Claim(5, "No protocol beats BASE on the diagnostic set.")
ARTIFACTS = Claim(6, "The new protocols lower hypothesis-only accuracy and word-label association.")


def _with_difference(test: ClaimTest, first: Measured | None, second: Measured | None) -> ClaimTest:
    """The test, with `first` less `second` as its effect. It stays unrun if either is missing."""
    if first is None or second is None:
        return test
    measured = derived(first.scores - second.scores, [first, second])
    effect = multi_bootstrap(measured.scores)
    if test.unit == "points":
        effect = as_difference(effect, measured.clusters, 100)
    return test.with_result(effect, measured)


def _compared(test: ClaimTest, measures: Measures, key: Key, dataset: str, other: str) -> ClaimTest:
    """The test of the number at `key` for one data set, less the same number for the other."""
    named = replace(test, description=f"{test.description}: {title(dataset)} less {title(other)}")
    return _with_difference(named, measures.get(key.on(dataset)), measures.get(key.on(other)))


def _nli_training_tests(measures: Measures, superglue: Key) -> Iterator[ClaimTest]:
    """All the NLI sets together, against no NLI training."""
    trained = {name: measures[superglue.on(name)] for name in DATASETS if superglue.on(name) in measures}
    untrained = measures.get(superglue.on(NO_TRAINING))
    titles = ", ".join(map(title, trained)) or "the NLI sets"

    description = f"SuperGLUE: the mean of {titles} less None"
    higher = ClaimTest(HELPS, description, "points", "above", 0, superglue.model)
    if trained:
        higher = _with_difference(higher, average(list(trained.values())), untrained)
    yield higher

    description = f"Deviation between restarts: that of {titles}, pooled, over that of None"
    steadier = ClaimTest(HELPS, description, "ratio", "below", 1, superglue.model)
    if untrained and higher.measured:
        scores_by_set = np.array([measured.scores[0] for measured in trained.values()])
        steadier = steadier.with_result(deviation_ratio(scores_by_set, untrained.scores[0]), higher.measured)
    yield steadier


def _transfer_tests(measures: Measures, model: str) -> Iterator[ClaimTest]:
    superglue = Key("transfer", model, "", "overall", "mean")
    without_wsc = superglue._replace(item="without_wsc")
    yield from _nli_training_tests(measures, superglue)

    best = ClaimTest(BASE_IS_BEST, "SuperGLUE", "points", "above", 0, model)
    best_without_wsc = ClaimTest(WITHOUT_WSC, "SuperGLUE without WSC", "points", "above", 0, model)
    for protocol in PROTOCOLS:
        yield _compared(best, measures, superglue, "base", protocol)
        yield _compared(best_without_wsc, measures, without_wsc, "base", protocol)

    as_good = ClaimTest(AS_GOOD, "SuperGLUE", "points", "above", -MARGIN, model)
    for sample in SAMPLES:
        yield _compared(as_good, measures, superglue, "base", sample)

    anli_wins = ClaimTest(ANLI, "SuperGLUE", "points", "above", 0, model)
    anli_loses = ClaimTest(ANLI, "SuperGLUE", "points", "below", 0, model)
    yield _compared(anli_wins, measures, superglue, "anli", "mnli")
    yield _compared(anli_loses, measures, superglue, "anli_8.5k", "mnli_8.5k")


def _diagnostic_tests(measures: Measures, model: str) -> Iterator[ClaimTest]:
    """CONTRAST is left out, since it has no three-class score."""
    key = Key("nli_accuracy", model, "", "diagnostic", "mcc")
    test = ClaimTest(DIAGNOSTIC, "Matthews correlation", "points", "below", MARGIN, model)
    for protocol in THREE_CLASS_PROTOCOLS:
        yield _compared(test, measures, key, protocol, "base")


def _protocols_against_base(test: ClaimTest, measures: Measures, key: Key) -> Iterator[ClaimTest]:
    """CONTRAST is compared with BASE's entailments and contradictions, which have the same level of chance."""
    for protocol in THREE_CLASS_PROTOCOLS:
        yield _compared(test, measures, key, protocol, "base")
    without_neutral = replace(test, description=f"{test.description}, without neutral examples")
    yield _compared(without_neutral, measures, key._replace(metric=f"decided_{key.metric}"), "contrast", "base")


def _artifact_tests(measures: Measures, model: str) -> Iterator[ClaimTest]:
    accuracy = ClaimTest(ARTIFACTS, "Hypothesis-only accuracy", "points", "below", 0, model)
    yield from _protocols_against_base(accuracy, measures, Key("hypothesis_only", model, "", "self", "accuracy"))
    association = ClaimTest(ARTIFACTS, "Mean PMI of the four strongest words", "nats", "below", 0, model)
    yield from _protocols_against_base(association, measures, Key("word_label_pmi", "", "", "strongest", "pmi"))


def claim_tests(measures: Measures) -> Iterator[ClaimTest]:
    """The tests for every model that was run. If none was, they are listed once, as not run."""
    tests_by_result = {
        "transfer": _transfer_tests,
        "nli_accuracy": _diagnostic_tests,
        "hypothesis_only": _artifact_tests,
    }
    for result, tests_of in tests_by_result.items():
        for model in models_in(measures, result) or [""]:
            yield from tests_of(measures, model)
