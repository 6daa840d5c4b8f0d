"""How a column's values become colours, and the legend that explains them."""

from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.spatial.cells import Cells
from workbench.engine.tables import coding, types
from workbench.extension.table.cells import one_line, shorten, to_texts

# All of these show on both a light and a dark background.
CLASSES = (
    *("#2f7ed8", "#f28e2b", "#2ca85a", "#e0474c", "#9467bd"),
    *("#17becf", "#e377c2", "#b5b822", "#a9714b", "#5f5fe8"),
)
RAMP = ("#5b5bd6", "#3f7fdb", "#2aa0c4", "#2bb592", "#7fc04a", "#dcb825", "#f28a26", "#e5483f")
NO_VALUE = "#9a9a9a"
LABEL_CHARACTERS = 24


class Colouring:
    """With no column, dots are coloured by how many points they stand for."""

    are_classes = False
    palette: tuple[str, ...] = (*RAMP, NO_VALUE)

    def __init__(self, rows: int) -> None:
        self.values = np.zeros(rows)

    def shades(self, cells: Cells) -> np.ndarray:
        """Each cell's place in the palette, where -1 is the colour for no value."""
        most = cells.counts.max(initial=1)
        return _steps(np.log(cells.counts), 0, np.log(most)) if most > 1 else cells.counts

    def legend(self, cells: Cells) -> dict[str, Any]:
        most = cells.counts.max(initial=1)
        return {"ramp": RAMP, "ends": ["1", f"{most:,} to a dot"]} if most > 1 else {}


def _steps(values: np.ndarray, low: float, high: float) -> np.ndarray:
    steps = np.clip((values - low) / (high - low or 1) * len(RAMP), 0, len(RAMP) - 1)
    return np.nan_to_num(steps, nan=-1).astype(int)


class ByNumber(Colouring):
    def __init__(self, column: pa.ChunkedArray) -> None:
        self._type = column.type
        if types.is_instant(column.type) or types.is_duration(column.type):
            column = column.cast(pa.int32() if column.type == types.DATE else pa.int64())
        self._stored = column.type
        self.values = np.array(column.cast(pa.float64(), safe=False).to_numpy())
        self.values[np.isinf(self.values)] = np.nan
        known = self.values[~np.isnan(self.values)]
        # A few outliers must not take all the colours.
        ends = np.quantile(known if len(known) else [0.0], [0, 0.01, 0.99, 1], method="nearest")
        least, self._low, self._high, most = ends
        if self._low == self._high:
            self._low, self._high = least, most
        self._signs = "≤ " * bool(least < self._low), "≥ " * bool(most > self._high)

    def shades(self, cells: Cells) -> np.ndarray:
        return _steps(cells.values, self._low, self._high)

    def legend(self, cells: Cells) -> dict[str, Any]:
        ends = np.array([self._low, self._high])
        texts: Any = [f"{end:,.0f}" if abs(end) >= 1000 else f"{end:.4g}" for end in ends]
        if self._stored != self._type:
            ticks = pa.array(ends).cast(self._stored, safe=False)
            texts = to_texts(ticks.cast(self._type), limit=LABEL_CHARACTERS)
        return {"ramp": RAMP, "ends": [self._signs[at] + texts[at] for at in (0, 1)]}


class ByClass(Colouring):
    """The commonest classes have a colour each, and the others use them again."""

    are_classes = True
    palette = (*CLASSES, NO_VALUE)

    def __init__(self, column: pa.ChunkedArray, name: str) -> None:
        codes, values = coding.encode(column, name)
        is_absent = values.is_null().to_numpy(zero_copy_only=False)
        self._absent = "null"
        if name == "cluster" and types.is_integer(column.type):
            is_absent, self._absent = values.fill_null(-1).to_numpy() < 0, "noise"
        counts = np.where(is_absent, 0, np.bincount(codes, minlength=len(values)))
        order = np.argsort(-counts, kind="stable")
        self._classes = values.take(order)
        self.values = np.where(is_absent, np.nan, np.argsort(order))[codes]

    def shades(self, cells: Cells) -> np.ndarray:
        return np.nan_to_num(cells.values % len(CLASSES), nan=-1).astype(int)

    def legend(self, cells: Cells) -> dict[str, Any]:
        shown = np.unique(cells.values[~np.isnan(cells.values)]).astype(int)
        listed = shown[: len(CLASSES)]
        texts = to_texts(self._classes.take(listed), limit=LABEL_CHARACTERS)
        items: list[list[str | None]] = [
            [CLASSES[rank % len(CLASSES)], shorten(one_line(text or ""), LABEL_CHARACTERS)]
            for rank, text in zip(listed, texts, strict=True)
        ]
        if len(shown) > len(listed):
            items.append([None, f"and {len(shown) - len(listed):,} more"])
        if np.isnan(cells.values).any():
            items.append([NO_VALUE, self._absent])
        return {"items": items}


def colouring_of(table: pa.Table, name: str | None) -> Colouring:
    if name is None:
        return Colouring(len(table))
    column = coding.plain(table[table.column_names.index(name)])
    is_amount = types.kind_of(column.type) in ("number", "timestamp", "duration")
    is_label = types.is_integer(column.type) and name.lower().endswith(("cluster", "region", "_id"))
    return ByNumber(column) if is_amount and not is_label else ByClass(column, name)
