"""The map's projection, and the part of it that is on screen.

It is Mercator's, in units of a degree of longitude, but goes on evenly past 70 degrees so that the
poles have a place. widgets/map/viewport.js has the same formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.expressions.functions.geo import EARTH_RADIUS
from workbench.engine.spatial.vectors import describe_metres

BEND = 70.0
STRETCH = 1 / math.cos(math.radians(BEND))
NARROWEST, WIDEST = 1e-4, 1080.0
# A lone point is shown with this many degrees around it.
LONE_SPAN = 2.0
MARGIN = 1.15
SCALE_BAR_PIXELS = 120


def northing(lats: Any) -> Any:
    inner = np.clip(lats, -BEND, BEND)
    return np.degrees(np.arcsinh(np.tan(np.radians(inner)))) + (lats - inner) * STRETCH


def latitude(y: float) -> float:
    inner = np.clip(y, -northing(BEND), northing(BEND))
    lat = math.degrees(math.atan(math.sinh(math.radians(inner)))) + (y - inner) / STRETCH
    return float(np.clip(lat, -90, 90))


def round_down(number: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(number))
    return power * max((step for step in (2, 5) if step * power <= number), default=1)


def arc_around(wests: np.ndarray, easts: np.ndarray) -> tuple[float, float]:
    """The middle and width of the shortest arc of longitude that holds these stretches."""
    order = np.argsort(wests)
    wests, easts = wests[order], np.maximum.accumulate(easts[order])
    gaps = np.append(wests[1:], wests[0] + 360) - easts
    # Points all round the world look best with Greenwich in the middle.
    widest = len(gaps) - 1 if gaps.max() < max(gaps[-1], 0) + 20 else gaps.argmax()
    width = 360 - gaps[widest]
    return float((easts[widest] - width / 2 + 180) % 360 - 180), float(width)


class Viewport(NamedTuple):
    """`span` is how many degrees of longitude the `width` in pixels shows."""

    lat: float
    lon: float
    span: float
    width: int
    height: int

    @classmethod
    def around(cls, boxes: np.ndarray, width: int, height: int) -> Viewport:
        """The view that fits boxes of west, south, east and north."""
        if not len(boxes):
            return cls(20, 0, 360, width, height)
        lon, across = arc_around(boxes[:, 0], boxes[:, 2])
        bottom, top = northing(boxes[:, 1].min()), northing(boxes[:, 3].max())
        span = MARGIN * max(across, (top - bottom) * width / height)
        span = float(min(max(span, NARROWEST), WIDEST)) if span > 1e-9 else LONE_SPAN
        return cls(latitude((bottom + top) / 2), lon, span, width, height)

    @property
    def scale(self) -> float:
        return self.width / self.span

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, bottom, right and top. The one world that is drawn is centred on the view."""
        across, up = min(self.span, 360) / 2, self.height / self.scale / 2
        middle = float(northing(self.lat))
        return self.lon - across, middle - up, self.lon + across, middle + up

    def pixels(self, xs: Any, ys: Any) -> np.ndarray:
        across, down = (xs - self.lon) * self.scale, (northing(self.lat) - ys) * self.scale
        return np.column_stack([across + self.width / 2, down + self.height / 2])

    def wrapped(self, lons: np.ndarray) -> np.ndarray:
        return (lons - self.lon + 180) % 360 + self.lon - 180

    def scale_bar(self) -> dict[str, Any]:
        """It is true at the middle of the view."""
        across = max(math.cos(math.radians(self.lat)), 1e-9)
        metres_a_pixel = EARTH_RADIUS * across * math.radians(1 / self.scale)
        metres = round_down(metres_a_pixel * min(SCALE_BAR_PIXELS, 90 * self.scale))
        return {"pixels": round(metres / metres_a_pixel), "label": describe_metres(metres)}

    def grid(self) -> tuple[str, list[list[Any]]]:
        """The path of meridians and parallels, and their labels as x, y and text."""
        left, bottom, right, top = self.bounds
        south, north = latitude(bottom), latitude(top)
        ends = self.pixels(np.array([left, right]), northing(np.array([north, south])))
        (x0, y0), (x1, y1) = ends.round().astype(int).tolist()
        lines, labels = [], []
        for lon in _ticks(left, right, self.span / self.width * 180):
            x = round(self.pixels(lon, 0)[0, 0])
            lines.append(f"M{x} {y0}V{y1}")
            labels.append([x + 3, 11, _label((lon + 180) % 360 - 180, "WE")])
        for lat in _ticks(south, north, (north - south) / 2.5):
            y = round(self.pixels(0, northing(lat))[0, 1])
            lines.append(f"M{x0} {y}H{x1}")
            if 26 < y < self.height - 30:
                labels.append([4, y - 3, _label(lat, "SN")])
        return "".join(lines), labels


def _ticks(low: float, high: float, longest_step: float) -> np.ndarray:
    step = 60 if longest_step >= 60 else 30 if longest_step >= 30 else round_down(longest_step)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _label(degrees: float, sides: str) -> str:
    degrees = round(float(degrees), 7)
    number = f"{abs(degrees):.7f}".rstrip("0").rstrip(".")
    return f"{number}°" + ("" if degrees % 180 == 0 else sides[degrees > 0])
