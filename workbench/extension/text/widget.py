"""A text column at a glance. Its other half is widgets/text/text.js."""

import html
from typing import Any

import numpy as np
import pyarrow.compute as pc
import traitlets

from workbench.engine.errors import TextError, count_of, suggest
from workbench.engine.jobs import as_job
from workbench.engine.text import keywords
from workbench.engine.text.corpus import Corpus
from workbench.engine.text.entities.finding import entities
from workbench.engine.text.sentiment.scores import sentiment
from workbench.engine.text.text import Text
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import NULL, StaticColumn, html_table, text_table
from workbench.extension.views.view import View

PAGE_TEXTS, BARS, CHARACTERS_SHOWN = 5, 8, 600
# A larger column is judged by a sample, so that it shows at once.
MOST_BYTES = 16_000_000
NEUTRAL = 0.05
MOODS = ("positive", "neutral", "negative", "not scored")
UNKNOWN = "none"
FILTERS = ("language", "mood", "keyword", "entity")


class TextView(View):
    """The texts that pass the filters `language`, `mood`, `keyword` and `entity` (a type)."""

    module = "text/text.js"
    language = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    mood = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    keyword = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    entity = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    page = traitlets.Int(0, min=0).tag(sync=True)

    @as_job
    def __init__(self, text: Text, **state: Any) -> None:
        self._text, self._corpus = text, (corpus := _sample(text.corpus))
        self._scores = sentiment(corpus).to_numpy(zero_copy_only=False)
        tests = [self._scores >= NEUTRAL, abs(self._scores) < NEUTRAL, self._scores <= -NEUTRAL]
        self._moods = np.select(tests, MOODS[:-1], MOODS[-1])
        self._languages = np.where(corpus.languages == "", UNKNOWN, corpus.languages)
        self._terms, self._entities = keywords.terms_of(corpus), entities(corpus)
        self._types = self._entities.table["type"].to_numpy().astype(str)
        super().__init__(**dict.fromkeys(FILTERS) | state)

    def draw(self) -> dict[str, Any]:
        corpus, chosen = self._corpus, self._chosen()
        repeats, texts = corpus.repeats * chosen, np.flatnonzero(chosen)
        first = min(self.page, max(len(texts) - 1, 0) // PAGE_TEXTS) * PAGE_TEXTS
        size = count_of(len(self._text), "row")
        if corpus is not self._text.corpus:
            size = f"a sample of {len(corpus.rows):,} of {size}"
        if any(getattr(self, name) for name in FILTERS):
            size = f"{repeats.sum():,} of {size}"
        panels = [
            ("Languages", _bars(self._languages, repeats)),
            ("Sentiment", _bars(self._moods, repeats)),
            ("Keywords", self._keyword_bars(chosen)),
            ("Entities", _bars(self._types, repeats[self._entities.owners], most=None)),
        ]
        return {
            "title": one_line(self._text.column),
            "subtitle": f"{size}, {count_of(len(texts), 'distinct text')}",
            "panels": [
                {"filter": name, "title": title, "bars": bars}
                for name, (title, bars) in zip(FILTERS, panels, strict=True)
            ],
            "texts": [self._marked(text) for text in texts[first : first + PAGE_TEXTS].tolist()],
            "stretch": {"first": first, "size": PAGE_TEXTS, "total": len(texts)},
        }

    def static_html(self) -> str:
        def piece(text: str, type: str | None) -> str:
            escaped = html.escape(text)
            return f'<mark title="{type}">{escaped}</mark>' if type else escaped

        shown = ("".join(piece(*it) for it in text["pieces"]) for text in self._screen["texts"])
        items = "".join(f"<li>{text}</li>" for text in shown)
        listing = f'<ul class="tex2jax_ignore mathjax_ignore">{items}</ul>'
        return html_table(*self._static_table()) + listing

    def static_text(self) -> str:
        return text_table(*self._static_table())

    def _static_table(self) -> tuple[list[StaticColumn], str]:
        panels = self._screen["panels"]
        height = max(len(panel["bars"]) for panel in panels)
        columns = []
        for panel in panels:
            cells = [f"{one_line(label)} {count:,}" for label, count in panel["bars"]]
            columns.append(StaticColumn(panel["title"], cells + [""] * (height - len(cells))))
        return columns, f"{self._screen['title']}: {self._screen['subtitle']}"

    def _chosen(self) -> np.ndarray:
        """Which distinct texts pass the filters."""
        texts = np.arange(len(self._corpus))
        chosen = np.full(len(texts), True)
        if self.mood and self.mood not in MOODS:
            hint = suggest(self.mood, MOODS, "moods")
            raise TextError(f"There is no mood `{self.mood}`.", hint=hint)
        for wanted, values in ((self.language, self._languages), (self.mood, self._moods)):
            if wanted:
                chosen &= values == wanted
        if self.entity:
            chosen &= np.isin(texts, self._entities.owners[self._types == self.entity])
        if self.keyword:
            chosen &= self._has_keyword(self.keyword)
        return chosen

    def _has_keyword(self, keyword: str) -> np.ndarray:
        terms = self._terms
        places = np.flatnonzero(terms.codes == pc.index(terms.names, keyword).as_py())
        owners = np.searchsorted(terms.offsets, places, "right") - 1
        return np.bincount(owners, minlength=len(self._corpus)) > 0

    def _keyword_bars(self, chosen: np.ndarray) -> list[tuple[str, int]]:
        """The keywords of the chosen texts against all, each with the rows that have it."""
        corpus = self._corpus
        is_chosen = np.append(chosen, False)[corpus.rows]
        owners, table = keywords.of_groups(self._terms, corpus.rows, is_chosen, BARS)
        words = table["keyword"].filter(owners == 1).to_pylist()
        counts = [int(corpus.repeats[chosen & self._has_keyword(word)].sum()) for word in words]
        return sorted(zip(words, counts, strict=True), key=lambda bar: -bar[1])

    def _marked(self, text: int) -> dict[str, Any]:
        """A text in pieces, each with its type of entity or None."""
        whole = self._corpus.texts[text].as_py()
        start, stop = np.searchsorted(self._entities.owners, [text, text + 1])
        pieces, at = [], 0
        for row in self._entities.table[start : min(stop, start + CHARACTERS_SHOWN)].to_pylist():
            if row["end"] <= CHARACTERS_SHOWN:
                pieces += [(whole[at : row["start"]], None), (row["entity"], row["type"])]
                at = row["end"]
        ellipsis = "…" if len(whole) > CHARACTERS_SHOWN else ""
        score = self._scores[text]
        return {
            "pieces": [*pieces, (whole[at:CHARACTERS_SHOWN] + ellipsis, None)],
            "language": str(self._languages[text]),
            "score": NULL if np.isnan(score) else f"{score:+.2f}",
            "mood": str(self._moods[text]),
        }


def _sample(corpus: Corpus) -> Corpus:
    if corpus.texts.nbytes <= MOST_BYTES:
        return corpus
    count = max(len(corpus.rows) * MOST_BYTES // corpus.texts.nbytes, 1)
    rows = np.sort(np.random.default_rng(0).choice(len(corpus.rows), count, replace=False))
    return corpus.of_rows(rows)


def _bars(
    labels: np.ndarray, weights: np.ndarray, most: int | None = BARS
) -> list[tuple[str, int]]:
    names, places = np.unique(labels, return_inverse=True)
    counts = np.bincount(places, weights, len(names))
    order = np.argsort(-counts, kind="stable")[:most]
    return [(str(names[at]), int(counts[at])) for at in order if counts[at]]
