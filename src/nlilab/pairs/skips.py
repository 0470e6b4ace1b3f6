"""Why a premise is left out of the negation pairs."""

from enum import StrEnum


class Reason(StrEnum):
    BAD_PARSE = "unreadable parse"
    MISMATCH = "parse does not match the text"
    QUESTION = "question"
    FRAGMENT = "no main clause"
    NEGATIVE = "already negative"
    POLARITY = "word that resists negation"
    REPORT_TAG = "only a reporting clause"
    INVERTED = "verb before its subject"
    DISFLUENT = "broken-off speech"
    FORMULA = "set phrase"
    DOUBTFUL = "doubtful parse"


class Skipped(Exception):
    """A premise can't be edited well. Its str is the reason."""
