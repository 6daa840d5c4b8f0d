"""The tokens of many texts, as codes for their distinct words."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns import hashing, threads
from workbench.engine.columns.codes import gather_text
from workbench.engine.columns.kernels import address_of, kernel
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.tables import types
from workbench.engine.text import characters, scanner

BYTES_A_TASK = 1 << 19
LOOKUP_COST = 2


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """
    >>> ranges(np.array([7, 0]), np.array([2, 3])).tolist()
    [7, 8, 0, 1, 2]
    """
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def strings(words: pa.Array) -> list[str]:
    return words.to_numpy(zero_copy_only=False).tolist()


class WordTable:
    """A number for each of some words, to look up a whole vocabulary at once."""

    def __init__(self, numbers: Mapping[str, float], dtype: type = np.int64) -> None:
        self.numbers = numbers
        self._words = pa.array(list(numbers), types.STRING)
        self._values: np.ndarray = np.array([*numbers.values(), 0], dtype)

    def of(self, words: pa.Array) -> np.ndarray:
        """0 for a word that is not in the table."""
        # Arrow hashes the whole table on each call, which takes longer than a few lookups do.
        if len(words) * LOOKUP_COST < len(self._words):
            found = map(self.numbers.get, strings(words), itertools.repeat(0))
            return np.fromiter(found, self._values.dtype, len(words))
        return self._values[pc.index_in(words, self._words).fill_null(-1).to_numpy()]


def fold(words: pa.Array) -> pa.Array:
    """One spelling for comparing: composed, in lower case, and with a plain apostrophe."""
    unusual = pc.invert(pc.string_is_ascii(words))
    composed = pc.utf8_normalize(words.filter(unusual), "NFC")
    plain = pc.replace_substring(composed, "\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return pc.utf8_lower(pc.replace_with_mask(words, unusual, plain))


def without_possessive(folded: pa.Array) -> pa.Array:
    has_one = pc.ends_with(folded, "'s")
    return pc.replace_with_mask(
        folded, has_one, pc.utf8_slice_codeunits(folded.filter(has_one), 0, -2)
    )


@kernel("void(int64[::1], int32[::1], int32[:, ::1], int64[:, ::1])")
def _add_rows(offsets: np.ndarray, codes: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(out)):
        for column in range(out.shape[1]):
            total = 0
            for at in range(offsets[text], offsets[text + 1]):
                total += values[codes[at], column]
            out[text, column] = total


class Tokens:
    """Tokens end to end. Those of text `t` are `offsets[t]` to `offsets[t + 1]`.

    For each token, `codes` has its place in `words`, `starts` its first byte, and `kinds` and
    `gaps` what the scanner saw. `at_spaces` cuts at white space alone.

    >>> tokens = Tokens(pa.array(["Don't pay 1,200.50 €!"], types.STRING))
    >>> tokens.words.take(tokens.codes).to_pylist()
    ["Don't", 'pay', '1,200.50', '€', '!']
    """

    def __init__(self, texts: pa.Array, *, at_spaces: bool = False) -> None:
        self.texts = texts
        # Threads that race for the table each build their own, so its address needs an owner.
        self._classes = characters.classes()
        _, bounds, data = texts.buffers()
        self._data = data or pa.py_buffer(b"")
        self._bounds = np.zeros(1, np.int64)
        if len(texts):
            self._bounds = np.frombuffer(bounds, np.int64, len(texts) + 1, 8 * texts.offset).copy()
        first, last = self._bounds[[0, -1]]
        cuts = np.searchsorted(self._bounds, np.arange(first, last, BYTES_A_TASK)[1:])
        tasks = [
            functools.partial(self._scan, self._bounds[start : stop + 1], at_spaces)
            for start, stop in itertools.pairwise([0, *cuts, len(texts)])
        ]
        pieces, *parts = zip(*threads.run_all("Finding words", tasks, last - first), strict=True)
        self.counts, self.starts, self.kinds, self.gaps = map(np.concatenate, parts)
        self.offsets = offsets_of(self.counts)
        numbering = hashing.Numbering()
        self.codes = np.concatenate([numbering.number_text(piece) for piece in pieces])
        self.codes -= 1
        found = numbering.values
        self.words = gather_text(found[:, hashing.ADDRESS], found[:, hashing.LENGTH])

    def _scan(self, bounds: np.ndarray, at_spaces: bool) -> tuple:
        most = bounds[-1] - bounds[0]
        counts = np.empty(len(bounds) - 1, np.int64)
        starts, offsets = np.empty(most, np.int64), np.empty(most + 1, np.int64)
        kinds, gaps, copied = np.empty((3, most), np.uint8)
        source = self._data.address, bounds, address_of(self._classes), at_spaces
        count = scanner.scan(*source, counts, starts, kinds, gaps, offsets, copied)
        buffers = pa.py_buffer(offsets[: count + 1]), pa.py_buffer(copied)
        pieces = pa.LargeStringArray.from_buffers(count, *buffers)
        return pieces, counts, starts[:count], kinds[:count], gaps[:count]

    @functools.cached_property
    def owners(self) -> np.ndarray:
        """Each token's text."""
        return np.repeat(np.arange(len(self.texts)), self.counts)

    @functools.cached_property
    def folded(self) -> pa.Array:
        return fold(self.words)

    @functools.cached_property
    def bare(self) -> pa.Array:
        """The words folded, and without a possessive."""
        return without_possessive(self.folded)

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """Each word's length in bytes."""
        return pc.binary_length(self.words).to_numpy()

    def among(self, words: Iterable[str]) -> np.ndarray:
        """For each distinct word, whether it is one of these when folded."""
        listed = pa.array(list(words), types.STRING)
        return pc.is_in(self.folded, listed).to_numpy(zero_copy_only=False)

    def count(self, values: np.ndarray) -> np.ndarray:
        """Add up for each text a row of small numbers for each distinct word."""
        sums = np.zeros((len(self.texts), values.shape[1]), np.int64)
        _add_rows(self.offsets, self.codes, values.astype(np.int32, order="C"), sums)
        return sums.T

    @functools.cached_property
    def word_kinds(self) -> np.ndarray:
        kinds = np.empty(len(self.words), np.uint8)
        kinds[self.codes] = self.kinds
        return kinds

    def for_distinct[T](
        self, chosen: np.ndarray, compute: Callable[[np.ndarray], T]
    ) -> tuple[T, np.ndarray]:
        """Compute on the codes that the chosen tokens have. Also gives each token's place there."""
        used = np.zeros(len(self.words), bool)
        used[self.codes[chosen]] = True
        return compute(np.flatnonzero(used)), (np.cumsum(used) - 1)[self.codes[chosen]]

    def ends(self, places: np.ndarray) -> np.ndarray:
        return self.starts[places] + self.sizes[self.codes[places]]

    def characters_before(self, texts: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Turn rising places in bytes into indexes of Python strings."""
        out = np.empty(len(places), np.int64)
        scanner.count_characters(self._data.address, self._bounds, texts, places, out)
        return out

    def between(self, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
        """The text between places in bytes."""
        return gather_text(self._data.address + starts, ends - starts)
