"""Fitting text into boxes, with no font at hand."""

import re
import unicodedata

from workbench.engine.process.clock import DAY, Clock

NAME_SIZE, NOTE_SIZE, LINE_HEIGHT = 13, 11, 15
MOST_LINES = 3
YEAR = 365.25 * DAY
# Widths in ems, a little over those of Arial and of the fonts that stand in for it.
_WIDTHS = {
    letter: ems
    for letters, ems in {
        "ijl|'": 0.24,
        "ftI .,:;!/\\[]": 0.29,
        'r-()"': 0.35,
        "cksvxyzJ": 0.51,
        "FTZLw+": 0.68,
        "ABCDEGHKNOPQRSUVXY&": 0.73,
        "mMW%@": 0.92,
    }.items()
    for letter in letters
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WORD = re.compile(r"[^\s_]+")
_SHORT_UNITS = {"second": "s", "minute": "min", "hour": "h", "day": "d"}


def printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def _ems(letter: str) -> float:
    if letter.isascii():
        return _WIDTHS.get(letter, 0.57)
    if unicodedata.combining(letter):
        return 0
    return 1.15 if unicodedata.east_asian_width(letter) in "WF" else 0.7


def text_width(text: str, size: float = NAME_SIZE) -> float:
    return size * sum(map(_ems, text))


def wrap(name: str, width: float) -> list[str]:
    """A few lines, broken between words where that can be done.

    >>> wrap("Check the customer's credit", 130), wrap("x" * 99, 30)
    (["Check the customer's", 'credit'], ['xxxx', 'xxxx', 'xxx…'])
    """
    rest = printable(name).strip()
    lines: list[str] = []
    while rest and len(lines) < MOST_LINES:
        end = 1
        while end < min(len(rest), width) and text_width(rest[: end + 1]) <= width:
            end += 1
        if end < len(rest):
            end = max(rest.rfind(" ", 0, end + 1), rest.rfind("_", 2, end)) + 1 or end
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    if rest:
        lines[-1] = lines[-1][:-1] + "…"
    return lines or [""]


def is_whole(lines: list[str], name: str) -> bool:
    """Whether the lines have each word of the name in one piece.

    >>> is_whole(["W_Check", "credit"], "W_Check credit"), is_whole(["Che", "ck"], "Check")
    (True, False)
    """
    return _WORD.findall(" ".join(lines)) == _WORD.findall(printable(name))


def brief_count(count: float) -> str:
    """
    >>> brief_count(54_850), brief_count(254_850), brief_count(2_548_500)
    ('54,850', '255k', '2.55M')
    """
    if count < 100_000:
        return f"{count:,.0f}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.3g}M"


def brief_duration(ticks: float, clock: Clock) -> str:
    """
    >>> brief_duration(90e6, Clock()), brief_duration(3 * YEAR * 1e6, Clock())
    ('1.5 min', '3.0 yr')
    """
    years = ticks / clock.per_second / YEAR
    if abs(years) >= 2 and clock.calendar is None:
        return f"{years:.1f} yr" if abs(years) < 100 else f"{brief_count(years)} yr"
    amount, *_, unit = clock.describe(ticks).split()
    if "," in amount:
        amount = brief_count(float(amount.replace(",", "")))
    return f"{'<0.01' if 'e' in amount else amount} {_SHORT_UNITS[unit.removesuffix('s')]}"
