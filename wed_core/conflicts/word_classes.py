"""The English word lists behind the conflict rules."""

import re
from zlib import crc32

from wed_core.text.folding import has_digit


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _counted(text: str, start: int = 0, step: int = 1) -> dict[str, int]:
    return {word: start + n * step for n, word in enumerate(text.split())}


CARDINALS = _counted(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
) | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
ORDINALS = _counted(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
)
ROMAN = _counted("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi", 1)
SCALES = {
    "dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "lakhs": 10**5, "lac": 10**5,
    "million": 10**6, "crore": 10**7, "crores": 10**7, "billion": 10**9, "trillion": 10**12,
}  # fmt: skip
# After these, and only there, "I" is a number.
NUMBERED_THINGS = _words("war part phase chapter")
_SIGNS_OF_A_NUMBER = frozenset([*CARDINALS, *ORDINALS, *ROMAN, *SCALES, *NUMBERED_THINGS]) - {"i"}

NEGATORS = _words(
    "not no never without neither nor none nobody noone nothing nowhere non unable "
    "hardly barely scarcely rarely seldom"
)
# Words that say what role the thing after them has.
MARKERS = _words(
    "to from than over for of in on at by against after before under above below behind "
    "inside instead as about per 's"
)
PRONOUNS = {"me": "i", "him": "he", "her": "she", "us": "we", "them": "they"}
FILLERS = _words(
    "a an the this that these those my your his its our their some any all am is are was were be "
    "been being do does did have has had can could will would shall should may might must 'd "
    "what which who whom whose when where why how there it if so but and or with very really "
    "much more most ever even also just yet still"
)
_SAME_FORM = PRONOUNS | {"into": "to", "onto": "to", "towards": "to", "toward": "to"}
_UNINFLECTED = MARKERS | FILLERS | NEGATORS

_NEGATING_AFFIX = re.compile(
    r"(?:un|non)(.{3,})|(?:dis|anti)(.{4,})|(.{3,})less"
    r"|(?:in|im(?=[bmp])|il(?=l)|ir(?=r))"
    r"(.{2,}(?:ble|al|ate|[ea]nt|ive|ect|ure|lar|ic|ite|id|ous|ity|[ea]nc[ey]|ly|ete|ane|ced|ice))"
)
_NOT_NEGATIONS = _words(
    "unless until union unit unite united uniform display discover discovery discount disease "
    "discard discourse dismiss displace dispose dissolve distribute invaluable inflammable "
    "infamous indifferent intake implant incorporate inside priceless regardless antibody antique"
)

# The bits of a word's class.
NUMBER, NEGATOR, MARKER, THING, ORIGIN = 1, 2, 4, 8, 16


def form(word: str) -> str:
    """Return a word without its plural ending or a pronoun's case."""
    if word[-1] == "s" and len(word) > 3 and word[-2] != "s" and word not in _UNINFLECTED:
        return _SAME_FORM.get(word, word[:-1])
    return _SAME_FORM.get(word, word)


def opposite(word: str) -> str | None:
    """Return the form of the word that this one negates by an affix: illegal, legal."""
    singular = form(word)
    match = _NEGATING_AFFIX.fullmatch(singular) if len(word) < 40 else None
    if not match or singular in _NOT_NEGATIONS or word in NEGATORS:
        return None
    return match[3] + "ful" if match[3] else form(match[1] or match[2] or match[4])


def is_thing(word: str) -> bool:
    """Tell whether a word, given as its form, can fill a role or be negated."""
    return word[0].isalnum() and word not in _UNINFLECTED


def classify(word: str) -> tuple[int, int, int]:
    """Return a word's class bits, and hashes of its form and its opposite (1 for none)."""
    plain, negated = form(word), opposite(word)
    bits = (
        NUMBER * (word in _SIGNS_OF_A_NUMBER or has_digit(word))
        + NEGATOR * (word in NEGATORS)
        + MARKER * (plain in MARKERS)
        + ORIGIN * (word in ("from", "before"))
        + THING * is_thing(plain)
    )
    return bits, _hash(plain), _hash(negated) if negated else 1


def _hash(word: str) -> int:
    return crc32(word.encode(errors="surrogatepass"))
