"""The closed classes of English words that negation depends on."""


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


FINITE_TAGS = _words("VBD VBP VBZ MD")
BE = _words("am is are was were 'm 're 's")
HAVE = _words("have has had 've")
DO = _words("do does did")
MODALS = _words("can could may might must shall should will would ought 'll 'd")
AUXILIARIES = BE | HAVE | DO | MODALS
NONFINITE_AUXILIARIES = _words("be been being having")

NOMINATIVES = _words("i we he she they")
SUBJECT_PRONOUNS = NOMINATIVES | _words("you it that there this")
THIRD_SINGULAR = _words("he she it that this")
DETERMINERS = _words("a an the my your his her its our their some this that these those")
WH_WORDS = _words("what who whom whose which when where why how")
SUBORDINATORS = _words(
    "if because although though while whereas unless whether when whenever where wherever since until as "
    "once after before cause"
)

HESITATIONS = _words("uh um uh-huh um-hum huh hum hm hmm huh-uh ah er oh")
OPENERS = HESITATIONS | _words(
    "yeah yes yep no nope okay ok right well and but or so now then like sure wow gosh boy gee anyway "
    "actually really exactly absolutely true see course plus also maybe sometimes usually probably"
)
PARENTHETICALS = frozenset({("you", "know"), ("i", "mean"), ("you", "see"), ("let", "'s", "see")})
FORMULAS = frozenset(
    {("thank", "you"), ("thank", "god"), ("thank", "goodness"), ("thank", "heaven"), ("excuse", "me")}
    | {
        ("pardon", "me"),
        ("bless", "you"),
        ("damn", "it"),
        ("mind", "you"),
        ("come", "on"),
        ("let", "me", "see"),
    }
)
REPORTING_VERBS = _words(
    "said says say asked asks replied replies cried added adds explained explains remarked observed writes "
    "wrote murmured whispered exclaimed continued answered declared notes noted"
)

NEGATIVES = _words("no none nobody nothing nowhere neither nor hardly scarcely barely seldom rarely")
# These stay outside the negation: "is still not", "probably did not go".
OUTER_ADVERBS = _words(
    "also still probably certainly definitely apparently obviously clearly evidently perhaps maybe therefore "
    "thus hence surely presumably possibly actually sometimes nevertheless nonetheless however undoubtedly "
    "reportedly supposedly allegedly basically essentially generally typically usually normally likewise "
    "consequently unfortunately fortunately frankly honestly personally arguably indeed ultimately "
    "initially originally finally eventually accordingly"
)
# Before a lexical verb these stay outside too, but after an auxiliary they follow "not": "is not really".
PREVERBAL_OUTER_ADVERBS = _words("really simply recently currently")
# These, and other adverbs in -ly, go inside: "does not always go".
INNER_ADVERBS = _words("always even ever quite soon further better first very much well")
