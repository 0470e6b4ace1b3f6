"""Each number in the findings of an audit and a filter on real data, against a count made from the files."""

import re
from collections import Counter, defaultdict

import pandas as pd
import pytest
from nltk.metrics.agreement import AnnotationTask

import nlilab
from crowds import open_data
from nlilab.auditing import study
from nlilab.auditing.features import is_word, phrases
from nlilab.data.releases.readers import protocol
from nlilab.data.words import tokens

pytestmark = pytest.mark.full


def numbers(sentence):
    """Those outside quotation marks."""
    text = re.sub(r'"[^"]*"', "", sentence)
    return [float(number.replace(",", "")) for number in re.findall(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?", text)]


def percent(count, among, digits=1):
    return round(100 * count / among, digits)


def sentence_with(result, words):
    (sentence,) = (finding for finding in result.findings if words in finding)
    return sentence


def said(result):
    return {check.check: numbers(check.finding) for check in result.checks.itertuples()}


def plain(text):
    return " ".join(text.casefold().split())


def are_near(first, second):
    def worded(text):
        return {phrase for phrase in phrases(text) if " " in phrase or is_word(phrase)}

    pairs = [(worded(first[text]), worded(second[text])) for text in ("premise", "hypothesis")]
    return all(len(a & b) >= 0.8 * len(a | b) for a, b in pairs)


def test_the_minimal_pairs_of_edit_premise_are_no_leak(real_data):
    files = {split: real_data / f"new-protocols/edit_premise/{split}.tsv" for split in ("train", "val")}
    train, val = (list(protocol(file)) for file in files.values())
    by_premise, labels = defaultdict(list), defaultdict(list)
    for row in train:
        by_premise[plain(row["premise"])].append(row)
    for row in train + val:
        labels[plain(row["premise"]), plain(row["hypothesis"])].append(row["label"])
    near = [[other for other in by_premise[plain(row["premise"])] if are_near(row, other)] for row in val]
    shared = sum(bool(by_premise[plain(row["premise"])]) for row in val)
    conflicts = sum(len(given) for given in labels.values() if len(set(given)) > 1)
    assert not any(other["label"] == row["label"] for row, others in zip(val, near, strict=True) for other in others)

    trained_on = {(plain(row["premise"]), plain(row["hypothesis"])) for row in train}
    copies = sum((plain(row["premise"]), plain(row["hypothesis"])) in trained_on for row in val)

    found = said(nlilab.audit(files))
    assert found["leakage"] == [len(val), sum(map(bool, near)), copies]
    assert found["shared_premises"] == [shared, len(val), 97.9]
    assert found["conflicts"] == [conflicts, len(train + val), percent(conflicts, len(train + val))]


@pytest.fixture(scope="module")
def crowd(real_data):
    """Writers in its training split, and five votes a row in the other."""
    folder = real_data / "annotated/ling-in-loop"
    files = {"train": folder / "train_round1_baseline.jsonl", "val": folder / "val_round1_base.jsonl"}
    train, val = (pd.read_json(file, lines=True) for file in files.values())
    return files, train, val, nlilab.z_filter(files, name="crowd")


def test_the_sizes_baselines_and_writers(crowd):
    files, train, val, filtered = crowd
    result, found, labels = filtered.before, said(filtered.before), Counter([*train["label"], *val["label"]])
    size = len(train) + len(val)
    shares = [percent(count, size) for count in (max(labels.values()), min(labels.values()))]
    assert numbers(sentence_with(result, "labelled rows")) == [size, len(train), len(val), len(labels), *shares]
    assert numbers(sentence_with(result, "could not be judged")) == [len(train), len(val)]

    # That the cheap models' answers are scikit-learn's is tested in test_audit.py.
    answers = study.study(open_data(files).rows, "nli")[0][: len(train)]
    commonest = percent(train["label"].value_counts().max(), len(train))
    for inputs in ("hypothesis", "premise", "overlap"):
        assert found[inputs] == [percent(answers[f"right_{inputs}"].sum(), len(train)), len(train), commonest]

    tested = [rows for _, rows in train.groupby("AnonId") if rows["premise"].nunique() >= 20]
    *_, writers, accuracy, pseudonym, count, majority, least, most = found["annotators"]
    who = result.annotators.set_index("annotator")["name"][f"Annotator {pseudonym:.0f}"]
    written = train[train["AnonId"].astype(str) == who]
    assert (writers, count) == (len(tested), len(written))
    assert accuracy == percent(answers["right_annotator"][written.index].sum(), count)
    assert majority == percent(written["label"].value_counts().max(), count)
    negation = r"(?i)\b(?:no|not|never|nobody|none|nothing|nowhere|neither|nor|cannot)\b(?!-)|n['\u2019]t\b"
    denials = [rows.query("label == 'contradiction'")["hypothesis"] for rows in tested]
    negated = [texts.str.contains(negation).mean() for texts in denials if len(texts) >= 20]
    assert [least, most] == [round(100 * min(negated)), round(100 * max(negated))]


def test_the_words(crowd):
    _, train, _, filtered = crowd
    result, chances = filtered.before, train["label"].value_counts(normalize=True)
    held = [set(phrases(text)) for text in train["hypothesis"]]

    def share(phrase, label):
        return (train["label"][[phrase in row for row in held]] == label).mean()

    marked = list(result.tables["shortcut_phrases"].itertuples())
    words = {row.phrase for row in marked if " " not in row.phrase}
    clearest = [round(100 * part) for row in marked[:3] for part in (share(row.phrase, row.label), chances[row.label])]
    guesses = [next((row.label for row in marked if row.phrase in holds), None) for holds in held]
    gain = sum((guess == label) - chances[guess] for guess, label in zip(guesses, train["label"], strict=True) if guess)
    assert said(result)["words"] == [len(words), len(marked) - len(words), *clearest, percent(gain, len(train))]

    distinct = train.drop_duplicates(["premise", "hypothesis", "label"])["hypothesis"]
    common = sum(count >= 20 for count in Counter(word for text in distinct for word in set(tokens(text))).values())
    holders = sum(marked[0].phrase in row for row in held)
    wanted = [len(words), common, clearest[0], holders, clearest[1]]
    assert numbers(sentence_with(result, "common hypothesis words")) == wanted

    bound = sentence_with(result, "most bound")
    word, label = re.search(r'is "(.+)": .* in (\w+) hypotheses', bound).groups()
    uses = train["hypothesis"].map(lambda text: tokens(text).count(word))
    assert numbers(bound)[:2] == [uses[train["label"] == label].sum(), uses.sum()]


def test_the_votes(crowd):
    _, _, val, filtered = crowd
    cast = val["annotator_labels"]
    contested = sum(3 * votes.count(label) < 2 * len(votes) for votes, label in zip(cast, val["label"], strict=True))
    task = AnnotationTask([(who, row, vote) for row, votes in enumerate(cast) for who, vote in enumerate(votes)])
    wanted = [contested, len(val), percent(contested, len(val)), round(task.alpha(), 2)]
    assert said(filtered.before)["contested"] == wanted


def test_the_filter(crowd):
    files, train, val, filtered = crowd
    kept = train.drop(filtered.removed.index)
    marked = [audit.tables["shortcut_phrases"].dropna(subset="z") for audit in (filtered.before, filtered.after)]
    wanted = [len(kept), len(train), percent(len(kept), len(train), 0), *(rows["phrase"].nunique() for rows in marked)]
    assert numbers(filtered.findings[0])[:5] == wanted

    before, after = (
        study.study(open_data({"train": rows, "val": files["val"]}).rows, "nli")[0] for rows in (train, kept)
    )
    for words, split, sets in [
        ("On the other splits", "validation", [val]),
        ("On the training", "train", [train, kept]),
    ]:
        right = [rows.loc[rows["split"] == split, "right_hypothesis"] for rows in (before, after)]
        commonest = dict.fromkeys(percent(rows["label"].value_counts().max(), len(rows)) for rows in sets)
        found = numbers(sentence_with(filtered, words))
        assert found[:2] + found[3:] == [*(percent(rows.sum(), len(rows)) for rows in right), *commonest]


def test_each_word_of_a_templated_set_is_commoner_under_its_label(real_data):
    marked = nlilab.audit(real_data / "challenge/monli/nmonli_train.jsonl").tables["shortcut_phrases"]
    assert (marked["share"] > marked["chance"] + 0.1).all()
