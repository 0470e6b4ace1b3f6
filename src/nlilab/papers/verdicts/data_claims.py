"""The tests of Bowman et al.'s conclusions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nlilab.data.releases.catalogue import DATASETS, NO_TRAINING, title
from nlilab.papers.verdicts.conclusions import Check, Claim
from nlilab.papers.verdicts.measured import Key, Measured, Measures, average, derived
from nlilab.stats.intervals import as_difference, deviation_ratio, multi_bootstrap

PROTOCOLS = ("paragraph", "edit_premise", "edit_other", "contrast")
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


def _difference(check: Check, first: Measured | None, second: Measured | None) -> Check:
    if not first or not second:
        return check
    measured = derived(first.scores - second.scores, [first, second])
    effect = multi_bootstrap(measured.scores)
    if check.unit == "points":
        effect = as_difference(effect, measured.clusters, 100)
    return replace(check, effect=effect, measured=measured)


def _less(check: Check, measures: Measures, key: Key, other: str) -> Check:
    """The number at `key`, less the same for another data set. The check's `test` says which number that is."""
    test = f"{check.test}: {title(key.dataset)} less {title(other)}"
    return _difference(replace(check, test=test), measures.get(key), measures.get(key._replace(dataset=other)))


def _helps(measures: Measures, key: Key) -> Iterator[Check]:
    trained = {title(name): measures[one] for name in DATASETS if (one := key._replace(dataset=name)) in measures}
    plain, sets = measures.get(key._replace(dataset=NO_TRAINING)), ", ".join(trained) or "the NLI sets"
    check = Check(HELPS, f"SuperGLUE: the mean of {sets} less None", "points", "above", 0, key.model)
    yield (check := _difference(check, average(list(trained.values())) if trained else None, plain))

    test = f"Deviation between restarts: that of {sets}, pooled, over that of None"
    check = replace(check, test=test, unit="ratio", side="below", threshold=1)
    if plain and check.measured:
        effect = deviation_ratio(np.array([one.scores[0] for one in trained.values()]), plain.scores[0])
        check = replace(check, effect=effect)
    yield check


def _transfer(measures: Measures, model: str) -> Iterator[Check]:
    base = Key("transfer", model, "base", "overall", "mean")
    yield from _helps(measures, base)
    ahead = Check(BASE_IS_BEST, "SuperGLUE", "points", "above", 0, model)
    for name in PROTOCOLS:
        yield _less(ahead, measures, base, name)
        seven = replace(ahead, claim=WITHOUT_WSC, test="SuperGLUE without WSC")
        yield _less(seven, measures, base._replace(item="without_wsc"), name)
    for name in SAMPLES:
        yield _less(replace(ahead, claim=AS_GOOD, threshold=-MARGIN), measures, base, name)
    yield _less(replace(ahead, claim=ANLI), measures, base._replace(dataset="anli"), "mnli")
    yield _less(replace(ahead, claim=ANLI, side="below"), measures, base._replace(dataset="anli_8.5k"), "mnli_8.5k")


def _diagnostic(measures: Measures, model: str) -> Iterator[Check]:
    """CONTRAST has no three-class score."""
    check = Check(DIAGNOSTIC, "Matthews correlation", "points", "below", MARGIN, model)
    for name in PROTOCOLS[:-1]:
        yield _less(check, measures, Key("nli_accuracy", model, name, "diagnostic", "mcc"), "base")


def _artifacts(measures: Measures, model: str) -> Iterator[Check]:
    """CONTRAST is compared with BASE's entailments and contradictions, which have the same level of chance."""
    numbers = {
        ("Hypothesis-only accuracy", "points"): Key("hypothesis_only", model, "", "self", "accuracy"),
        ("Mean PMI of the four strongest words", "nats"): Key("word_label_pmi", "", "", "strongest", "pmi"),
    }
    for (test, unit), key in numbers.items():
        check = Check(ARTIFACTS, test, unit, "below", 0, model)
        for name in PROTOCOLS[:-1]:
            yield _less(check, measures, key._replace(dataset=name), "base")
        decided = key._replace(dataset=PROTOCOLS[-1], metric=f"decided_{key.metric}")
        yield _less(replace(check, test=f"{test}, without neutral examples"), measures, decided, "base")


def checks(measures: Measures) -> Iterator[Check]:
    for name, tests in {"transfer": _transfer, "nli_accuracy": _diagnostic, "hypothesis_only": _artifacts}.items():
        for model in dict.fromkeys(key.model for key in measures if key.name == name) or [""]:
            yield from tests(measures, model)
