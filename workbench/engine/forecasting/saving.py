"""A fitted forecast as JSON. Reading it runs no code."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import FileError, ForecastError
from workbench.engine.forecasting.calendars import UNITS, Calendar
from workbench.engine.forecasting.history import History
from workbench.engine.forecasting.models import Fits, Panel
from workbench.engine.forecasting.predictor import Method, Predictor
from workbench.engine.forecasting.reconciling import Sums
from workbench.engine.forecasting.regression import Regression
from workbench.engine.forecasting.seasonality import DAYS_A_YEAR
from workbench.engine.tables.storage import to_buffer

FORMAT, VERSION = "workbench-forecast", 1


def _table_text(table: pa.Table) -> str:
    """Keys and times may have any type, which Arrow's own format keeps exactly."""
    return base64.b64encode(to_buffer(table)).decode()


def _read_table(text: str) -> pa.Table:
    table = pa.ipc.open_stream(base64.b64decode(text)).read_all()
    table.validate(full=True)
    return table


def _panel(panel: Panel) -> dict[str, Any]:
    values = panel.values.astype(object)
    values[~np.isfinite(panel.values)] = None
    return {"values": values.tolist(), "offsets": panel.offsets.tolist()}


def _read_panel(plain: dict[str, Any]) -> Panel:
    return Panel(np.array(plain["values"], float), np.array(plain["offsets"]))


def to_json(predictor: Predictor, horizon: int, level: float) -> str:
    history, method, regression = predictor.history, predictor.method, predictor.regression
    calendar = history.calendar
    document = {
        "format": FORMAT,
        "version": VERSION,
        "horizon": horizon,
        "level": level,
        "model": method.model,
        "season": method.season,
        "parameters": method.parameters and dict(method.parameters),
        "seasons": predictor.seasons,
        "time": history.time,
        "value": history.value,
        "agg": history.agg,
        "calendar": [calendar.unit, calendar.size, calendar.origin, calendar.weekdays],
        "time_type": _table_text(pa.table({"time": pa.array([], calendar.type)})),
        "keys": _table_text(history.keys),
        "history": _panel(history.panel),
        "kinds": history.kinds,
        "starts": history.starts,
        "phases": history.phases,
        "remarks": history.remarks,
        "notes": history.notes,
        "outside": {name: _panel(panel) for name, panel in history.outside.items()},
        "regression": regression,
        "sums": method.sums,
        "yearly_rows": predictor.yearly_rows,
        "yearly_shapes": predictor.yearly_shapes,
        "fits": predictor.fits.to_plain(),
    }
    return json.dumps(document, allow_nan=False, default=lambda array: array.tolist())


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"`{path}` cannot be read: {error.strerror}.") from None


def from_json(text: str | bytes) -> tuple[Predictor, int, float]:
    try:
        saved = json.loads(text)
    except ValueError, RecursionError:
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ForecastError("This is not a saved forecast.")
    if saved.get("version") != VERSION:
        raise ForecastError(
            f"The saved forecast has version {saved.get('version')!r}, "
            f"and this release reads version {VERSION}.",
            hint="Upgrade Workbench.",
        )
    return _read_predictor(saved), saved["horizon"], saved["level"]


def _read_predictor(saved: dict[str, Any]) -> Predictor:
    unit, size, origin, weekdays = saved["calendar"]
    if unit not in UNITS or size < 1:
        raise ValueError("Its calendar is unknown.")
    calendar = Calendar(
        _read_table(saved["time_type"])[0].type, unit, size, origin, tuple(weekdays)
    )
    panel = _read_panel(saved["history"])
    history = History(
        str(saved["time"]),
        str(saved["value"]),
        saved["agg"],
        calendar,
        _read_table(saved["keys"]),
        panel,
        np.array(saved["kinds"], np.int8).reshape(len(panel.values)),
        np.array(saved["starts"], np.int64).reshape(len(panel)),
        np.array(saved["phases"], np.int64).reshape(len(panel)),
        list(saved["remarks"]),
        list(saved["notes"]),
        {name: _read_panel(plain) for name, plain in saved["outside"].items()},
    )
    fits = Fits.from_plain(saved["fits"])
    if not np.array_equal(fits.fitted.offsets, panel.offsets) or len(history.remarks) != len(fits):
        raise ValueError("Its models are not those of its series.")
    sums = saved["sums"] and Sums(*map(np.array, saved["sums"]))
    return Predictor(
        history,
        Method(saved["model"], saved["season"], saved["parameters"], sums),
        tuple(map(int, saved["seasons"])),
        fits,
        np.array(saved["yearly_rows"], np.int64),
        np.array(saved["yearly_shapes"], float).reshape(-1, DAYS_A_YEAR),
        saved["regression"] and Regression(*map(np.array, saved["regression"])),
    )
