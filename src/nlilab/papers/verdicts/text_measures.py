"""The numbers of Tables 2 and 3, and how strongly a training set's words give away its labels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nlilab.auditing.word_counts import merge_neutral, smoothed_pmi, word_label_pmi
from nlilab.caveats import Kind
from nlilab.data.words import tokens
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import Key, Measured
from nlilab.records import Example, SurveyRecord
from nlilab.stats.intervals import resampled_sums, too_few
from nlilab.stats.resampled_metrics import clusters_of

STRONGEST = 4
"""As many words as Table 3 prints."""
_CHOSEN = Kind.CHOSEN_WORDS.says(
    "the interval keeps the strongest words fixed, though another sample might have others."
)


def _measured(
    scores: np.ndarray, survey: SurveyRecord, doubts: Sequence[str] = (), notes: Sequence[str] = ()
) -> Measured:
    of_data = survey["data"]["caveats"]
    return Measured(scores, paper_setting.of_data(of_data), list(doubts), [*of_data, *notes])


def table_cells(
    survey: SurveyRecord, statistics: pd.DataFrame, words: pd.DataFrame, printed: Iterable[Key]
) -> Iterator[tuple[Key, Measured]]:
    """Those of the `printed` cells that are about this data set. A printed word need not be among our strongest."""
    name = survey["dataset"]
    wanted = [key for key in printed if key.dataset in (name, f"{name}_two_class")]
    tables = {("text_statistics", name): statistics.set_index(statistics["label"].replace("all", "premise"))}
    for dataset in {key.dataset for key in wanted if key.name == "word_label_pmi"}:
        counts = words if dataset == name else merge_neutral(words)
        every = pd.MultiIndex.from_product([sorted({*counts[column]}) for column in ("word", "label")])
        counts = counts.set_index(["word", "label"])["count"].reindex(every, fill_value=0)
        pmi = word_label_pmi(counts.rename_axis(["word", "label"]).reset_index())
        tables["word_label_pmi", dataset] = pmi.set_index(pmi["word"] + ", " + pmi["label"])
    for key in wanted:
        if (table := tables.get((key.name, key.dataset))) is not None:
            absent = 0.0 if key.metric in ("count", "total") else np.nan
            yield key, _measured(np.array([[table[key.metric].get(key.item, absent)]], float), survey)


def _association(survey: SurveyRecord, examples: Sequence[Example], words: pd.DataFrame) -> Measured:
    """The mean PMI of the strongest words. Resamples keep those words, and the size of the vocabulary."""
    top = word_label_pmi(words).head(STRONGEST)
    hypotheses = [tokens(example["hypothesis"]) for example in examples]
    counts = np.array([[hypothesis.count(word) for word in top["word"]] for hypothesis in hypotheses])
    lengths = np.array([[len(hypothesis)] for hypothesis in hypotheses])
    labelled = np.array([[example["label"]] for example in examples]) == top["label"].to_numpy(str)
    clusters = clusters_of(examples)
    sums = (resampled_sums(values, clusters) for values in (counts * labelled, counts, lengths * labelled, lengths))
    scores = smoothed_pmi(*sums, vocabulary=words["word"].nunique()).mean(axis=1, keepdims=True)
    return _measured(scores, survey, too_few(clusters, "premises"), [_CHOSEN])


def associations(
    survey: SurveyRecord, examples: Sequence[Example], words: pd.DataFrame
) -> Iterator[tuple[Key, Measured]]:
    """With all its labels, and without its neutral examples, which is how it compares with CONTRAST."""
    key = Key("word_label_pmi", "", survey["dataset"], "strongest", "pmi")
    yield key, _association(survey, examples, words)
    if decided := [example for example in examples if example["label"] != "neutral"]:
        yield key._replace(metric="decided_pmi"), _association(survey, decided, words[words["label"] != "neutral"])
