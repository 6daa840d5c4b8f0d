"""`wb.Text`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import TextError, count_of, suggest
from workbench.engine.jobs import as_job
from workbench.engine.tables import coding, types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.storage import normalise_column
from workbench.engine.text import keywords, pretrained
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.entities.finding import entities
from workbench.engine.text.entities.learnt import entities_by_model
from workbench.engine.text.listing import token_rows
from workbench.engine.text.modality.finding import modalities
from workbench.engine.text.sentiment.scores import sentiment
from workbench.engine.text.sources import open_texts
from workbench.engine.text.summaries import summaries

type Names = str | Sequence[str] | None


class Text:
    """A column of texts. Each distinct text is analysed once, in its own language.

    An analysis with one value a text gives the input's rows and one more column. The others give a
    row for each thing found, with `row`, the text's position from 0. `keep` names the input columns
    that every result carries, and then no others are read.

    >>> reviews = [{"body": "Great boots!"}, {"body": "Die Lieferung war sehr gut."}]
    >>> [row["sentiment"] for row in Text(reviews, "body").sentiment().to_list()]
    [0.6588, 0.5095]
    """

    @as_job
    def __init__(
        self,
        source: Any,
        column: str | None = None,
        *,
        language: str | None = None,
        keep: Names = None,
    ) -> None:
        opened, self.column = open_texts(source, column, TextError)
        self._kept = _columns(keep, "keep", opened.names)
        _columns(self.column, "column", opened.names)
        self._shown = list(opened.names) if keep is None else self._kept
        self._table = opened.scan(list(dict.fromkeys([*self._shown, self.column]))).read()
        self.corpus = Corpus(_texts(self._table[self.column], self.column), language)

    def __len__(self) -> int:
        return self._table.num_rows

    def __repr__(self) -> str:
        return f"<Text: {count_of(len(self), 'row')} of {self.column}>"

    @as_job
    def languages(self) -> Result:
        """Adds `language`, a code such as "en". It is null for a text without words."""
        return self._with("language", self.corpus.language_names())

    @as_job
    def sentiment(self, *, model: pretrained.Models | None = None) -> Result:
        """Adds `sentiment`, from -1 to 1. It is null in a language without a word list or model."""
        if model is None:
            return self._with("sentiment", sentiment(self.corpus))
        return self._with("sentiment", pretrained.sentiment(self.corpus, model))

    @as_job
    def summaries(self, sentences: int = 3) -> Result:
        """Adds `summary`: the most telling sentences of each text, in their own order."""
        return self._with("summary", summaries(self.corpus, check_count(sentences, "sentences")))

    @as_job
    def tokens(
        self,
        *,
        lemmas: bool = False,
        tags: bool = False,
        stop_words: bool = True,
        punctuation: bool = False,
    ) -> Result:
        """Rows of `token`, `start` and `end`, and if asked `lemma` and `tag` (part of speech)."""
        columns = ["token", "start", "end", *["lemma"] * bool(lemmas), *["tag"] * bool(tags)]
        found = token_rows(self.corpus, columns, punctuation=punctuation, stop_words=stop_words)
        return self._list(found)

    @as_job
    def sentences(self) -> Result:
        """Rows of `sentence`, `start` and `end`."""
        return self._list(self.corpus.sentences())

    @as_job
    def entities(self, *, model: pretrained.Models | None = None) -> Result:
        """Rows of `type`, `entity`, `start` and `end`. With `model`, that finds the names."""
        corpus = self.corpus
        return self._list(entities(corpus) if model is None else entities_by_model(corpus, model))

    @as_job
    def modality(self) -> Result:
        """Rows of `modality` (such as "must not"), `cue`, `start`, `end` and `sentence`."""
        return self._list(modalities(self.corpus))

    @as_job
    def keywords(self, top: int = 5, *, lemmas: bool = False) -> Result:
        """Rows of `keyword` and its TF-IDF `score`: each text's best, the best first."""
        terms = keywords.terms_of(self.corpus, as_lemmas=lemmas)
        return self._list(
            keywords.of_each_text(terms, self.corpus.repeats, check_count(top, "top"))
        )

    @as_job
    def top_keywords(self, top: int = 10, *, by: Names = None, lemmas: bool = False) -> Result:
        """The `keyword`s of the whole column or of each group. `score` is the mean TF-IDF."""
        keys = _columns(by, "by", self._table.column_names)
        groups = np.zeros(len(self), np.int64)
        for name in keys:
            codes, values = coding.encode(self._table[name], name)
            groups = np.unique(groups * len(values) + codes, return_inverse=True)[1]
        terms = keywords.terms_of(self.corpus, as_lemmas=lemmas)
        owners, table = keywords.of_groups(terms, self.corpus.rows, groups, check_count(top, "top"))
        return self._join(keys, np.unique(groups, return_index=True)[1][owners], table)

    def _with(self, name: str, values: pa.Array) -> Result:
        return self._join(self._shown, None, pa.table({name: self.corpus.for_rows(values)}))

    def _list(self, found: Findings) -> Result:
        lengths, table = found.of_texts(self.corpus.rows, len(self.corpus))
        rows = np.repeat(np.arange(len(self)), lengths)
        return self._join(self._kept, rows, table.add_column(0, "row", pa.array(rows)))

    def _join(self, names: list[str], rows: np.ndarray | None, added: pa.Table) -> Result:
        """Some input columns, at these rows or all, before the added ones."""
        columns = [self._table[name] for name in names]
        if rows is not None:
            columns = [normalise_column(column).take(rows) for column in columns]
        names = free_names(names, added.column_names) + added.column_names
        return Result(pa.table(columns + added.columns, names=names))


def check_count(count: Any, name: str) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise TextError(f"`{name}` must be a whole number from 1 up, not {count!r:.40}.")
    return int(count)


def _columns(given: Any, option: str, known: Sequence[str]) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) or not np.iterable(given) else given
    for name in map(str, names):
        if name not in known:
            hint = suggest(name, known, "columns")
            raise TextError(f"There is no column `{name}` for `{option}`.", hint=hint)
    return list(dict.fromkeys(map(str, names)))


def _texts(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    # pandas makes floats of a column that has only gaps.
    is_float = pa.types.is_floating(column.type)
    if column.null_count == len(column) or (is_float and pc.all(pc.is_nan(column)).as_py()):
        return pa.chunked_array([pa.nulls(len(column), types.STRING)])
    type = types.normalise(column.type)
    if type != types.STRING:
        raise TextError(f"The column `{name}` holds {types.kind_of(type)}s, not text.")
    return normalise_column(column)
