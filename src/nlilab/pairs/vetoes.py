"""The reasons not to negate a main verb that has been found."""

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, is_adverb, is_finite, is_punctuation, is_verb, starts_with
from nlilab.pairs.doubts import is_doubtful
from nlilab.pairs.parses import Node
from nlilab.pairs.skips import Reason


def veto(text: str, main: MainVerb) -> Reason | None:
    """Why "not" would read badly here, if it would."""
    if _is_question(main):
        return Reason.QUESTION
    if _is_negative(main):
        return Reason.NEGATIVE
    if _is_formula(main):
        return Reason.FORMULA
    if _is_report_tag(main):
        return Reason.REPORT_TAG
    if _is_inverted(main):
        return Reason.INVERTED
    if _resists_negation(main):
        return Reason.POLARITY
    if main.spoken and _breaks_off(main):
        return Reason.DISFLUENT
    if _is_cut_short(main):
        return Reason.FRAGMENT
    if is_doubtful(text, main):
        return Reason.DOUBTFUL
    return None


def _is_question(main: MainVerb) -> bool:
    """Whether this is a question that the parser took for a statement."""
    if len(main.subject) == 1 and main.subject[0].word in wc.WH_WORDS - {"which"}:
        return True
    return main.words[0].word in wc.AUXILIARIES and main.words[-1].word == "?"


def _is_negative(main: MainVerb) -> bool:
    start = main.subject[0].index if main.subject else main.verb.index
    clause = main.words[start : main.verb.index] + main.predicate
    if any(word.word in wc.NEGATIVES for word in clause):
        return True
    if any(word.word in wc.NEGATIVES - {"no"} for word in main.words[max(start - 2, 0) : start]):
        return True
    return bool(main.subject) and main.subject[0].word in ("few", "little") and main.subject[0].label != "NNP"


def _is_formula(main: MainVerb) -> bool:
    if starts_with(main.words[main.verb.index :], wc.VERB_FORMULAS):
        return True
    if main.spoken and main.before and starts_with([main.before[-1], main.verb], wc.PARENTHETICALS):
        return True
    if main.imperative:
        bare = not main.after or is_punctuation(main.after[0])
        return bare or starts_with(main.words[main.verb.index :], wc.IMPERATIVE_FORMULAS) > 0
    return starts_with([main.subject[-1], main.verb, *main.after], wc.CLAUSE_FORMULAS) > 0


def _is_report_tag(main: MainVerb) -> bool:
    """Whether this is the "he said" after, or inside, a quotation."""
    if main.imperative:
        return False
    lead_in = main.words[: main.subject[0].index]
    if main.verb.word not in wc.REPORTING_VERBS:
        # Any verb can report in fiction: 'Fine,' she shrugged.
        return [word.label for word in lead_in[-2:]] == [",", "''"] and lead_in[0].label == "``"
    quoted_before = any(is_punctuation(word) for word in main.before[1:]) and bool(lead_in)
    rest = main.complement
    if not rest or rest[0].label == ".":
        return True
    return quoted_before and (rest[0].label == "," or rest[0].word in ("with", "in", "as"))


def _is_inverted(main: MainVerb) -> bool:
    if main.imperative:
        return False
    if _follows_place(main):
        return True
    previous = main.before[-1]
    if main.verb.word in wc.REPORTING_VERBS and is_punctuation(previous):
        return bool(main.after) and main.after[0].label in ("NNP", "DT", "PRP")
    if previous.word in ("so", "neither", "nor") and main.verb.word in wc.AUXILIARIES:
        return True
    if main.verb.word not in wc.AUXILIARIES:
        return False
    if main.spoken:
        # "okay are you ready", with a filler taken for the subject.
        following = [word.word for word in main.after[:2]]
        asks = following[:1] in (["you"], ["it"]) and following[1:] not in (["know"], ["'s"])
        return asks and main.subject[-1].word not in wc.SUBJECT_PRONOUNS
    return bool(main.after) and main.after[0].word in wc.NOMINATIVES


def _follows_place(main: MainVerb) -> bool:
    """Whether the parser has cut a subject out of an opening place: "Beside Mill Lane is an inn"."""
    if main.spoken or main.verb.word not in wc.BE | wc.LOCATIVE_VERBS or not main.complement:
        return False
    if main.words[0].word not in wc.PLACE_WORDS or main.subject[-1].word in wc.SUBJECT_PRONOUNS:
        return False
    if any(map(is_punctuation, main.before)):
        # "Beside Mill Lane, a quiet street, is an inn"
        return main.subject[0].word in ("a", "an") and main.before[-1].label == ","
    return main.complement[0].label in ("DT", "CD") or main.subject[0].label.startswith("NN")


def _resists_negation(main: MainVerb) -> bool:
    """Whether the clause has a word that lives in positive clauses only: "is not somewhat small"."""
    after = [word for word in main.after if word.word not in wc.OUTER_ADVERBS | wc.HESITATIONS]
    if starts_with(after, wc.POSITIVE_AFTER_VERB):
        return True
    if main.before and main.before[-1].word in wc.POSITIVE_BEFORE_VERB:
        return True
    existential = bool(main.subject) and main.subject[-1].word == "there"
    if existential and main.complement:
        first = main.complement[0]
        if first.word.startswith(("some", "several")) or first.word == "the" or first.label == "NNP":
            return True
    up_to_a_pause = []
    for word in main.predicate:
        if word.word in (".", ",", "uh", "um", "yeah", "and"):
            break
        up_to_a_pause.append(word.word)
    return up_to_a_pause[-1:] == ["too"] or up_to_a_pause[-2:] == ["as", "well"]


def _breaks_off(main: MainVerb) -> bool:
    """Whether the speaker drops the clause soon after its verb."""
    word = main.verb.word
    rest = main.complement
    if not rest:
        return not main.after or main.after[-1].word in wc.HESITATIONS | {"just", "really"}
    first = rest[0]
    if first.word in wc.JOINERS | {"yeah", "because"}:
        return True
    if word in wc.MODALS and (not is_verb(first) or first.word in wc.TENSED_AUXILIARIES):
        return True
    # "that's what that's what we have"
    if [later.word for later in rest[1:3]] == [main.subject[-1].word, word] and first.word in wc.WH_WORDS:
        return True
    if word not in wc.CLAUSE_TAKING_VERBS and _starts_a_new_clause(rest):
        return True
    if first.word in wc.TENSED_AUXILIARIES - {"had"}:
        return True
    if word in wc.BE and first.label in ("VBP", "VBZ") and is_finite(first):
        return True
    return all(later.word in wc.DANGLING | wc.HESITATIONS for later in rest)


def _starts_a_new_clause(complement: list[Node]) -> bool:
    """Whether a new clause starts before the verb has a complement: "it was a it's a good one"."""
    for index, word in enumerate(complement[:4]):
        next_word = complement[index + 1].word if index + 1 < len(complement) else ""
        if word.word in wc.NOMINATIVES or (word.word in wc.SUBJECT_PRONOUNS and next_word in wc.AUXILIARIES):
            return True
        if word.word not in wc.DANGLING | wc.HESITATIONS | {"be", "been", "got"} and not is_adverb(word):
            return False
    return False


def _is_cut_short(main: MainVerb) -> bool:
    """MNLI splits some sentences at a colon, and loses what the verb introduces."""
    if main.spoken or main.verb.word in wc.AUXILIARIES:
        return False
    return not main.after and not main.imperative
