"""The numbers of Tables 2 and 3, and how strongly a training set's words give away its labels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nlilab.auditing.word_counts import merge_neutral, smoothed_pmi, word_label_pmi
from nlilab.caveats import Kind
from nlilab.data.words import tokens
from nlilab.examples import Example
from nlilab.outputs import Survey
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import Key, Measured
from nlilab.stats.intervals import resampled_sums, too_few
from nlilab.stats.resampled_metrics import clusters_of

STRONGEST = 4
"""As many words as Table 3 prints."""
_CHOSEN = Kind.CHOSEN_WORDS.says(
    "the interval keeps the strongest words fixed, though another sample might have others."
)


def _measured(scores: np.ndarray, survey: Survey, doubts: Sequence[str] = (), notes: Sequence[str] = ()) -> Measured:
    data_caveats = survey.record["data"]["caveats"]
    return Measured(scores, paper_setting.of_data(data_caveats), list(doubts), [*data_caveats, *notes])


def _pmi_by_item(words: pd.DataFrame) -> pd.DataFrame:
    """Indexed by "word, label", for every word with every label: a printed word need not be among our strongest."""
    levels = [sorted(set(words["word"])), sorted(set(words["label"]))]
    every_item = pd.MultiIndex.from_product(levels, names=["word", "label"])
    counts = words.set_index(["word", "label"])["count"].reindex(every_item, fill_value=0)
    pmi = word_label_pmi(counts.reset_index())
    return pmi.set_index(pmi["word"] + ", " + pmi["label"])


def table_cells(survey: Survey, printed: Iterable[Key]) -> Iterator[tuple[Key, Measured]]:
    """Our numbers for those of the `printed` cells that are about this data set."""
    name = survey.record["dataset"]
    wanted = [key for key in printed if key.dataset in (name, f"{name}_two_class")]
    statistics = survey.statistics.set_index(survey.statistics["label"].replace("all", "premise"))
    tables = {("text_statistics", name): statistics}
    for dataset in {key.dataset for key in wanted if key.name == "word_label_pmi"}:
        words = survey.words if dataset == name else merge_neutral(survey.words)
        tables["word_label_pmi", dataset] = _pmi_by_item(words)
    for key in wanted:
        table = tables.get((key.name, key.dataset))
        if table is not None:
            if_absent = 0.0 if key.metric in ("count", "total") else np.nan
            value = table[key.metric].get(key.item, if_absent)
            yield key, _measured(np.array([[value]], float), survey)


def _association(survey: Survey, examples: Sequence[Example], words: pd.DataFrame) -> Measured:
    """The mean PMI of the strongest words. Resamples keep those words, and the size of the vocabulary."""
    strongest = word_label_pmi(words).head(STRONGEST)
    strongest_words = list(strongest["word"])
    hypotheses = [tokens(example["hypothesis"]) for example in examples]
    labels = np.array([example["label"] for example in examples])
    # [examples, words], but for the lengths, which are [examples, 1].
    counts = np.array([list(map(hypothesis.count, strongest_words)) for hypothesis in hypotheses])
    has_words_label = labels[:, None] == strongest["label"].to_numpy(str)
    lengths = np.array([[len(hypothesis)] for hypothesis in hypotheses])
    clusters = clusters_of(examples)
    pmi = smoothed_pmi(
        resampled_sums(counts * has_words_label, clusters),
        resampled_sums(counts, clusters),
        resampled_sums(lengths * has_words_label, clusters),
        resampled_sums(lengths, clusters),
        vocabulary=words["word"].nunique(),
    )
    return _measured(pmi.mean(axis=1, keepdims=True), survey, too_few(clusters, "premises"), [_CHOSEN])


def associations(survey: Survey, examples: Sequence[Example]) -> Iterator[tuple[Key, Measured]]:
    """The set's association with all its labels, and without neutral examples, which is how CONTRAST compares."""
    key = Key("word_label_pmi", "", survey.record["dataset"], "strongest", "pmi")
    yield key, _association(survey, examples, survey.words)
    decided = [example for example in examples if example["label"] != "neutral"]
    if decided:
        decided_words = survey.words[survey.words["label"] != "neutral"]
        yield key._replace(metric="decided_pmi"), _association(survey, decided, decided_words)
