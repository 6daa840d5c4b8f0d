"""Distinct texts, and what every analysis needs to know of them, worked out once."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.tables import types
from workbench.engine.text import languages
from workbench.engine.text.sentences import sentence_starts
from workbench.engine.text.tokens import Tokens, ranges


class Findings(NamedTuple):
    """Any number of rows for each text. `owners` has each row's text, and never falls."""

    owners: np.ndarray
    table: pa.Table

    def of_texts(self, texts: np.ndarray, count: int) -> tuple[np.ndarray, pa.Table]:
        """The rows of these texts out of `count`, and how many each has. Text -1 has none."""
        lengths = np.bincount(self.owners, minlength=count + 1)
        places = ranges(offsets_of(lengths)[texts], lengths[texts])
        is_same = np.array_equal(texts, np.arange(count))
        return lengths[texts], self.table if is_same else self.table.take(places)


class Corpus:
    """`texts` are a column's distinct texts, and `rows` has each row's place there, or -1."""

    def __init__(self, column: pa.Array | pa.ChunkedArray, language: str | None = None) -> None:
        coded = pc.dictionary_encode(column.cast(types.STRING))
        if isinstance(coded, pa.ChunkedArray):
            coded = coded.combine_chunks()
        self.texts: pa.Array = coded.dictionary
        self.rows: np.ndarray = coded.indices.fill_null(-1).to_numpy().astype(np.int64)
        self.language = languages.check(language)

    def __len__(self) -> int:
        return len(self.texts)

    def of_rows(self, rows: np.ndarray) -> Corpus:
        texts = self.rows[rows]
        return Corpus(self.texts.take(pa.array(texts, mask=texts < 0)), self.language)

    def for_rows(self, values: pa.Array) -> pa.Array:
        """A value for each row, from one for each text."""
        return values.take(pa.array(self.rows, mask=self.rows < 0))

    @functools.cached_property
    def repeats(self) -> np.ndarray:
        return np.bincount(self.rows[self.rows >= 0], minlength=len(self))

    @functools.cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.texts)

    @functools.cached_property
    def languages(self) -> np.ndarray:
        if self.language is None:
            return languages.detect(self.tokens)
        return np.full(len(self), self.language)

    def language_names(self) -> pa.Array:
        return pa.array(self.languages, types.STRING, mask=self.languages == languages.NO_LANGUAGE)

    def tokens_by_language(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each language that occurs, with a mask of its tokens."""
        names = pa.array(self.languages).unique().to_pylist()
        for name in names:
            yield name, np.repeat(self.languages == name, self.tokens.counts)

    @functools.cached_property
    def is_stop_word(self) -> np.ndarray:
        """For each token, whether it is a stop word in its text's language."""
        tokens, lists = self.tokens, languages.stop_words()
        found = np.zeros(len(tokens.codes), bool)
        for language, chosen in self.tokens_by_language():
            # A text with no longer word has no language, but "a" is still no keyword.
            if words := lists.get(language or "en"):
                found |= chosen & tokens.among(words)[tokens.codes]
        return found

    @functools.cached_property
    def starts_sentence(self) -> np.ndarray:
        return sentence_starts(self.tokens, self.languages == "de")

    @functools.cached_property
    def sentence_offsets(self) -> np.ndarray:
        """Each sentence's first token, and the number of tokens."""
        return np.append(np.flatnonzero(self.starts_sentence), len(self.tokens.codes))

    def spans(self, firsts: np.ndarray, ends: np.ndarray, name: str) -> Findings:
        """The stretches from some tokens to places in bytes, with their `start` and `end`."""
        tokens = self.tokens
        owners, starts = tokens.owners[firsts], tokens.starts[firsts]
        found = tokens.between(starts, ends)
        start = tokens.characters_before(owners, starts)
        end = start + pc.utf8_length(found).to_numpy()
        return Findings(owners, pa.table({name: found, "start": start, "end": end}))

    def sentences(self, chosen: np.ndarray | slice = slice(None)) -> Findings:
        firsts, stops = self.sentence_offsets[:-1][chosen], self.sentence_offsets[1:][chosen]
        return self.spans(firsts, self.tokens.ends(stops - 1), "sentence")
