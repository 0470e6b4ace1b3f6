import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlilab.pairs.conjugators.lemminflect import lemma
from nlilab.pairs.negation import Reason, Skipped, is_negated, negate

# A case is: the premise | what it becomes, or the skip reason | its parse, with word/TAG for (TAG word).
NEGATED = """
She left. | She did not leave. | (S (NP She/PRP) (VP left/VBD) ./.)
The mill makes flour. | The mill does not make flour. | (S (NP The/DT mill/NN)
    (VP makes/VBZ (NP flour/NN)) ./.)
Owls hunt mice. | Owls do not hunt mice. | (S (NP Owls/NNS) (VP hunt/VBP (NP mice/NNS)) ./.)
We found it. | We did not find it. | (S (NP We/PRP) (VP found/VBD (NP it/PRP)) ./.)
They swam home. | They did not swim home. | (S (NP They/PRP) (VP swam/VBP (NP home/NN)) ./.)
Ann graded it. | Ann did not grade it. | (S (NP Ann/NNP) (VP graded/VBN (NP it/PRP)) ./.)
It is red. | It is not red. | (S (NP It/PRP) (VP is/VBZ red/JJ) ./.)
Ann can swim. | Ann can not swim. | (S (NP Ann/NNP) (VP can/MD (VP swim/VB)) ./.)
We ought to go. | We ought not to go. | (S (NP We/PRP) (VP ought/MD (S (VP to/TO (VP go/VB)))) ./.)
Ann has left. | Ann has not left. | (S (NP Ann/NNP) (VP has/VBZ (VP left/VBN)) ./.)
Ann has a cat. | Ann does not have a cat. | (S (NP Ann/NNP) (VP has/VBZ (NP a/DT cat/NN)) ./.)
We had to go. | We did not have to go. | (S (NP We/PRP) (VP had/VBD (S (VP to/TO (VP go/VB)))) ./.)
He used to ski. | He did not use to ski. | (S (NP He/PRP) (VP used/VBD (S (VP to/TO (VP ski/VB)))) ./.)
We do agree. | We do not agree. | (S (NP We/PRP) (VP do/VBP (VP agree/VB)) ./.)
We did the sums. | We did not do the sums. | (S (NP We/PRP) (VP did/VBD (NP the/DT sums/NNS)) ./.)
It's red. | It's not red. | (S (NP It/PRP) (VP 's/VBZ red/JJ) ./.)
She\u2019s gone. | She\u2019s not gone. | (S (NP She/PRP) (VP 's/VBZ (VP gone/VBN)) ./.)
We'll go. | We'll not go. | (S (NP We/PRP) (VP 'll/MD (VP go/VB)) ./.)
Ann's cat sleeps. | Ann's cat does not sleep. | (S (NP (NP Ann/NNP 's/POS) cat/NN) (VP sleeps/VBZ) ./.)
He often went. | He did not often go. | (S (NP He/PRP) (ADVP often/RB) (VP went/VBD) ./.)
He slowly rose. | He did not slowly rise. | (S (NP He/PRP) (ADVP slowly/RB) (VP rose/VBD) ./.)
She also sang. | She also did not sing. | (S (NP She/PRP) (ADVP also/RB) (VP sang/VBD) ./.)
It is still red. | It is still not red. | (S (NP It/PRP) (VP is/VBZ (ADVP still/RB) red/JJ) ./.)
He ate it and left. | He did not eat it and leave. | (S (NP He/PRP) (VP (VP ate/VBD (NP it/PRP)) and/CC
    (VP left/VBD)) ./.)
She buys and sells art. | She does not buy and sell art. | (S (NP She/PRP) (VP buys/VBZ and/CC sells/VBZ
    (NP art/NN)) ./.)
He ate it but left. | He did not eat it but left. | (S (NP He/PRP) (VP (VP ate/VBD (NP it/PRP)) but/CC
    (VP left/VBD)) ./.)
He ate it and was ill. | He did not eat it and was ill. | (S (NP He/PRP) (VP (VP ate/VBD (NP it/PRP)) and/CC
    (VP was/VBD ill/JJ)) ./.)
He said she came and left. | He did not say she came and left. | (S (NP He/PRP) (VP (VP said/VBD
    (SBAR (S (NP she/PRP) (VP came/VBD)))) and/CC (VP left/VBD)) ./.)
Ann sang and Bo danced. | Ann did not sing and Bo danced. | (S (S (NP Ann/NNP) (VP sang/VBD)) and/CC
    (S (NP Bo/NNP) (VP danced/VBD)) ./.)
If it rains, we stay. | If it rains, we do not stay. | (S (SBAR If/IN (S (NP it/PRP) (VP rains/VBZ))) ,/,
    (NP we/PRP) (VP stay/VBP) ./.)
Men who lie win. | Men who lie do not win. | (S (NP (NP Men/NNS) (SBAR (WHNP who/WP) (S (VP lie/VBP))))
    (VP win/VBP) ./.)
"Bo won," she said. | "Bo did not win," she said. | (S ``/`` (S (NP Bo/NNP) (VP won/VBD)) ,/, ''/''
    (NP she/PRP) (VP said/VBD) ./.)
Take the bus. | Do not take the bus. | (S (VP Take/VB (NP the/DT bus/NN)) ./.)
Please be quick. | Please do not be quick. | (S (INTJ Please/UH) (VP be/VB quick/JJ) ./.)
Let's go. | Let's not go. | (S (NP Let/NNP 's/POS) (VP go/VB) ./.)
BO WON. | BO DID NOT WIN. | (S (NP BO/NNP) (VP WON/VBD) ./.)
Bo  (a boy)  won . | Bo  (a boy)  did not win . | (S (NP Bo/NNP (PRN -LRB-/-LRB- a/DT boy/NN -RRB-/-RRB-))
    (VP won/VBD) ./.)
He won \\ | He did not win \\ | (S (NP He/PRP) (VP won/VBD (NP \\/SYM)))
yeah you know i uh like it | yeah you know i uh do not like it | (S (VP yeah/VB (S (NP you/PRP)
    (VP know/VBP (S (NP i/FW uh/FW) (VP like/VB (NP it/PRP)))))))
it's it's fine | it's it's not fine | (S (NP it/PRP) (VP 's/VBZ (S (NP it/PRP) (VP 's/VBZ fine/JJ))))
uh my car is old | uh my car is not old | (FRAG (VP uh/VB (SBAR (S (NP my/PRP$ car/NN) (VP is/VBZ old/JJ)))))
"""
SKIPPED = """
It is red. | BAD_PARSE | (S (NP It/PRP
It is red. | MISMATCH | (S (NP It/PRP) (VP is/VBZ blue/JJ) ./.)
Is it red? | QUESTION | (SQ Is/VBZ (NP it/PRP) red/JJ ?/.)
Will you go? | QUESTION | (S (NP Will/NNP you/PRP) (VP go/VBP) ?/.)
What will you do? | FRAGMENT | (S (NP What/WP) (VP will/MD (NP you/PRP) (VP do/VB)) ?/.)
A red door. | FRAGMENT | (NP A/DT red/JJ door/NN ./.)
Quince jam | FRAGMENT | (S (VP Quince/VB (NP jam/NN)))
It isn't red. | NEGATIVE | (S (NP It/PRP) (VP is/VBZ n't/RB red/JJ) ./.)
Nobody came. | NEGATIVE | (S (NP Nobody/NN) (VP came/VBD) ./.)
He hardly slept. | NEGATIVE | (S (NP He/PRP) (ADVP hardly/RB) (VP slept/VBD) ./.)
We saw no cats. | NEGATIVE | (S (NP We/PRP) (VP saw/VBD (NP no/DT cats/NNS)) ./.)
It is somewhat red. | POLARITY | (S (NP It/PRP) (VP is/VBZ (ADJP somewhat/RB red/JJ)) ./.)
We came too. | POLARITY | (S (NP We/PRP) (VP came/VBD (ADVP too/RB)) ./.)
Tea, she said. | REPORT_TAG | (S (NP Tea/NN) ,/, (NP she/PRP) (VP said/VBD) ./.)
Above it is a dome. | INVERTED | (SINV (PP Above/IN (NP it/PRP)) (VP is/VBZ) (NP a/DT dome/NN) ./.)
Upstairs is a bar. | INVERTED | (S (NP Upstairs/NNP) (VP is/VBZ (NP a/DT bar/NN)) ./.)
Above them all runs a road. | INVERTED | (S (PP Above/IN (NP them/PRP)) (NP all/DT) (VP runs/VBZ
    (NP a/DT road/NN)) ./.)
it was a we left | DISFLUENT | (S (NP it/PRP) (VP was/VBD (NP a/DT) (S (NP we/PRP) (VP left/VBD))))
I thank you. | FORMULA | (S (NP I/PRP) (VP thank/VBP (NP you/PRP)) ./.)
The dog's bowl. | DOUBTFUL | (S (NP The/DT dog/NN) (VP 's/VBZ (NP bowl/NN)) ./.)
The tax report. | DOUBTFUL | (S (NP The/DT tax/NN) (VP report/VBP) ./.)
A tool used to dig. | DOUBTFUL | (S (NP A/DT tool/NN) (VP used/VBD (S (VP to/TO (VP dig/VB)))) ./.)
Dog races draw crowds. | DOUBTFUL | (S (NP Dog/NN) (VP races/VBZ (VP draw/VB (NP crowds/NNS))) ./.)
We can and will go. | DOUBTFUL | (S (NP We/PRP) (VP can/MD and/CC will/MD (VP go/VB)) ./.)
"""


def cases(table):
    rows = [line.split(" | ") for line in table.replace("\n    ", " ").strip().splitlines()]
    return [pytest.param(text, expected, penn(short), id=text) for text, expected, short in rows]


def penn(short):
    return "(ROOT " + re.sub(r"([^\s()]+)/([^\s()]+)", r"(\2 \1)", short) + ")"


@pytest.mark.parametrize(("text", "expected", "parse"), cases(NEGATED))
def test_negates_the_main_verb(text, expected, parse):
    assert negate(text, parse, lemma) == expected


@pytest.mark.parametrize(("text", "reason", "parse"), cases(SKIPPED))
def test_skips_with_a_reason(text, reason, parse):
    with pytest.raises(Skipped) as skipped:
        negate(text, parse, lemma)
    assert str(skipped.value) == Reason[reason]


def test_every_reason_has_a_case():
    assert {case.values[1] for case in cases(SKIPPED)} == set(Reason.__members__)


@pytest.mark.parametrize("text", ["Not so", "I never", "cannot", "do n't", "isn\u2019t", "CAN'T", "isn`t"])
def test_finds_negation(text):
    assert is_negated(text)


@pytest.mark.parametrize("text", ["", "a knot", "nothing", "nevertheless", "notable", "Ann'the"])
def test_ignores_look_alikes(text):
    assert not is_negated(text)


@pytest.mark.parametrize(
    ("word", "tag", "base"),
    [("saw", "VBD", "see"), ("saws", "VBZ", "saw"), ("lay", "VBD", "lie"), ("Paid", "VBD", "pay")],
)
def test_lemma_follows_the_tag(word, tag, base):
    assert lemma(word, tag) == base


TOKENS = "it/PRP i/FW uh/UH is/VBZ 's/VBZ has/VBZ do/VB let/VB ran/VBD seen/VBN and/CC dog/NN ,/, ./. so/RB"
TREES = st.recursive(
    st.sampled_from(TOKENS.split()),
    lambda inner: st.builds(
        lambda label, children: f"({label} {' '.join(children)})",
        st.sampled_from(["S", "NP", "VP", "SBAR"]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=8,
)


@given(TREES, TREES)
def test_any_tree_gets_one_not_or_a_reason(subject, predicate):
    short = f"(S (NP {subject}) (VP {predicate}))"
    text = " ".join(re.findall(r"([^\s()]+)/", short))
    try:
        assert negate(text, penn(short), lemma).split().count("not") == 1
    except Skipped as skipped:
        assert str(skipped) in set(Reason)


@pytest.fixture(scope="module")
def dev_pairs(real_data):
    """(pairID, premise, negated premise). Failures name IDs only, as the sentences are held out."""
    pairs = []
    with (real_data / "multinli_1.0" / "multinli_1.0_dev_matched.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if row["gold_label"] == "-" or is_negated(row["sentence1"]) or is_negated(row["sentence2"]):
                continue
            try:
                negated = negate(row["sentence1"], row["sentence1_parse"], lemma)
            except Skipped:
                continue
            pairs.append((row["pairID"], row["sentence1"], negated))
    return pairs


def test_dev_matched_gives_enough_pairs(dev_pairs):
    count = len(dev_pairs)
    assert count >= 5000


def test_dev_matched_gains_exactly_one_not(dev_pairs):
    wrong = [key for key, _, negated in dev_pairs if len(re.findall(r"(?i)\bnot\b", negated)) != 1]
    assert wrong == []


def only_verbs_changed(text, negated):
    if re.sub(r"(?i) not\b", "", negated) == text:
        return True
    old, new = (re.split(r"([^\W\d_]+)", each) for each in (text, re.sub(r"(?i)(do|does|did) not ", "", negated)))
    return len(old) == len(new) and all(
        after.lower() in (before.lower(), lemma(before, "VBD"), lemma(before, "VBZ"))
        for before, after in zip(old, new, strict=True)
        if before != after
    )


def test_dev_matched_is_unchanged_outside_the_edit(dev_pairs):
    wrong = [key for key, text, negated in dev_pairs if not only_verbs_changed(text, negated)]
    assert wrong == []
