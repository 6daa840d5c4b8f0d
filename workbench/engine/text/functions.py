"""The text functions of queries. Each value depends on its own row's arguments alone."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import WrongArgument, as_integer
from workbench.engine.expressions.tree import NULL, Expr
from workbench.engine.tables import types
from workbench.engine.text import keywords
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.entities.finding import entities
from workbench.engine.text.listing import token_rows
from workbench.engine.text.modality.finding import modalities
from workbench.engine.text.sentiment.scores import sentiment
from workbench.engine.text.summaries import summaries
from workbench.engine.text.text import check_count

STRINGS = types.array_of(types.STRING)
KEYWORDS, SENTENCES = tree.integer(5), tree.integer(3)


def _objects(*names: str) -> types.Type:
    fields = ((it, types.INTEGER if it in ("start", "end") else types.STRING) for it in names)
    return types.array_of(types.object_of(fields))


def _as_string(value: Expr) -> Expr:
    if value.type not in (types.STRING, types.NULL):
        raise WrongArgument("a string")
    return convert(value, types.STRING)


def _as_strings(value: Expr) -> Expr:
    if not types.is_array(value.type):
        return _as_string(value)
    if value.type.value_type not in (types.STRING, types.NULL):
        raise WrongArgument("a string or an array of strings")
    return convert(value, STRINGS)


def _for_each_setting(
    analyse: Callable[..., pa.Array], type: types.Type, texts: pa.Array, *settings: pa.Array
) -> pa.Array:
    """Analyse the rows together that have the same further arguments."""
    if not len(texts):
        return pa.array([], type)
    names = [str(at) for at in range(len(settings))]
    table = pa.table([*settings, np.arange(len(texts))], names=[*names, "row"])
    groups = table.group_by(names, use_threads=False).aggregate([("row", "list")])
    rows = groups["row_list"].combine_chunks()
    parts = [
        analyse(texts.take(own.values), *setting.values()).cast(type)
        for own, setting in zip(rows, groups.select(names).to_pylist(), strict=True)
    ]
    return pa.concat_arrays(parts).take(np.argsort(rows.flatten().to_numpy()))


def _computation(analyse: Callable[..., pa.Array], type: types.Type, *args: Expr) -> Computation:
    """The last argument is the language."""
    compute = functools.partial(_for_each_setting, analyse, type)
    return Computation(type, compute, (*args[:-1], _as_string(args[-1])))


def _arrays(found: Findings, rows: np.ndarray, count: int) -> pa.Array:
    """An array for each row: of values if there is one column, and else of objects."""
    lengths, table = found.of_texts(rows, count)
    columns = [column.combine_chunks() for column in table.columns]
    objects = pa.StructArray.from_arrays(columns, table.column_names)
    items = columns[0] if len(columns) == 1 else objects
    return pa.LargeListArray.from_arrays(offsets_of(lengths), items, mask=pa.array(rows < 0))


def _define_listing(name: str, type: types.Type, find: Callable[[Corpus], Findings]) -> None:
    def analyse(texts: pa.Array, language: str | None) -> pa.Array:
        corpus = Corpus(texts, language)
        return _arrays(find(corpus), corpus.rows, len(corpus))

    @define(name, _as_string, _as_string)
    def listing(text: Expr, language: Expr = NULL) -> Computation:
        return _computation(analyse, type, text, language)


def _tokens(*columns: str, **options: Any) -> Callable[[Corpus], Findings]:
    return functools.partial(token_rows, columns=columns, **options)


def _sentences(corpus: Corpus) -> Findings:
    owners, table = corpus.sentences()
    return Findings(owners, table.select(["sentence"]))


_define_listing("TOKENS", STRINGS, _tokens("token"))
_define_listing("LEMMAS", STRINGS, _tokens("lemma"))
_define_listing("WITHOUT_STOP_WORDS", STRINGS, _tokens("token", stop_words=False))
_define_listing("PARTS_OF_SPEECH", _objects("token", "tag"), _tokens("token", "tag"))
_define_listing("SENTENCES", STRINGS, _sentences)
_define_listing("ENTITIES", _objects("type", "entity", "start", "end"), entities)
_define_listing("MODALITY", _objects("modality", "cue", "start", "end", "sentence"), modalities)


@define("LANGUAGE", _as_string)
def language_of(text: Expr) -> Computation:
    def analyse(texts: pa.Array) -> pa.Array:
        corpus = Corpus(texts)
        return corpus.for_rows(corpus.language_names())

    return Computation(types.STRING, analyse, (text,))


@define("SENTIMENT", _as_string, _as_string)
def sentiment_of(text: Expr, language: Expr = NULL) -> Computation:
    def analyse(texts: pa.Array, language: str | None) -> pa.Array:
        corpus = Corpus(texts, language)
        return corpus.for_rows(sentiment(corpus))

    return _computation(analyse, types.FLOAT, text, language)


@define("SUMMARY", _as_string, as_integer, _as_string)
def summary_of(text: Expr, sentences: Expr = SENTENCES, language: Expr = NULL) -> Computation:
    def analyse(texts: pa.Array, count: int, language: str | None) -> pa.Array:
        corpus = Corpus(texts, language)
        return corpus.for_rows(summaries(corpus, check_count(count, "sentences")))

    return _computation(analyse, types.STRING, text, sentences, language)


@define("KEYWORDS", _as_strings, as_integer, _as_string)
def keywords_of(texts: Expr, top: Expr = KEYWORDS, language: Expr = NULL) -> Computation:
    return _computation(_keywords, STRINGS, texts, top, language)


def _keywords(texts: pa.Array, top: int, language: str | None) -> pa.Array:
    """Each array is a collection of its own, and a string is a collection of one."""
    rows = np.arange(len(texts))
    if types.is_array(texts.type):
        corpus, groups = Corpus(texts.flatten(), language), np.repeat(rows, _lengths(texts))
    else:
        corpus, groups = Corpus(texts, language), rows
    terms, top = keywords.terms_of(corpus), check_count(top, "top")
    owners, table = keywords.of_groups(terms, corpus.rows, groups, top, apart=True)
    chosen = np.where(texts.is_null().to_numpy(zero_copy_only=False), -1, rows)
    return _arrays(Findings(owners, table.select(["keyword"])), chosen, len(texts))


def _lengths(arrays: pa.Array) -> np.ndarray:
    return pc.list_value_length(arrays).fill_null(0).to_numpy()
