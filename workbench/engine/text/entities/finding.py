"""Entities by rules, which need no download."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.text import wordlists
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.entities.classes import BITS, classify
from workbench.engine.text.entities.patterns import Patterns
from workbench.engine.text.matching import matches
from workbench.engine.text.tokens import Tokens

NAMES = ("PERSON", "ORGANIZATION", "LOCATION")
TYPES = (*NAMES, "DATE", "TIME", "MONEY", "EMAIL", "URL", "PHONE")
PERSON, ORGANIZATION, PHONE = (TYPES.index(name) for name in ("PERSON", "ORGANIZATION", "PHONE"))
_SEVEN_TO_FIFTEEN_DIGITS = r"^\D*(\d\D*){7,15}$"


@functools.cache
def _rules() -> tuple[Patterns, np.ndarray]:
    """The patterns, and the type that each finds."""
    rules, kinds = [], []
    for line in wordlists.lines("entities", "rules"):
        kind, pattern = re.split(r"\s+", line, maxsplit=1)
        # A date may be wrapped, but the lines of a signature are no single name.
        breaks = BITS["first"] | (0 if kind in ("DATE", "TIME", "MONEY") else BITS["line"])
        rules.append((pattern, breaks))
        kinds.append(TYPES.index(kind))
    return Patterns(rules, BITS), np.array(kinds)


def _later_mentions(
    tokens: Tokens, classes: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """After "Anna Berger" or "Kelto Ltd", "Berger" and "Kelto" in that text are the same."""

    names = pc.dictionary_encode(tokens.bare).indices.to_numpy()

    def keys(places: np.ndarray) -> np.ndarray:
        return tokens.owners[places] * len(names) + names[tokens.codes[places]]

    short = np.where(kinds == PERSON, lasts, firsts)
    is_rare = classes[short] & (BITS["rare"] | BITS["place"]) == BITS["rare"]
    is_distinct = (kinds == PERSON) | ((kinds == ORGANIZATION) & is_rare)
    edges = np.zeros(len(classes) + 1, np.int8)
    edges[firsts] += 1
    edges[lasts + 1] -= 1
    free = np.flatnonzero(
        (np.cumsum(edges[:-1], dtype=np.int8) == 0) & (classes & BITS["name"] > 0)
    )
    source = pc.index_in(keys(free), pa.array(keys(short[is_distinct]))).fill_null(-1).to_numpy()
    return free[source >= 0], kinds[is_distinct][source[source >= 0]]


def entities(corpus: Corpus) -> Findings:
    """Rows of `type`, `entity`, `start` and `end`."""
    tokens, classes = corpus.tokens, classify(corpus)
    patterns, kind_of_rule = _rules()
    firsts, lasts, rules = patterns.find(classes, tokens.offsets)
    kinds = kind_of_rule[rules]
    places, own_kinds = _later_mentions(tokens, classes, firsts, lasts, kinds)
    firsts, lasts = np.append(firsts, places), np.append(lasts, places)
    order = np.argsort(firsts, kind="stable")
    firsts, lasts, kinds = firsts[order], lasts[order], np.append(kinds, own_kinds)[order]

    last_words = tokens.words.take(tokens.codes[lasts])
    possessive = 2 * matches(last_words, "'s$") + 4 * matches(last_words, "\u2019s$")
    ends = tokens.ends(lasts) - possessive * (kinds != TYPES.index("URL"))
    owners, table = corpus.spans(firsts, ends, "entity")
    table = table.add_column(0, "type", pa.array(TYPES, types.STRING).take(kinds))
    is_valid = (kinds != PHONE) | matches(
        table["entity"].combine_chunks(), _SEVEN_TO_FIFTEEN_DIGITS
    )
    return Findings(owners[is_valid], table.filter(is_valid))
