"""Rows that come or go, as the keys and measures of a view read them."""

import functools
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from workbench.engine.expressions.tree import Expr
from workbench.engine.views import totals, words
from workbench.engine.views.words import Dictionary


class Dictionaries(dict[Expr, Dictionary]):
    def __missing__(self, value: Expr) -> Dictionary:
        return self.setdefault(value, Dictionary(value))


class Changes:
    """A sign is 1 for a row that comes and -1 for one that goes. Each form is worked out once."""

    def __init__(
        self, signs: np.ndarray, columns: Mapping[Expr, pa.Array], dictionaries: Dictionaries
    ) -> None:
        self.signs = signs
        self.columns = columns
        self._dictionaries = dictionaries
        self.known = functools.cache(self._known)
        self.numbers = functools.cache(self._numbers)
        self.words = functools.cache(self._words)
        self.digits = functools.cache(self._digits)

    def _known(self, value: Expr) -> np.ndarray | slice:
        """The rows where a value is not null."""
        column = self.columns[value]
        return (
            column.is_valid().to_numpy(zero_copy_only=False) if column.null_count else slice(None)
        )

    def _without_nulls(self, value: Expr, column: Expr) -> pa.Array:
        known = self.known(value)
        return (
            self.columns[column] if isinstance(known, slice) else self.columns[column].filter(known)
        )

    def _numbers(self, value: Expr) -> np.ndarray:
        """Each row's number in the value's dictionary, or 0 for null."""
        numbers = np.zeros(len(self.signs), np.int32)
        dictionary = self._dictionaries[value]
        numbers[self.known(value)] = dictionary.number(
            self._without_nulls(value, value), self._without_nulls(value, dictionary.identity)
        )
        return numbers

    def _words(self, value: Expr) -> np.ndarray:
        """A word for each known row."""
        if words.fits_a_word(value.type):
            return words.to_words(self._without_nulls(value, value))
        return self.numbers(value)[self.known(value)].astype(np.int64)

    def _digits(self, value: Expr) -> totals.Digits:
        return totals.split(self.columns[value])
