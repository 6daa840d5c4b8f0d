"""The values of a measure as text."""

import math
import statistics
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from workbench.engine.errors import CubeError
from workbench.extension.table.cells import LARGEST_PLAIN, SMALLEST_PLAIN, one_line

COMPACT = "compact"
_MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"))
PERCENTAGES = {"share": "z.1%", "percent_change": "+z,.1%"}

type Formatter = Callable[[Any], str]


def is_number(value: Any) -> bool:
    """Whether a value has a size. A measure can also give text or a date, as `MAX` does."""
    return isinstance(value, int | float | Decimal) and math.isfinite(value)


def formatter(values: Iterable[Any], format: str | None, show: str = "value") -> Formatter:
    """Writes values like these, all to the same precision. An empty cell is an empty text.

    >>> formatter([1234.56, 9876.0], None)(1234.56), formatter([0.5], None, "change")(0.5)
    ('1,235', '+0.500')
    >>> formatter([], "€{:,.2f}")(2**63 + 1), formatter([], "compact")(1234567)
    ('€9,223,372,036,854,775,809.00', '1.23M')
    """
    if format is not None:
        _check(format)
    pattern = PERCENTAGES.get(show) or format or _automatic(values)
    signed = show == "change"

    def write(value: Any) -> str:
        if not is_number(value):
            return "" if value is None else one_line(str(value))
        text = _write(value, pattern)
        return f"+{text}" if signed and value > 0 and "+" not in text else text

    return write


def _write(value: Any, pattern: str) -> str:
    if pattern == COMPACT:
        return _compact(value)
    # As a float, a large integer would lose its last digits.
    exact = Decimal(value) if isinstance(value, int) and abs(value) >= LARGEST_PLAIN else value
    return pattern.format(exact) if "{" in pattern else format(exact, pattern)


def _compact(value: Any) -> str:
    """
    >>> _compact(999_600), _compact(-12_345), _compact(0.25)
    ('1M', '-12.3K', '0.25')
    """
    rounded = float(f"{value:.3g}")
    size, suffix = next((step for step in _MAGNITUDES if abs(rounded) >= step[0]), (1, ""))
    return f"{rounded / size:,g}{suffix}"


def _automatic(values: Iterable[Any]) -> str:
    sizes = [abs(value) for value in values if is_number(value) and value]
    if all(isinstance(size, int) or (size < LARGEST_PLAIN and size % 1 == 0) for size in sizes):
        return "z,.0f"
    typical = statistics.median_low(sizes)
    if not SMALLEST_PLAIN <= typical < LARGEST_PLAIN:
        return ".4g"
    return f"z,.{0 if typical >= 1000 else max(2, 2 - math.floor(math.log10(typical)))}f"


def _check(format: str) -> None:
    try:
        _write(1.5, format)
    except ValueError, LookupError, AttributeError, TypeError:
        raise CubeError(
            f"`{format}` is not a number format.",
            hint="Use one of Python's, as in `,.2f` or `€{:,.0f}`, or `compact`.",
        ) from None
