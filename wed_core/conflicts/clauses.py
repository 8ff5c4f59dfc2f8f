"""The conflicts that show only clause by clause: what is denied, and how much is asked for."""

import re
from collections.abc import Collection, Iterator
from itertools import compress, count, pairwise, starmap

from wed_core.conflicts.negation import is_idiom
from wed_core.conflicts.reading import Reading, Text
from wed_core.language import Language
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import YES_OR_NO

_ENDS, _FULL_STOP = frozenset(".?!,;"), re.compile(r"\.\s")
_ASIDE = c.STOP | c.CHATTER | c.AND
_OBJECT = c.DETERMINER | c.SPEAKER | c.QUANTIFIER | c.PARTICLE


def moved_denial(pair: Reading) -> str | None:
    """Each text denies something that the other says: I can log in but not pay, and its reverse."""
    said_a, denied_a = _said_and_denied(pair.a, pair.a.stems, pair.language)
    if not (said_a and denied_a):
        return None
    stems = pair.b.stems.copy()
    for link in pair.links:
        if link.bits & k.SAME_MEANING and not link.in_phrase:
            stems[link.j] = pair.a.stems[link.i]
    said_b, denied_b = _said_and_denied(pair.b, stems, pair.language)
    x, y = denied_a & said_b, denied_b & said_a
    return f'one text denies "{min(x)}", and the other "{min(y)}"' if x and y else None


def _said_and_denied(text: Text, stems: list[str], language: Language) -> tuple[set[str], set[str]]:
    """Return the things that are only in clauses without a negator, and only in those with one."""
    words, classes = text.words, text.classes
    starts = {at for at, word in enumerate(words) if word in ("with", "without")}
    for at, word in enumerate(words[1:-1], 1):
        if (
            word == "to"
            and classes[at + 1] & c.VERB
            and classes[at - 1] & (c.THING | c.OTHERS)
            or word == "not"
            and words[at + 1] == "to"
        ):
            starts.add(at)
    things: tuple[set[str], set[str]] = set(), set()
    for clause in _clauses(text, language, starts):
        negators = [at for at in clause if classes[at] & c.NEGATOR]
        denied = sum(not is_idiom(words, at, language) for at in negators) % 2
        things[denied].update(stems[at] for at in clause if classes[at] & c.THING)
    return things[0] - things[1], things[1] - things[0]


def _clauses(text: Text, language: Language, more: Collection[int] = ()) -> Iterator[range]:
    """A title's prefix and brackets make no clause, nor do the dots of a name in code."""
    joints = language.joints | (_ENDS if _FULL_STOP.search(text.typed) else _ENDS - {"."})
    starts = {at for at, word in enumerate(text.words) if word in joints}
    return starmap(range, pairwise(sorted({0, len(text.words), *starts, *more})))


def second_request(pair: Reading) -> str | None:
    """One text asks all that the other does, and then for something else."""
    for text, other in ((pair.a, pair.b), (pair.b, pair.a)):
        if any(_new(other, at, pair.language) for at in compress(count(), other.open)):
            continue
        asked = announced = False
        for clause in _clauses(text, pair.language):
            announced |= not pair.language.adding.isdisjoint(text.words[at] for at in clause)
            new = [at for at in clause if _new(text, at, pair.language)]
            shared = sum(bool(text.classes[at] & c.THING) and not text.open[at] for at in clause)
            if (
                asked
                and new
                and _requests(text, clause, len(new), shared, announced, pair.language)
            ):
                return f'only one text also asks about "{" ".join(text.words[at] for at in new)}"'
            announced &= not (new or shared)  # "Also, …" holds for the clause after its comma
            asked |= shared > 0
    return None


def _new(text: Text, at: int, language: Language) -> bool:
    return (
        bool(text.open[at] and text.classes[at] & c.THING) and text.stems[at] not in language.idle
    )


def _requests(
    text: Text, clause: range, new: int, shared: int, announced: bool, language: Language
) -> bool:
    """Tell whether a clause with some new things is a request of its own."""
    start = next(at for at in clause if not text.classes[at] & _ASIDE and text.words[at] != "then")
    words, classes = text.words[start : clause.stop], [*text.classes[start : clause.stop], 0, 0]
    if text.words[clause.start] in ("if", "when", "because", "while"):
        return False
    first, second = classes[:2]
    if announced:
        verb = next(at for at in clause if text.classes[at] & c.THING)
        tells = words[0] in language.subjects and text.words[verb] != text.stems[verb]
        return new > shared and not (tells and language.copulas.isdisjoint(words))  # I also tried
    if first & c.THING and text.open[start] and words[0] == text.stems[start]:
        terse = first & c.VERB and second & c.THING and not shared and new > 1
        return bool(second & _OBJECT or terse) and new > shared
    if shared or not language.pointing.isdisjoint(words):
        return False
    asks = first & c.QUESTION and (words[0] != "when" or second & c.AUXILIARY)
    wishes = first & c.SPEAKER and not language.wishing.isdisjoint(words[1:3])
    own = not language.asker.isdisjoint(words)
    joined = text.words[clause.start] == "and" and "?" in text.words
    added = first & c.AUXILIARY and (joined or words[1:2] == ["you"])
    things = [bits for bits in classes if bits & c.THING]
    about = len(things) > 1 or things[0] & (c.NOUN | c.NAME)
    return bool(about and (added or (own and (asks or wishes or first & c.AUXILIARY))))


def state_or_method(pair: Reading) -> str | None:
    """One text asks how a thing is, and the other how to change it."""
    for state, method in ((pair.a, pair.b), (pair.b, pair.a)):
        verb = _method_verb(method, pair.language)
        if verb is None or method.stems[verb] in pair.language.finding:
            continue
        if _method_verb(state, pair.language) is not None or _degree(method, pair.language):
            continue
        if how := _degree(state, pair.language):
            return f"one asks how {how}, and the other how to {method.words[verb]}"
        if _bare_state(state, pair.language) and (method.open[verb] or state.asked == YES_OR_NO):
            return f"only one text asks how to {method.words[verb]}"
    return None


def _method_verb(text: Text, language: Language) -> int | None:
    """Find the verb of "how do I …" or "how to …"."""
    words, classes = text.words, text.classes
    for at, word in enumerate(words[:-2]):
        personal = classes[at + 1] & c.AUXILIARY and words[at + 2] in language.subjects
        if word == "how" and (personal or words[at + 1] == "to"):
            rest = range(at + 2 + bool(personal), len(words))
            return next((n for n in rest if classes[n] & c.THING), None)
    return None


def _degree(text: Text, language: Language) -> str | None:
    """Find the adjective of "how good is …"."""
    words = text.words
    for at, word in enumerate(words[:-3]):
        adjective, verb, after = words[at + 1 : at + 4]
        placed = text.classes[at + 1] & c.THING and text.classes[at + 2] & c.AUXILIARY
        acts = verb not in language.copulas and after in language.subjects  # how best do I
        if word == "how" and placed and not acts and adjective not in language.subjects:
            return adjective
    return None


def _bare_state(text: Text, language: Language) -> bool:
    """Tell whether a text is "what is my …" or "is my …", with nothing of its own."""
    if any(text.inner) or text.mentioned & c.HOW or not text.asked & (c.WHAT | c.WHERE | YES_OR_NO):
        return False
    return any(x in language.copulas and y in language.owners for x, y in pairwise(text.words))
