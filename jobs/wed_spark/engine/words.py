"""What a chunk, the text between two spaces, says. Each distinct one is read once."""

import re
from collections.abc import Callable
from functools import lru_cache, reduce
from operator import or_
from zlib import crc32

import numpy as np

from wed_core.arrays import Ints
from wed_core.relations.classes import FUNCTION_WORDS
from wed_core.relations.dictionary import dictionary
from wed_core.text import TOKEN_RULES
from wed_core.text.folding import fold, has_digit
from wed_spark.engine.cleaning import BREAK, OMITTED, TRIMMINGS
from wed_spark.model.spec import ModelSpec
from wed_spark.model.word_lists import Lists, synonym_heads

# The classes of a chunk. It is of those of its words too.
(
    NAME, CODE, NUMBER, FAULT, CONTENT, TELLING, CAPITAL, VALUE, PERHAPS_VALUE, BEFORE_VALUE,
    BEFORE_CODE, BEFORE_FAULT, REFERENCE, LABELS, BRACKETED, OPENS,
) = (1 << bit for bit in range(16))  # fmt: skip

# They say that something is wrong or wanted, and nothing of what.
_VAGUE = frozenset(
    "bug crash error issue problem question help need work working broken break fix report "
    "request urgent important support ticket team else see seeing happen look soon today now "
    "again same morning afternoon evening get know let quick new general query enquiry inquiry "
    "subject untitled automatic message contact form feedback wrong possible one advance "
    "immediately".split()
)
_CUES = {
    BEFORE_VALUE: "order ticket invoice id ref reference account session job request user customer "
    "transaction booking case trace pid thread line address no number nr # batch run shipment "
    "parcel tracking payment record row host node pod worker client",
    BEFORE_CODE: "version build release kb port cve bug issue model v sdk",
    BEFORE_CODE | BEFORE_FAULT: "error code status http errno exit signal hresult err sqlstate",
}
_COUNTRY_OR_TRADE = ("US", "IT")  # and not the pronouns
_CUED = {word: bits for bits, words in _CUES.items() for word in words.split()}
_VALUE = re.compile(
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|0x(?![8c]0[\da-f]{6}\b)[\da-f]{6,}|@[\da-f]{6,}"
    r"|\d\d:\d\d:\d\d|\b\d\d?:(?!00|30)\d\d\b|\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[\da-f]{12,}\b"
    r"|^[\w.+-]{1,64}@[\w-]+\.\w|(?:thread|pool|worker|exec|task|job)-\d"
)
_PERHAPS_VALUE = re.compile(
    r"^(?!\d\d00$|\d+000$|(?:19|20)\d\d$|v?\d+(?:\.\w+)+$)(?:.{0,40}?\d){4}"
)
_REFERENCE = re.compile(r"[a-z]+-\d|#\d|https?:")  # names another post or a page
_FAULT = re.compile(r"[A-Z]\w+(?:Exception|Error)|SIG[A-Z]{3,4}|0x[8cC]0\w{6}")
_LINE_NUMBER = re.compile(r"(?<=[a-zA-Z]):\d+(?::\d+)?\)?$|^\+?0x[\da-f]+$")
_PIECE = re.compile(
    r"[A-Za-z]\w*(?:'[a-zA-Z]{1,2}\b|\+\+|#|(?<=\d)(?:\.\d+)+)?|\d\w*(?:[.:,]\d\w*)*"
)
_PART = re.compile(r"(?:^[a-z])?[A-Z]+s?(?![a-z])|(?:^[a-z])?[A-Z]?[a-z]+(?:'\w+)?")
_DIGITS, _JOINT = re.compile(r"[\da-f]*\d[\da-f]*"), re.compile(r"(?<=[^\W\d])[-_.](?=[^\W\d])")
# A switch, a format or a unit: -d and -D, %m and %M, Mb and MB, mW and MW.
_CASE_MATTERS = re.compile(
    r"[\"'`(]?(?:[-+:$][A-Za-z]{1,4}\b|\S{0,9}[%\\][A-Za-z]|[\d.]*(?:[KMGTP]i?b(?:ps)?|M[A-Z][a-z]?|M[gmls])\b"
    r"|([B-HJ-Z])\1*\b)"
)
_AROUND = "\"'`()[]{}<>*_,.;:!?|"
TERMS = 2**31 - 1  # the hashes of words lie under this
_LONGEST_CHUNK, _REMEMBERED = 300, 400_000

# Its words' stems, each ending in a newline, a byte of classes for each, and all those classes.
Piece = tuple[str, bytes, int]
# `plain`, which loses no meaning; `squashed`, which loses no letters; `shape`; and a `Piece`.
# The garbage collector lets go of plain tuples, and would walk named ones again and again.
Chunk = tuple[str, str, int, str, bytes, int]


def term_of(word: str) -> int:
    """Return the hash by which a word is counted and compared."""
    return crc32(word.encode(errors="replace")) % TERMS


def joined_terms(words: list[str], first: Ints, second: Ints) -> Ints:
    """Return the term of each two words, written as one."""
    spelt = np.array([word.encode(errors="replace") for word in words], object)
    return np.fromiter(map(crc32, spelt[first] + spelt[second]), np.uint32) % np.uint32(TERMS)


SAYING_NOTHING = np.array(sorted(map(term_of, {*FUNCTION_WORDS, *_VAGUE})), np.uint32)


def reader_of(spec: ModelSpec) -> Callable[[str], Chunk]:
    """Return what reads a chunk by a model's token rules and word lists, and remembers it."""
    return _reader(spec.tokens, spec.relations, spec.synonyms)


@lru_cache(3)
def _reader(tokens: str, relations: str | None, synonyms: Lists) -> Callable[[str], Chunk]:
    heads = synonym_heads(synonyms, TOKEN_RULES[tokens])
    split, known = TOKEN_RULES[tokens].split, dictionary(relations) if relations else None

    def word(token: str) -> tuple[str, int]:
        if has_digit(token := heads.get(token, token)):
            return token, NUMBER | CONTENT
        if token in FUNCTION_WORDS:
            return token, 0
        stem = known.stem(token) if known else token
        row = known.rows.get(stem, 0) if known else 0
        is_name = bool(known and (not row or known.is_name[row]))
        return stem, CONTENT | NAME * is_name | TELLING * (stem not in _VAGUE)

    @lru_cache(_REMEMBERED)
    def piece(text: str) -> Piece:
        """An identifier is a word, and so is each of its parts."""
        parts = _PART.findall(text) if text.isascii() and not has_digit(text) else ()
        stems, kinds, code = "", bytearray(), (CODE | NAME) * (len(parts) > 1)
        for token in split(text.replace("_", "")):
            if len(token) > 1 or token.isalnum() or not token.isascii():
                stem, kind = word(token)
                stems += stem + "\n"
                kinds.append(kind | code)
        for more, own, _ in (piece(part) for part in parts if code and len(part) > 2):
            stems, kinds = stems + more, kinds + own
        if text in _COUNTRY_OR_TRADE:
            stems, kinds = text + "\n", bytearray([CONTENT | TELLING | NAME])
        if _FAULT.fullmatch(text):
            kinds[0] |= FAULT
        return stems, bytes(kinds), reduce(or_, kinds, 0)

    @lru_cache(_REMEMBERED)
    def chunk(text: str) -> Chunk:
        if text in ("", BREAK, TRIMMINGS):
            return "", "", 0, "", b"", 0
        if text.startswith(OMITTED):
            return text, text, term_of(text), text + "\n", bytes([FAULT]), FAULT
        folded, read = fold(text), text[:_LONGEST_CHUNK]
        plain = text if text == folded or _CASE_MATTERS.match(text) else folded
        plain = plain.rstrip(".,?!。？") or plain
        bare = shape = folded[:_LONGEST_CHUNK].strip(_AROUND)
        classes = _CUED.get(bare, 0) | CAPITAL * read.lstrip(_AROUND)[:1].isupper()
        classes |= LABELS * (text[-1] in ":]" or text in ("-", "–", "|"))
        if text[0] in "([":
            classes |= BRACKETED if text[-1] in ")]" else OPENS
        if has_digit(bare) or "@" in bare:
            read, classes = _LINE_NUMBER.sub("", read), classes | _value_classes(bare)
            shape = "#" if classes & VALUE else _DIGITS.sub("0", bare)
        stems, kinds, squashed = "", b"", plain
        for more, own, all_own in map(piece, _PIECE.findall(read) if read.isascii() else [read]):
            stems, kinds, classes = stems + more, kinds + own, classes | all_own
        if not plain.isalpha():
            squashed = _JOINT.sub("", plain.strip("\"'`").rstrip(":;")) or plain
        squashed = f" {squashed} " if classes & NUMBER else squashed
        return plain, squashed, term_of(shape), stems, kinds, classes

    return chunk


def _value_classes(bare: str) -> int:
    if _VALUE.search(bare):
        return VALUE
    if not _PERHAPS_VALUE.match(bare):
        return 0
    return PERHAPS_VALUE | REFERENCE * bool(_REFERENCE.match(bare))
