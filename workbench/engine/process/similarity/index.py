"""The outlines of a library as sparse matrices, so that one product scores them all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.process.similarity.outline import Outline

GRAM_LENGTH = 3
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# As the first of a pair, the start of a run. As the second, its end.
_BOUNDARY = 0


def terms_of(activity: str) -> list[str]:
    """The words of a name, and their trigrams.

    >>> terms_of("payIt")
    ['word pay', ' pa', 'pay', 'ay ', 'word it', ' it', 'it ']
    """
    name = unicodedata.normalize("NFKC", activity)
    terms = []
    for word in list(filter(None, _BETWEEN_WORDS.split(name))) or [name]:
        padded = f" {word.casefold()} "
        terms.append(f"word {word.casefold()}")
        terms += [padded[at : at + GRAM_LENGTH] for at in range(len(padded) - GRAM_LENGTH + 1)]
    return terms


class Features(NamedTuple):
    """An outline in a library's numbers for activities. A pair of them is one integer."""

    activities: np.ndarray
    direct: np.ndarray
    eventual: np.ndarray


def features_of(outline: Outline, numbers: dict[str, int]) -> Features:
    """Activities that are new to `numbers` are added to it. They count from 1."""
    known = [numbers.setdefault(name, len(numbers) + 1) for name in outline.activities]
    number_of = np.array([*known, _BOUNDARY], np.int64)

    def pairs(relation: np.ndarray) -> np.ndarray:
        earlier, later = np.nonzero(relation)
        return number_of[earlier] << 32 | number_of[later]

    return Features(number_of[:-1], pairs(outline.direct), pairs(outline.eventual))


def _ratio(parts: np.ndarray, wholes: np.ndarray, if_nothing: np.ndarray | float) -> np.ndarray:
    return np.divide(parts, wholes, out=np.zeros(len(parts)) + if_nothing, where=wholes > 0)


class _Sets:
    """Sets of integers. `members` has a row for each, and a column for each of the `keys`."""

    def __init__(self, sets: Sequence[np.ndarray]) -> None:
        self.sizes = np.array([len(each) for each in sets], np.int64)
        everything = np.concatenate([np.empty(0, np.int64), *sets])
        self.keys = np.sort(np.unique_values(everything))
        parts = np.ones(len(everything), np.int32), np.searchsorted(self.keys, everything)
        shape = len(sets), len(self.keys)
        self.members = sparse.csr_array((*parts, offsets_of(self.sizes)), shape)

    def shared_with(self, other: np.ndarray) -> np.ndarray:
        return self.members @ np.isin(self.keys, other, assume_unique=True).astype(np.int32)


class _Texts:
    """TF-IDF vectors, kept as a product: processes by activities, and activities by terms."""

    def __init__(self, members: sparse.csr_array, names: Sequence[str]) -> None:
        self._members = members
        self._columns: dict[str, int] = {}
        terms = [self._numbered(terms_of(name)) for name in names]
        self._terms = _Sets(terms).members  # a term that a name repeats adds up
        counts = (members @ self._terms).astype(np.float64)
        self._rarity = self._idf(np.bincount(counts.indices, minlength=len(self._columns)))
        self._lengths = np.sqrt(counts.power(2) @ self._rarity**2)

    def _numbered(self, terms: Iterable[str]) -> np.ndarray:
        columns = self._columns
        return np.array([columns.setdefault(term, len(columns)) for term in terms], np.int64)

    def _idf(self, processes: np.ndarray) -> np.ndarray:
        return np.log((1 + self._members.shape[0]) / (1 + processes)) + 1

    def cosines(self, activities: Sequence[str]) -> np.ndarray:
        counts = Counter(term for name in activities for term in terms_of(name))
        vector, unseen = np.zeros(len(self._columns)), []
        for term, count in counts.items():
            if term in self._columns:
                vector[self._columns[term]] = count
            else:
                unseen.append(count)
        vector *= self._rarity
        length = np.linalg.norm(np.append(vector, np.multiply(unseen, self._idf(np.zeros(1)))))
        products = self._members @ (self._terms @ (vector * self._rarity))
        return _ratio(products, self._lengths * length, self._lengths == length)


class Index:
    def __init__(self, processes: Sequence[Features], numbers: dict[str, int]) -> None:
        self._numbers = dict(numbers)
        self._activities = _Sets([each.activities for each in processes])
        self._direct = _Sets([each.direct for each in processes])
        self._eventual = _Sets([each.eventual for each in processes])
        names = list(numbers)
        in_use = [names[number - 1] for number in self._activities.keys.tolist()]
        self._texts = _Texts(self._activities.members, in_use)

    def scores(self, outline: Outline) -> dict[str, np.ndarray]:
        """Each method's similarity of every process to this one."""
        query = features_of(outline, dict(self._numbers))
        nodes, edges, orders = self._activities, self._direct, self._eventual
        kept = nodes.shared_with(query.activities) + edges.shared_with(query.direct)
        both_graphs = nodes.sizes + edges.sizes + len(query.activities) + len(query.direct)
        agreed = orders.shared_with(query.eventual)
        return {
            "graph": _ratio(2 * kept, both_graphs, 1),
            "vector": self._texts.cosines(outline.activities),
            "behavioural": _ratio(agreed, orders.sizes + len(query.eventual) - agreed, 1),
        }
