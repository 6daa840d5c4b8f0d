"""People, organisations and places from a pretrained model, beside the rules' other entities."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from workbench.engine.errors import TextError
from workbench.engine.text import pretrained
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.entities.finding import NAMES, entities

TASK = "TokenClassification"
# These models learn from sentences, and their labels decay towards the end of a long window.
WINDOW, OVERLAP = 128, 0.25
_TYPE_OF = {"PER": "PERSON", "ORG": "ORGANIZATION", "LOC": "LOCATION", "GPE": "LOCATION"}
_TYPE_OF |= {name: name for name in NAMES}

type Word = tuple[int, int, str]


def _words(windows: Iterable[pretrained.Window], labels: Mapping[int, str]) -> list[Word]:
    """Each word's span, with the label of its first piece in the window that is most around it."""
    best: dict[int, tuple[int, int, str]] = {}
    ends: dict[int, int] = {}
    for _, logits, encoding in windows:
        pieces = zip(encoding.word_ids, encoding.offsets, logits.argmax(axis=1), strict=True)
        for at, (word, (start, end), label) in enumerate(pieces):
            if word is not None:
                # The earliest piece sorts first, and then the one furthest from the window's edges.
                candidate = start, -min(at, len(logits) - at), labels[int(label)]
                best[word] = min(best.get(word, candidate), candidate)
                ends[word] = max(ends.get(word, end), end)
    return [(start, ends[word], label) for word, (start, _, label) in sorted(best.items())]


def names_in(words: list[Word]) -> Iterator[Word]:
    """
    >>> list(names_in([(0, 3, "B-PER"), (4, 7, "I-PER"), (8, 11, "B-PER"), (12, 14, "O")]))
    [(0, 7, 'PERSON'), (8, 11, 'PERSON')]
    """
    current = None
    for start, end, label in [*words, (0, 0, "O")]:
        prefix, _, name = label.upper().rpartition("-")
        kind = _TYPE_OF.get(name)
        if current and kind == current[2] and (prefix not in ("B", "S") or start == current[1]):
            current = current[0], end, kind
            continue
        if current:
            yield current
        current = (start, end, kind) if kind else None


def entities_by_model(corpus: Corpus, models: pretrained.Models) -> Findings:
    """Texts in a language without a model keep the names that the rules find."""
    assignments = list(pretrained.texts_by_model(corpus, models))
    owners, table = entities(corpus)
    rows: list[list[dict]] = [[] for _ in range(len(corpus))]
    for owner, row in zip(owners.tolist(), table.to_pylist(), strict=True):
        rows[owner].append(row)
    for name, chosen in assignments:
        labels = pretrained.load(name, TASK)[1].config.id2label
        if not any(label.upper().rpartition("-")[2] in _TYPE_OF for label in labels.values()):
            raise TextError(f"The model `{name}` marks no people, organisations or places.")
        texts = corpus.texts.take(chosen).to_pylist()
        windows = pretrained.windows(name, TASK, texts, WINDOW, OVERLAP)
        for text, own in itertools.groupby(windows, lambda window: window.text):
            found = names_in(_words(own, labels))
            rows[chosen[text]] = _merged(texts[text], rows[chosen[text]], found)
    owners = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
    return Findings(owners, pa.Table.from_pylist([*itertools.chain(*rows)], table.schema))


def _merged(text: str, by_rules: list[dict], names: Iterable[Word]) -> list[dict]:
    """A name within an email address, say, is left out."""
    kept = [row for row in by_rules if row["type"] not in NAMES]
    ends, added = [row["end"] for row in kept], []
    for start, end, kind in names:
        start = end - len(text[start:end].lstrip())
        following = bisect.bisect_right(ends, start)
        if following == len(kept) or kept[following]["start"] >= end:
            added.append({"type": kind, "entity": text[start:end], "start": start, "end": end})
    return sorted(kept + added, key=lambda row: row["start"])
