"""Where sentences start."""

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.text import wordlists
from workbench.engine.text.languages import stop_words
from workbench.engine.text.matching import matches
from workbench.engine.text.scanner import GLUED, NEW_LINE, NEW_PARAGRAPH
from workbench.engine.text.tokens import Tokens

_DOT, _END, _WIDE_END, _CLOSER, _SHORT, _DOTTED, _ORDINAL, _OPENER, _BULLET, _LOWER = (
    1 << bit for bit in range(10)
)


@kernel("void(int32[::1], int64[::1], uint8[::1], boolean[::1], boolean[::1])")
def _mark(
    codes: np.ndarray, roles: np.ndarray, gaps: np.ndarray, is_german: np.ndarray, out: np.ndarray
) -> None:
    has_ended, may_have_ended, needs_space, before, length = False, False, True, 0, 0
    for at in range(len(codes)):
        role, gap = roles[codes[at]], gaps[at]
        if gap == GLUED and role & _CLOSER:
            out[at] = False
            # "Stop!" he said.
            has_ended, may_have_ended = has_ended and not before & _END, may_have_ended or has_ended
            continue
        goes_on = (has_ended or (may_have_ended and role & _OPENER)) and not role & (_DOT | _END)
        is_item = gap == NEW_LINE and (
            role & _BULLET != 0 or (may_have_ended and not role & _LOWER)
        )
        out[at] = gap == NEW_PARAGRAPH or is_item or (goes_on and (gap != GLUED or not needs_space))
        length = 1 if out[at] else length + 1
        # "am 3. Mai", the "1." of a list, and an ellipsis
        is_open = before & (_SHORT | _DOT) or (before & _ORDINAL and (is_german[at] or length == 2))
        has_ended = role & _END != 0 or (role & _DOT != 0 and not is_open)
        is_label = length == 2 and before & _ORDINAL != 0
        may_have_ended = role & (_DOT | _DOTTED) != 0 and not is_label
        needs_space, before = not role & _WIDE_END, role


def sentence_starts(tokens: Tokens, is_german: np.ndarray) -> np.ndarray:
    """For each token, whether a sentence starts with it."""
    short = wordlists.listed("en", "abbreviations") | wordlists.listed("de", "abbreviations")
    is_opener = tokens.among(stop_words()["en"] | stop_words()["de"])
    roles = (
        _DOT * tokens.among(".\N{HORIZONTAL ELLIPSIS}")
        | _END * tokens.among("!?\u3002\uff01\uff1f\u0964\u061f")
        | _WIDE_END * tokens.among("\u3002\uff01\uff1f")
        | _CLOSER * tokens.among("\"')]\u201c\u201d\u00ab\u00bb\u300d")
        | _SHORT * (tokens.among(short) | matches(tokens.words, r"^(\pL|No|.*str)$"))
        | _DOTTED * matches(tokens.words, r"^\pL\..*\.$")
        | _ORDINAL * matches(tokens.words, r"^\d\d?(\.\d\d?)?$")
        | _OPENER * (is_opener & matches(tokens.words, r"^(\p{Lu}\p{Ll}|I$)"))
        | _BULLET * matches(tokens.words, r"^([-*\x{2022}\x{2013}]|\d\d?)$")
        | _LOWER * matches(tokens.words, r"^\p{Ll}")
    )
    starts = np.empty(len(tokens.codes), bool)
    _mark(tokens.codes, roles, tokens.gaps, np.repeat(is_german, tokens.counts), starts)
    return starts
