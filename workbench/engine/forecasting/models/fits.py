"""Fitted models: their forecasts, and their form as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.engine.errors import ForecastError
from workbench.engine.forecasting.models.intervals import Noise, multipliers, variances
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Projection
from workbench.engine.jobs import current_job

FORMAT = 1
LARGEST = np.finfo(np.float64).max


class Prediction(NamedTuple):
    """Matrices of series by step. The rows of failed series are NaN."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Member(NamedTuple):
    projection: Projection
    noise: Noise


class Units(NamedTuple):
    """Models see `value / scale - shift`. Each array has one figure a series."""

    scale: np.ndarray
    shift: np.ndarray
    never_negative: np.ndarray

    def restore(self, values: np.ndarray, rows: Any) -> np.ndarray:
        """Back in the data's units. `rows` picks the figures that line up with the values."""
        lowest = np.where(self.never_negative[rows], 0, -LARGEST)
        return np.clip((values + self.shift[rows]) * self.scale[rows], lowest, LARGEST)


def median(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The median along the first axis of the values that count."""
    ordered = np.sort(np.where(counted, values, np.nan), axis=0)
    count = (~np.isnan(ordered)).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ordered, at // 2, axis=0)[0] for at in (count - 1, count))
    return (low + high) / 2


class Group(NamedTuple):
    """Series that were fitted together. Their forecast is the median of the members'."""

    rows: np.ndarray
    units: Units
    members: list[Member]
    counted: np.ndarray  # by member and series: whether it takes part

    def moments(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The forecast and its standard deviation, in the models' units."""
        means = np.array([member.projection.mean(horizon) for member in self.members])
        own = [variances(*member, mean) for member, mean in zip(self.members, means, strict=True)]
        counted = self.counted[:, :, None]
        centre = median(means, counted)
        # Any member may be the right one, so their disagreement adds to their own doubts.
        total = np.sum(own + (means - centre) ** 2, axis=0, where=counted)
        return centre, np.sqrt(total / counted.sum(axis=0))

    def predict(self, horizon: int, level: float) -> np.ndarray:
        centre, deviation = self.moments(horizon)
        below, above = multipliers([member.noise for member in self.members], level)
        # A forecast that is held at zero keeps its room above.
        zero = np.where(self.units.never_negative, -self.units.shift, -np.inf)
        centre = np.maximum(centre, zero[:, None])
        bounds = centre - deviation * below[:, None], centre + deviation * above[:, None]
        return self.units.restore(np.array([centre, *bounds]), np.s_[:, None])


def _plain(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    # A group keeps the rows of series that were fitted again in a later one, and those may be NaN.
    return {name: np.nan_to_num(array).tolist() for name, array in arrays.items()}


def _arrays(plain: Mapping[str, Any], size: int) -> dict[str, np.ndarray]:
    arrays = {name: np.array(values) for name, values in plain.items()}
    for name, array in arrays.items():
        if len(array) != size or array.dtype.kind not in "bif" or not np.isfinite(array).all():
            raise ValueError(f"`{name}` does not hold numbers for {size} series.")
    return arrays


def _read_group(plain: Mapping[str, Any]) -> Group:
    rows = np.array(plain["rows"], np.int64)
    members = [
        Member(
            Projection(**_arrays(member["projection"], len(rows))),
            Noise(**_arrays(member["noise"], len(rows))),
        )
        for member in plain["members"]
    ]
    counted = np.array(plain["counted"], bool).reshape(len(members), len(rows))
    return Group(rows, Units(**_arrays(plain["units"], len(rows))), members, counted)


@dataclass(eq=False)
class Fits:
    """One fitted model a series."""

    descriptions: list[str]  # like "ETS(M,Ad,M)"
    notes: list[str | None]  # why a series fell back to a simpler model, or failed
    fitted: Panel  # one-step forecasts, in line with the input; NaN where there is none
    parameters: list[dict[str, Any]]
    groups: list[Group]  # where a series is in two, the later one counts

    def __len__(self) -> int:
        return len(self.descriptions)

    @property
    def failed(self) -> np.ndarray:
        """True where a series has no forecast."""
        failed = np.ones(len(self), bool)
        for group in self.groups:
            failed[group.rows] = False
        return failed

    def predict(self, horizon: int, level: float = 95) -> Prediction:
        """The next `horizon` values, and bounds that hold `level` percent of the outcomes."""
        if not isinstance(horizon, Integral) or horizon < 1:
            raise ForecastError(f"`horizon` must be a whole number above 0, not {horizon!r}.")
        if not isinstance(level, Real) or not 0.5 < 0.5 + level / 200 < 1:
            raise ForecastError(f"`level` must be a percentage between 0 and 100, not {level!r}.")
        job, result = current_job(), np.full((3, len(self), horizon), np.nan)
        with np.errstate(all="ignore"):
            for group in self.groups:
                job.check()
                result[:, group.rows] = group.predict(horizon, level)
        return Prediction(*result)

    def to_plain(self) -> dict[str, Any]:
        """Data for JSON, without NaN, from which `from_plain` makes the same fits."""
        groups = [
            {
                "rows": group.rows.tolist(),
                "units": _plain(group.units._asdict()),
                "counted": group.counted.tolist(),
                "members": [
                    {"projection": _plain(vars(projection)), "noise": _plain(vars(noise))}
                    for projection, noise in group.members
                ],
            }
            for group in self.groups
        ]
        fitted = self.fitted.values.astype(object)
        fitted[np.isnan(self.fitted.values)] = None
        return {
            "format": FORMAT,
            "descriptions": self.descriptions,
            "notes": self.notes,
            "parameters": self.parameters,
            "fitted": fitted.tolist(),
            "offsets": self.fitted.offsets.tolist(),
            "groups": groups,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        try:
            if plain["format"] != FORMAT:
                raise ForecastError(
                    f"The saved models have format {plain['format']!r}, "
                    f"and this release reads format {FORMAT}.",
                    hint="Upgrade Workbench.",
                )
            fitted = Panel(np.array(plain["fitted"], np.float64), np.array(plain["offsets"]))
            descriptions, notes = list(plain["descriptions"]), list(plain["notes"])
            groups = [_read_group(group) for group in plain["groups"]]
            fits = cls(descriptions, notes, fitted, list(plain["parameters"]), groups)
            if not len(fits) == len(notes) == len(fitted) == len(fits.parameters):
                raise ValueError("Its lists differ in length.")
            fits.predict(1)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ForecastError(f"The saved models are damaged: {error}") from error
        return fits
