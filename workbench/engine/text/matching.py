"""Which of many words match a pattern."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Arrow compiles a pattern on each call, and a Unicode class takes as long as this many words do.
FEW_WORDS = 3000
_IN_LATIN_1 = {
    r"\pL": r"[A-Za-z\xAA\xB5\xBA\xC0-\xD6\xD8-\xF6\xF8-\xFF]",
    r"\p{Lu}": r"[A-Z\xC0-\xD6\xD8-\xDE]",
    r"\p{Ll}": r"[a-z\xB5\xDF-\xF6\xF8-\xFF]",
}
# All but Latin-1, punctuation, currencies, symbols and emoji.
_OTHER_LETTERS = (
    r"[^\x00-\xFF\x{2000}-\x{206F}\x{20A0}-\x{20CF}\x{2190}-\x{2BFF}\x{1F000}-\x{1FAFF}]"
)


def matches(words: pa.Array, pattern: str) -> np.ndarray:
    """The classes of letters may not stand within brackets."""
    if not len(words):
        return np.zeros(0, bool)
    has_letters = any(name in pattern for name in _IN_LATIN_1)
    if (
        has_letters
        and len(words) < FEW_WORDS
        and not matches_beyond_ascii(words, _OTHER_LETTERS).any()
    ):
        for name, letters in _IN_LATIN_1.items():
            pattern = pattern.replace(name, letters)
    return pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)


def matches_among(words: pa.Array, chosen: np.ndarray, pattern: str) -> np.ndarray:
    """Faster, where a cheaper test has ruled out all but the chosen words."""
    found = chosen.copy()
    found[chosen] = matches(words.filter(chosen), pattern)
    return found


def matches_beyond_ascii(texts: pa.Array, pattern: str) -> np.ndarray:
    """For a pattern that ASCII text never matches."""
    return matches_among(texts, ~pc.string_is_ascii(texts).to_numpy(zero_copy_only=False), pattern)


def may_have_triples(words: pa.Array) -> np.ndarray:
    """True for each word with the same byte three times in a row, and for a few others."""
    found = np.zeros(len(words), bool)
    words = words.cast(pa.large_string())
    _, bounds, data = words.buffers()
    if len(words) and data is not None:
        offsets = np.frombuffer(bounds, np.int64, len(words) + 1, 8 * words.offset)
        text = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
        places = np.flatnonzero((text[2:] == text[1:-1]) & (text[2:] == text[:-2]))
        found[np.searchsorted(offsets, places + offsets[0], "right") - 1] = True
    return found
