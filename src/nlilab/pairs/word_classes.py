"""The closed classes of English words that negation depends on."""


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def _phrases(listing: str) -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(phrase.split()) for phrase in listing.split("|"))


FINITE_TAGS = _words("VBD VBP VBZ MD")
BE = _words("am is are was were 'm 're 's")
HAVE = _words("have has had 've")
DO = _words("do does did")
MODALS = _words("can could may might must shall should will would ought 'll 'd")
AUXILIARIES = BE | HAVE | DO | MODALS
TENSED_AUXILIARIES = AUXILIARIES - {"have", "do"}
NONFINITE_AUXILIARIES = _words("be been being having")
# The tagger takes these for nouns or infinitives after "have".
BARE_PARTICIPLES = _words("become come put")
# The tagger often takes these past tenses for presents.
IRREGULAR_PASTS = _words(
    "ate began bent blew bought broke brought built came caught chose clung crept drank drew drove dug fed "
    "felt fled flew flung fought froze gave got grew heard held hid hung kept knelt knew leapt led left lit "
    "lost made meant met paid ran rang rode rose said sang sank sat saw sent shook shone shot slept slid "
    "sold spent spoke sprang spun stole stood strode struck stuck swam swept swore swung taught thought "
    "threw told took tore went woke won wore wrote"
)
# Past tenses without -ed that are rarer, or are also present tenses.
OTHER_PASTS = _words(
    "arose awoke bade beat became befell beheld bet bid bore bound bred burnt burst cast cost cut dealt dove "
    "dreamt dwelt fell fit forbade foresaw forgave forgot found ground hit hurt lay laid leant learnt lent "
    "let mistook outgrew overcame overheard overran oversaw overthrew overtook put quit read rebuilt retook "
    "rewrote set shed shrank shut slew slung smelt sought spat sped split spread strove stung thrust trod "
    "understood undertook underwent upheld upset wept withdrew withheld withstood wound wove"
)
USUALLY_PARTICIPLES = _words("associated based located related situated")
# These keep an object in the passive: "a dog called Rex".
NAMING_PARTICIPLES = _words("called considered dated dubbed entitled labeled named termed titled")

NOMINATIVES = _words("i we he she they")
SUBJECT_PRONOUNS = NOMINATIVES | _words("you it that there this")
THIRD_SINGULAR = _words("he she it that this")
CONTRACTING_SUBJECTS = THIRD_SINGULAR | _words("there")
QUANTIFIERS = _words("many most much more several other few little")
WH_WORDS = _words("what who whom whose which when where why how")
SUBORDINATORS = _words(
    "if because although though while whereas unless whether when whenever where wherever since until as "
    "once after before cause"
)
ALSO_PREPOSITIONS = _words("since until as once after before because")
CLAUSE_STARTS = (WH_WORDS | SUBORDINATORS | NOMINATIVES | {"but"}) - {"as", "once", "after", "before"}
JOINERS = _words("and but or so well")

HESITATIONS = _words("uh um uh-huh um-hum hum-um huh hum hm hmm huh-uh uh-hum uh-oh ah er oh")
OPENERS = HESITATIONS | _words(
    "yeah yes yep no nope okay ok right well and but or so now then like sure wow gosh boy gee anyway "
    "actually really exactly absolutely true see please plus also maybe sometimes usually probably"
)
PARENTHETICALS = _phrases("you know | i mean | you see | let 's see | of course | all right | in fact")
# The tagger has seen little speech, and takes these for verbs.
NOT_VERBS = HESITATIONS | _words("yeah yes yep nope okay ok wow gosh gee i too em ya bye")
# A clause can't end on these.
DANGLING = _words("a an the my your our their to of at with for from like kind sort such")

# The parser takes these for a subject when the real one follows the verb.
NOT_SUBJECTS = OPENERS | _words("here nearby next below above inside outside opposite beyond")
PLACE_WORDS = _words(
    "here nearby opposite beyond behind beside inside outside below above farther adjacent alongside among "
    "enclosed attached included upstairs downstairs close along across near in on at from to under beneath around"
)
PLACE_PARTICIPLES = _words(
    "adjoining dominating facing flanking lining lying nestling overlooking resting rounding sitting "
    "spanning standing stretching surrounding towering"
)
LOCATIVE_VERBS = _words(
    "lies lie lay stands stand stood sits sit sat comes come came rises runs run hangs hung stretches"
)

IMPERATIVES = _words(
    "add allow ask assess avoid be begin bring buy call check choose click climb come compare consider "
    "consult contact continue cross define describe determine develop drive eat enjoy ensure enter establish "
    "expect explore find follow forget get give go head hold identify imagine include keep leave let listen "
    "look make meet move note notice pay pick provide put read remember return review see send show sit "
    "relax start stay stop stroll take talk tell think try turn use visit wait walk watch wear write"
)
IMPERATIVE_FORMULAS = _phrases(
    "come on | come now | look here | see here | let me see | let 's see | go on | hold on | wait a | "
    "let alone | be that | take care | look out"
)
VERB_FORMULAS = _phrases(
    "thank you | thank god | thank goodness | beg your pardon | beg pardon | wish to god | dare say"
)
CLAUSE_FORMULAS = _phrases(
    "i guess | i bet | i 'll bet | i say , | i mean , | you know , | you see , | you bet | that is , | "
    "that said | i tell you | i 'll tell you what | i 'll say | there you go | that is to say | i wonder | "
    "you know what | i see . | i mean | i assure you | i swear"
)
REPORTING_VERBS = _words(
    "said says say asked asks replied replies cried added adds explained explains remarked observed writes "
    "wrote murmured whispered exclaimed continued answered declared notes noted repeated muttered shouted "
    "called thought told snapped demanded admitted agreed suggested began inquired yelled screamed "
    "announced responded commented insisted argues argued"
)
# A pronoun after these starts their complement, not a fresh attempt.
CLAUSE_TAKING_VERBS = _words(
    "think thinks thought know knows knew say says said believe believed hope hoped wish wished feel felt "
    "suppose imagine remember heard hear understand figure figured realize realized noticed notice decided "
    "found find assume suspect seems seemed agree means mean meant believes hopes feels finds claim claims "
    "claimed report reports reported show shows showed suggest suggests estimate estimates estimated argue "
    "indicate indicates indicated predict predicts fear fears feared worry worries saw contend contends "
    "insist insists warn warns warned conclude concludes concluded admit admits acknowledged stated"
)

NEGATIVES = _words("no none nobody no-one nothing nowhere neither nor hardly scarcely barely seldom rarely")
POSITIVE_AFTER_VERB = _phrases(
    "pretty | somewhat | rather | fairly | relatively | kind of | sort of | kinda | sorta | almost | "
    "nearly | yet to | better be | better go | better get | only | sure is | slightly | a little bit | "
    "long since | far from | but | all but | anything but | as well | at least | at once | "
    "very little | very few | little | few | most certainly | most likely | more or less"
)
POSITIVE_BEFORE_VERB = _words("only merely better best rather somewhat sorta kinda")
# These stay outside the negation: "is still not", "probably did not go".
OUTER_ADVERBS = _words(
    "also still probably certainly definitely apparently obviously clearly evidently perhaps maybe therefore "
    "thus hence surely presumably possibly actually sometimes nevertheless nonetheless however undoubtedly "
    "reportedly supposedly allegedly basically essentially generally typically usually normally likewise "
    "consequently unfortunately fortunately frankly honestly personally arguably indeed ultimately "
    "initially originally finally eventually accordingly"
)
# Before a lexical verb these stay outside too, but after an auxiliary they follow "not": "is not really".
PREVERBAL_OUTER_ADVERBS = _words(
    "really simply recently currently nearly naturally occasionally subsequently previously"
)
# These, and other adverbs in -ly, go inside: "does not always go".
INNER_ADVERBS = _words("always often even ever quite soon further first very much more most well")
