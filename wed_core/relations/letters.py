"""Words' letters as numbers, by which arrays can compare their spellings."""

from typing import Any

import numpy as np

from wed_core.text.scripts import is_latin

BASE = 0x01000193  # of the hash from which that of two joined words follows
LONGEST_WORD = 40


def spellings(words: list[str], plain: list[bool]) -> dict[str, Any]:
    """Return the columns of `Facts` that follow from the letters alone."""
    spelt = [word.encode(errors="surrogatepass") for word in words]
    sizes = np.fromiter(map(len, spelt), np.int64)
    codes, ends = np.frombuffer(b"".join(spelt), np.uint8), np.cumsum(sizes)
    letters = np.bitwise_or.reduceat(np.uint32(1) << (codes & 31).astype(np.uint32), ends - sizes)
    powers = np.cumprod(np.r_[1, np.full(sizes.max(), BASE)], dtype=np.uint32)
    from_the_end = np.repeat(ends, sizes) - np.arange(len(codes)) - 1
    whole, but_last = (
        np.add.reduceat(codes * weights, ends - sizes, dtype=np.uint32)
        for weights in (powers[from_the_end], powers[from_the_end - 1] * (from_the_end > 0))
    )
    plural = (codes[ends - 1] == ord("s")) & (sizes > 1)
    return {
        "letters": letters * np.array(plain),
        "size": np.fromiter(map(len, words), np.int64, len(words)),
        "initial": codes[ends - sizes],
        "final": codes[ends - 1],
        "spelt": whole,
        "singular": np.where(plural, but_last, whole),
        "shift": powers[sizes - plural],
    }


def is_plain(word: str) -> bool:
    """Tell whether a token is a word in Latin letters, of a length that words have."""
    return word.isalpha() and len(word) <= LONGEST_WORD and (word.isascii() or is_latin(word))
