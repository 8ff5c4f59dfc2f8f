"""The classes of a token under the relations `en-2`, as bits, and the words that have them."""

from collections import defaultdict

from wed_core.conflicts.word_classes import CARDINALS, NEGATORS, ORDINALS, ROMAN, SCALES

(
    WORD, THING, NOUN, VERB, ADJECTIVE, ADVERB, NAME, UNKNOWN, CODE, NUMBER, CONCRETE,
    CHATTER, STOP, NEGATOR, MARKER, PARTICLE, DETERMINER, AUXILIARY, PAST, FUTURE, MAY, MUST,
    AND, OR, QUANTIFIER, DEGREE, SPEAKER, OTHERS, CONDITION, QUESTION, BY,
) = (1 << bit for bit in range(31))  # fmt: skip

# Tokens that name no thing.
_FUNCTION_WORDS = {
    CHATTER: "hi hii hello hey hiya heya greetings dear please pls plz kindly thanks thank thx ty "
    "cheers regards sorry apologies guys folks asap urgently lol um umm hmm btw anyways anyway "
    "really actually just exactly basically honestly truly literally simply quite very totally "
    "even ever also so oh yo wondering curious appreciated",
    NEGATOR: " ".join(NEGATORS),
    MARKER: "to from than over for of in on at by against after before under above below behind "
    "inside outside instead as about per 's with into onto towards toward through via during until "
    "till since between within across near around off out up down back away upon among",
    PARTICLE: "on off up down out in back over away",
    DETERMINER: "a an the this that these those my your his its our their her",
    AUXILIARY: "am is are was were be been being do does did have has had can could will would "
    "shall should may might must",
    PAST: "was were did had been",
    FUTURE: "will shall",
    MAY: "can could may might",
    MUST: "should must ought",
    AND: "and plus + vs versus / both",
    OR: "or either nor",
    QUANTIFIER: "all some any every each only many much few",
    DEGREE: "more less fewer most least too",
    SPEAKER: "i me we us you myself yourself mine yours my your our",
    OTHERS: "he she him her his hers they them their himself herself",
    CONDITION: "if unless whether while because although though but once",
    QUESTION: "what which who whom whose when where why how",
    BY: "by",
    WORD: "still anymore it there here itself then such someone somebody anyone anybody "
    "something anything",
}
_BEFORE_TO = {
    WORD | NEGATOR: "fail fails failed failing refuse refuses refused refusing",
    WORD | FUTURE: "going",
    WORD | MAY: "able allowed permitted possible ok okay",
    WORD | MUST: "have has need needs required supposed meant",
    WORD: "want wants trying way ways",
}
STOPS = frozenset(".?!,;:-()")
NUMBER_WORDS = frozenset([*CARDINALS, *ORDINALS, *ROMAN, *SCALES, "minus"]) - {"i"}

# What a question asks for.
WHO, WHEN, WHERE, WHY, HOW, AMOUNT, DURATION, FREQUENCY, MEASURE, WHAT = (1 << n for n in range(10))
ASKED_BY = {
    "who": WHO, "whom": WHO, "whose": WHO, "when": WHEN, "where": WHERE, "why": WHY, "how": HOW,
    "what": WHAT, "which": WHAT,
}  # fmt: skip
_AFTER_HOW = {
    AMOUNT: "much many expensive costly cheap",
    DURATION: "long soon quickly fast early late",
    FREQUENCY: "often frequently regularly",
    MEASURE: "far old big large tall high deep heavy wide hot cold thick small",
    WHY: "come",
}
# Stems that speak of the same as a question word.
_CUES = {
    WHO: "person people",
    WHEN: "time date day year month hour deadline age soon",
    WHERE: "place location address country city site website store shop source",
    WHY: "reason cause purpose explain point",
    HOW: "way step method procedure process tip instruction guide possible",
    AMOUNT: "cost price fee charge amount number limit rate size salary pay worth dose",
    DURATION: "time duration length wait last take",
    FREQUENCY: "frequency interval time",
    MEASURE: "distance age size height depth weight width temperature",
}


def _by_word(lists: dict[int, str]) -> dict[str, int]:
    bits: dict[str, int] = defaultdict(int)
    for bit, words in lists.items():
        for word in words.split():
            bits[word] |= bit
    return dict(bits)


FUNCTION_WORDS, BEFORE_TO, AFTER_HOW, CUES = map(
    _by_word, (_FUNCTION_WORDS, _BEFORE_TO, _AFTER_HOW, _CUES)
)
