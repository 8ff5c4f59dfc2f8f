"""The conflicts of models with relations. Each rule returns its reason in words, or None."""

from collections.abc import Sequence
from itertools import pairwise

from wed_core.conflicts.direction import direction_conflict
from wed_core.conflicts.negation import negation_conflict
from wed_core.conflicts.reading import Link, Reading, Text
from wed_core.language import Language
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import YES_OR_NO
from wed_core.relations.spelling import misspells

_QUESTIONS = {
    c.WHO: "who", c.WHEN: "when", c.WHERE: "where", c.WHY: "why", c.HOW: "how",
    c.AMOUNT: "how much", c.DURATION: "how long", c.FREQUENCY: "how often", c.MEASURE: "a measure",
}  # fmt: skip
# One answer often serves both of these: "Where do I reset it?", "How do I reset it?".
CLOSE_QUESTIONS = (
    c.HOW | c.WHERE, c.HOW | c.WHY, c.HOW | c.WHO, c.WHY | c.WHERE,
    c.WHEN | c.DURATION, c.WHEN | c.FREQUENCY,
    c.AMOUNT | c.DURATION, c.AMOUNT | c.FREQUENCY, c.AMOUNT | c.MEASURE, c.DURATION | c.MEASURE,
)  # fmt: skip
_SMALL = c.DETERMINER | c.AUXILIARY
_MAYBE_ONE = k.LOOSE | k.BROADER | k.KIN | k.NEAR


def denial(pair: Reading) -> str | None:
    """One text denies what the other says, and nothing in the other could mean the denial."""
    said, denied = sorted((pair.a, pair.b), key=lambda text: text.negators)
    if pair.reversals or _remedies(said, denied) or any(said.inner):
        return None
    if not negation_conflict(*pair.stems, pair.language):
        return None
    word = next((w for w, bits in zip(*denied[:2], strict=True) if bits & c.NEGATOR), "not")
    return f'only one text says "{word}"'


def other_roles(pair: Reading) -> str | None:
    """Two things have each other's role. An opposite turns them back: bigger, smaller."""
    if pair.reversals or _one_says_less(pair) or _open_things(pair) > 2:
        return None
    language = pair.language
    a, b = (_without_helpers(stems, language) for stems in pair.stems)
    if ("by" in a) != ("by" in b):
        swapped = _passive_in_place(a, b, language) or _passive_in_place(b, a, language)
    else:
        x, y = ([stem for stem in stems if stem not in language.owners] for stems in (a, b))
        swapped = not (_mutual(a, language) and _mutual(b, language)) and (
            _traded(a, b, language) or direction_conflict(x, y, language)
        )
    return "two things have each other's role" if swapped else None


def opposites(pair: Reading) -> str | None:
    """Two words are opposites, and no "not", "less" or swap of roles cancels that."""
    opposed = [link for link in pair.links if link.opposed]
    if any(pair.a.classes[link.i] & c.DEGREE for link in opposed):  # more quiet, less noisy
        cancelled = pair.reversals == 2 or (any(pair.a.inner) and any(pair.b.inner))
    else:
        cancelled = _one_says_less(pair)
    anchored = [link for link in opposed if link.anchors or _open_things(pair) <= 2]
    remedy = _remedies(pair.a, pair.b) or _remedies(pair.b, pair.a)
    if (
        cancelled
        or (pair.a.negators - pair.b.negators) % 2
        or not anchored
        or (remedy and all(link.anchors < 2 for link in opposed))
        or any(_things_cross(pair, link) for link in opposed)
    ):
        return None
    phrase = [link for link in opposed if link.in_phrase]
    x, y = _phrases(pair, phrase or anchored[:1])
    return f"{x} and {y} are opposites"


def other_subject(pair: Reading) -> str | None:
    """Each text names a thing that the other lacks, and the two cannot be one."""
    few = _open_things(pair) <= 2
    for link in pair.links:
        if link.in_phrase or link.opposed or not (pair.a.open[link.i] and pair.b.open[link.j]):
            continue
        x, y = pair.a.words[link.i], pair.b.words[link.j]
        one, other = pair.a.classes[link.i], pair.b.classes[link.j]
        placed = (link.anchors == 2) or (few and pair.a.inner[link.i] and pair.b.inner[link.j])
        if link.bits & k.RIVAL and placed:
            return f"{x} and {y} are different things"
        sure = one & other & c.CODE and _open_things(pair) <= 4
        if (
            link.bits & k.NAMES
            and (placed or (link.anchors and sure))
            and _two_names(x, y, one, other, link)
        ):
            kind = "codes" if one & other & c.CODE else "names"
            return f"{x} and {y} are different {kind if x[0].isalnum() else 'signs'}"
        lone = (one | other) & (c.NAME | c.CODE) and not (link.bits & _MAYBE_ONE and len(x) > 1)
        things = (one & other & c.THING and not (one | other) & c.UNKNOWN) or len(x) == len(y) == 1
        if lone and things and few and link.anchors == 2 and not (one | other) & c.NUMBER:
            return f"{x} and {y} are different things"  # Bath and Leeds; vitamin A and vitamin D
    return None


def other_question(pair: Reading) -> str | None:
    """The texts ask for different things: when, and where."""
    x, y = pair.a.asked & (c.WHAT - 1), pair.b.asked & (c.WHAT - 1)
    if not (x and y) or x & pair.b.mentioned or y & pair.a.mentioned or x | y in CLOSE_QUESTIONS:
        return None
    return f"one asks {_QUESTIONS[x & -x]}, and the other {_QUESTIONS[y & -y]}"


def _two_names(x: str, y: str, one: int, other: int, link: Link) -> bool:
    """Tell names from two spellings of one. A code with one other letter is another code."""
    if one & other & c.NAME:
        return not link.bits & k.LOOSE or bool(link.bits & k.SIBLING)
    if not one & other & c.UNKNOWN or (len(x) == len(y) and (len(x) < 9 or one & other & c.CODE)):
        return True
    return min(len(x), len(y)) < 5 or not (misspells(x, y) or misspells(y, x))


def _remedies(question: Text, trouble: Text) -> bool:
    """Tell whether one text may ask how to mend what the other states: "I can't log in"."""
    return bool(question.asked & (c.HOW | c.WHERE)) and not trouble.asked & ~(c.WHY | YES_OR_NO)


def _things_cross(pair: Reading, link: Link) -> bool:
    """Tell whether shared things change sides around two opposites: A sold B, B bought from A."""
    sides = []
    for text, at in ((pair.a, link.i), (pair.b, link.j)):
        before, after = (
            set(filter(pair.language.is_thing, text.stems[:at])),
            set(filter(pair.language.is_thing, text.stems[at + 1 :])),
        )
        sides.append((before - after, after - before))
    (before_a, after_a), (before_b, after_b) = sides
    return bool(before_a & after_b and after_a & before_b)


def _open_things(pair: Reading) -> int:
    return sum(pair.a.inner) + sum(pair.b.inner)


def _one_says_less(pair: Reading) -> bool:
    less = pair.language.lessening
    return less.isdisjoint(pair.a.words) != less.isdisjoint(pair.b.words)


def _phrases(pair: Reading, links: list[Link]) -> tuple[str, str]:
    return (
        " ".join(pair.a.words[i] for i in sorted({link.i for link in links})),
        " ".join(pair.b.words[j] for j in sorted({link.j for link in links})),
    )


def _without_helpers(stems: list[str], language: Language) -> list[str]:
    """Drop "able to" and its kin, whose "to" gives nothing a role."""
    helpers = {
        at
        for at, two in enumerate(pairwise(stems))
        if two[0] in language.helpers and two[1] == "to"
    }
    return [stem for at, stem in enumerate(stems) if helpers.isdisjoint((at, at - 1))]


def _mutual(stems: Sequence[str], language: Language) -> bool:
    return not language.mutual.isdisjoint(stems) and "than" not in stems


def _traded(a: Sequence[str], b: Sequence[str], language: Language) -> bool:
    """Tell whether two things changed places and nothing else did, outside a list."""
    owners, is_thing = language.owners, language.is_thing
    small = c.word_bits(language).function_words
    a, b = (
        [
            owners.get(w, w)
            for w in text
            if w in owners or not small.get(w, 0) & _SMALL and w not in ("'s", "?", ".")
        ]
        for text in (a, b)
    )
    differing = [at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y]
    if len(a) != len(b) or len(differing) != 2:
        return False
    first, second = differing
    between = a[first + 1 : second]
    links = [word for word in between if small.get(word, 0) & (c.AND | c.OR) or word in ",="]
    listed = links and ("," in links or len(between) - len(links) < 3)
    things = is_thing(a[first]) and is_thing(a[second])
    return (
        things and (a[first], a[second]) == (b[second], b[first]) and bool(between) and not listed
    )


def _passive_in_place(active: Sequence[str], passive: Sequence[str], language: Language) -> bool:
    """Find "Did Ann hurt Bob?" beside "Was Ann hurt by Bob?"."""
    if "by" not in passive or {"is", "are", "was", "were", "be", "been"}.isdisjoint(passive):
        return False
    at, is_thing = passive.index("by"), language.is_thing
    small = c.word_bits(language).function_words
    before, after = ([w for w in part if is_thing(w)] for part in (passive[:at], passive[at + 1 :]))
    things = [word for word in active if is_thing(word)]
    if len(before) < 2 or not after or things != before + after or before[-1] != passive[at - 1]:
        return False
    # In "Is it sent via post?" the verb is passive already.
    return is_thing(next_word := active[active.index(before[-1]) + 1]) or bool(
        small.get(next_word, 0) & c.DETERMINER
    )
