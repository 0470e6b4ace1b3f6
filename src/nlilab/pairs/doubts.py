"""Signs that the parser has taken the wrong word for the main verb."""

from nlilab.pairs import word_classes as wc
from nlilab.pairs.clauses import MainVerb, is_finite, is_punctuation

_CLAUSE_MARKERS = wc.CLAUSE_STARTS | wc.SUBJECT_PRONOUNS | wc.SUBORDINATORS | wc.JOINERS | {"than"}


def is_doubtful(text: str, main: MainVerb) -> bool:
    return (
        _is_not_a_verb(text, main)
        or _is_in_scrap(text, main)
        or _disagrees(main)
        or _may_be_participle(main)
        or _has_rival(main)
        or _follows_missed_verb(main)
    )


def _is_not_a_verb(text: str, main: MainVerb) -> bool:
    verb = main.verb
    spelling = text[verb.start : verb.end]
    if not verb.word.replace("-", "").lstrip("'").isalpha():
        return True
    if text[verb.end : verb.end + 1].isalnum():
        # "gotta" is two tokens.
        return True
    if len(verb.word) < 2:
        # The "s" of a possessive that lost its apostrophe.
        return True
    if not main.imperative and spelling.istitle() and not spelling.isupper():
        # A name, or a word of a heading.
        return True
    if spelling.isupper() and not text.isupper() and verb.word not in wc.AUXILIARIES:
        # An acronym.
        return True
    if verb.word == "'s" and main.subject and main.subject[-1].word not in wc.CONTRACTING_SUBJECTS:
        # After a noun it is a possessive unless what comes next rules that out.
        rest = main.complement
        return not rest or not (rest[0].label in ("DT", "IN", "PRP$") or rest[0].word in ("been", "got", "going"))
    if main.subject and (main.subject[-1].label == "POS" or main.subject[-1].word in wc.DANGLING):
        return True
    if main.spoken and verb.word == "like" and main.subject[-1].word not in wc.NOMINATIVES | {"you"}:
        return True
    if verb.word in wc.AUXILIARIES:
        return verb.word in wc.MODALS and verb.label != "MD" and not main.spoken and verb.word != "'d"
    return verb.word in wc.NONFINITE_AUXILIARIES and not main.imperative


def _disagrees(main: MainVerb) -> bool:
    """Whether a verb's form is wrong for its tag or its subject, as a mistagged noun's is."""
    verb = main.verb
    if verb.label == "VBD" and not verb.word.endswith("ed"):
        return verb.word not in wc.IRREGULAR_PASTS | wc.OTHER_PASTS | wc.AUXILIARIES
    if main.imperative or verb.word in wc.BE | wc.MODALS or verb.label not in ("VB", "VBP", "VBZ"):
        return False
    singular = verb.word.endswith("s") and not verb.word.endswith("ss")
    if (verb.label == "VBZ") != singular and verb.word not in wc.AUXILIARIES | {"focus"}:
        return True
    if verb.label != "VBZ" and verb.word.endswith("ed") and not verb.word.endswith("eed") and verb.word != "shed":
        return True
    if len(main.subject) == 1 and main.subject[0].word in wc.SUBJECT_PRONOUNS - {"there"}:
        return verb.word != "had" and singular != (main.subject[0].word in wc.THIRD_SINGULAR)
    if verb.label == "VB" and verb.word not in wc.AUXILIARIES:
        return main.subject[-1].label != "NNS" or not main.after or is_punctuation(main.after[0])
    if [word.word for word in main.subject] == ["one"]:
        return not singular
    plain_singular = all(word.label in ("NN", "NNP", "JJ", "DT") for word in main.subject)
    return plain_singular and not singular and main.subject[-1].label in ("NN", "NNP")


def _may_be_participle(main: MainVerb) -> bool:
    """Whether this may be a noun phrase, as definitions are: "A method used to price bonds"."""
    verb = main.verb
    if verb.label != "VBD" or verb.word in wc.AUXILIARIES or not main.after or not main.subject:
        return False
    if main.after[0].label in ("IN", "TO") and main.after[0].word != "that":
        commas = [word for word in main.words[main.subject[0].index : verb.index] if word.label == ","]
        if main.subject[0].label == "VBG" or commas == main.before[-1:]:
            return True
    if main.subject[-1].word in wc.SUBJECT_PRONOUNS:
        return False
    return (
        (main.after[0].word == "by" and verb.word.endswith("ed"))
        or verb.word in wc.USUALLY_PARTICIPLES
        or (verb.word == "used" and main.after[0].label in ("TO", "IN") and not main.spoken)
    )


def _has_rival(main: MainVerb) -> bool:
    """Whether a later verb has no clause of its own to be in: "Staff trained to fly planes are rare"."""
    verb = main.verb
    if verb.word in wc.CLAUSE_TAKING_VERBS | wc.REPORTING_VERBS or main.imperative or not main.after:
        return False
    if main.subject[-1].word in wc.SUBJECT_PRONOUNS:
        return False
    # "Floor shows keep it alive": two verbs in a row, and the first is a noun.
    next_is_verb = main.after[0].word in wc.AUXILIARIES or main.after[0].label in ("VB", "VBP", "VBZ")
    if next_is_verb and verb.word not in wc.AUXILIARIES and not verb.word.startswith(("help", "let", "dare")):
        return True
    if verb.word in wc.AUXILIARIES:
        if not any(map(is_finite, main.subject)):
            return False
    elif _precedes_unmarked_clause(main):
        return True
    opens_phrase = verb.label == "VBD" and main.after[0].label == "IN"
    for word in main.after:
        if word.word in _CLAUSE_MARKERS or is_punctuation(word):
            break
        if is_finite(word) and (word.word in wc.TENSED_AUXILIARIES or (opens_phrase and word.label == "VBD")):
            return not main.spoken
    return False


def _precedes_unmarked_clause(main: MainVerb) -> bool:
    """Whether the parser has made what follows the verb into a clause that no "that" or the like opens."""
    return any(
        phrase.label == "SBAR" and phrase.parent is main.verb.parent and phrase.children[0].label == "S"
        for phrase in main.after[0].ancestors()
    )


def _follows_missed_verb(main: MainVerb) -> bool:
    """Whether an earlier word looks like the real main verb: "Paths led north and a few led south"."""
    if main.imperative:
        return bool(main.before) and main.before[0].word in wc.IMPERATIVES - wc.OPENERS
    if main.words[0].label == "VB" and main.words[0].word in wc.IMPERATIVES:
        return True
    start = main.subject[0].index
    previous_word = main.words[start - 1].word if start else ""
    repeats = main.spoken and previous_word == main.verb.word
    if previous_word in wc.BE | {"which", "who"} and not repeats:
        return True
    if main.subject[-1].word in ("which", "who"):
        return True
    after_participle = False
    for previous, word, following in zip(main.before, main.before[1:], main.before[2:], strict=False):
        if word.label == "VBN" and previous.label.startswith("NN") and word.index > start:
            after_participle = True
        elif after_participle and word.word in ("and", "but") and following.label in ("DT", "PRP", "PRP$"):
            return True
    ends_sentence = bool(main.after) and main.after[0].label == "."
    return after_participle and (main.before[-1].word == "then" or ends_sentence)


def _is_in_scrap(text: str, main: MainVerb) -> bool:
    """Whether the text is a piece of a sentence. The parser finds a lexical verb in any heading or list."""
    if main.spoken or main.verb.word in wc.AUXILIARIES or main.imperative:
        return False
    if main.subject[-1].word in wc.SUBJECT_PRONOUNS:
        return False
    labels = [word.label for word in main.before]
    closes_bracket = labels.count("-RRB-") > labels.count("-LRB-") and main.words[0].label not in ("LS", "CD")
    unfinished = not any(word.label == "." for word in main.after)
    has_object = bool(main.after) and (main.after[0].label in ("DT", "PRP", "PRP$") or main.after[0].word == "that")
    opening = text.lstrip()[:1]
    if closes_bracket or opening == ",":
        return True
    return (unfinished or opening.islower()) and not has_object
