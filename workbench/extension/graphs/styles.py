"""Values as sizes, colours and text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from workbench.extension.process.lists import COLOURS
from workbench.extension.table.cells import one_line, shorten
from workbench.extension.views.static import NULL

*NAMED_COLOURS, GREY = COLOURS
RAMP = np.array([(247, 215, 116), (240, 140, 46), (200, 55, 90), (110, 50, 170)])
# Whole numbers with no more distinct values than this are classes, not amounts.
MOST_CLASSES = 6
LONGEST_LABEL = 28

type Legend = list[tuple[str, str]]


def texts_of(column: pa.Array | pa.ChunkedArray, vertices: Sequence[int] | np.ndarray) -> list[str]:
    values = column.take(np.asarray(vertices, np.int64)).to_pylist()
    return [
        NULL if value is None else shorten(one_line(str(value)), LONGEST_LABEL) for value in values
    ]


def number_text(number: float) -> str:
    """
    >>> number_text(1234567.0), number_text(0.0123456), number_text(float("nan"))
    ('1,234,567', '0.01235', 'null')
    """
    if np.isnan(number):
        return NULL
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def radii_of(numbers: np.ndarray) -> np.ndarray:
    """Areas follow the numbers, and all circles shrink as they get many."""
    largest = np.clip(170 / np.sqrt(max(len(numbers), 1)), 7, 18)
    low, high = np.nanmin(numbers, initial=0), np.nanmax(numbers, initial=0)
    # Rounding keeps the last bits of a sum, which depend on the threads, out of the picture.
    shares = np.nan_to_num((numbers - low) / (high - low or 1)).round(4)
    return np.maximum(largest * np.sqrt(shares), 3)


def ramp_colours(numbers: np.ndarray) -> tuple[list[str], Legend]:
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return [GREY] * len(numbers), [(NULL, GREY)]

    def colour(share: float) -> str:
        parts = (np.interp(share, np.linspace(0, 1, len(RAMP)), channel) for channel in RAMP.T)
        return "#" + "".join(f"{round(part):02x}" for part in parts)

    # The stops are quantiles, so that one outlier does not leave all others the same colour.
    stops = np.unique(np.quantile(known, np.linspace(0, 1, len(RAMP)), method="nearest"))
    marks = np.linspace(0, 1, len(stops))
    shares = np.interp(numbers, stops, marks)
    colours = [GREY if np.isnan(it) else colour(at) for it, at in zip(numbers, shares, strict=True)]
    return colours, [(number_text(it), colour(at)) for it, at in zip(stops, marks, strict=True)]


def class_colours(values: pa.ChunkedArray) -> tuple[list[str], Legend]:
    """The commonest values get a colour each. The rest, and null, are grey."""
    plain = values.to_pylist()
    counts = Counter(value for value in plain if value is not None)
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    colour_of = dict(zip(ranked, NAMED_COLOURS, strict=False))
    named = sorted(colour_of)
    names = texts_of(values, [plain.index(value) for value in named])
    legend = [(name, colour_of[value]) for name, value in zip(names, named, strict=True)]
    if len(ranked) > len(named) or values.null_count:
        legend.append(("others" if len(ranked) > len(named) else NULL, GREY))
    return [colour_of.get(value, GREY) for value in plain], legend
