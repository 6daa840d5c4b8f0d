"""The climate sensors in the shops' stockrooms."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, moments, texts
from workbench.datasets.shops import stores

SECONDS_APART = 300
# Each sensor's usual temperature, its daily swing and the hour of its peak, by shop.
_SENSORS = np.array(
    [
        (16.5, 1.6, 14.0),
        (16.0, 1.4, 13.5),
        (19.5, 2.6, 15.0),
        (21.0, 3.0, 16.0),
        (17.5, 2.0, 14.0),
        (18.0, 2.2, 14.5),
        (19.0, 2.4, 15.5),
        (17.0, 1.2, 15.0),
    ]
)
FAULTS = ("spike", "overheating", "stuck")
SPIKE, OVERHEATING, STUCK = range(len(FAULTS))
# How many readings each kind of fault lasts.
_LENGTHS = np.array([1, 24, 36])
ROWS_A_FAULT = 8_000


def sensors(rows: int = 100_000, *, seed: int = 0) -> pd.DataFrame:
    """A reading from each of eight stockrooms every five minutes, oldest first.

    The columns are `timestamp`, `sensor`, `store_id`, `temperature`, `humidity` and `fault`. Both
    measures follow the day and the year. One row in 8,000 starts a fault, which `fault` names:
    a `spike` of one reading, two hours of `overheating`, or a sensor that is `stuck` for three.

    >>> sensors(1000).shape
    (1000, 6)
    """
    draws = Draws(rows, seed)
    count = len(_SENSORS)
    seconds = np.arange(-(-rows // count)) * SECONDS_APART
    usual, swing, peak = _SENSORS.T
    hours_of_a_day = np.arange(0, 86_400, SECONDS_APART)[:, None] / 3600
    day = swing * np.cos(2 * np.pi * (hours_of_a_day - peak) / 24)
    year = 2 * np.cos(2 * np.pi * (seconds / 86_400 - 200) / 365.25)
    warmth = (np.resize(day, (len(seconds), count)) + year[:, None]).ravel()[:rows]
    sensor = np.resize(np.arange(count), rows)
    temperature = usual[sensor] + warmth + 0.6 * (draws.uniform() - draws.uniform())
    humidity = 48 - 2.5 * warmth + 3 * (draws.uniform() - draws.uniform())
    fault = _break(temperature, humidity, seed)

    names = [f"{city.lower()}-stockroom" for city in stores()["city"][:count]]
    columns = {
        "timestamp": np.repeat(moments(seconds), count)[:rows],
        "sensor": texts(names, sensor),
        "store_id": sensor + 1,
        "temperature": np.round(temperature, 2),
        "humidity": np.round(humidity, 1),
        "fault": pd.Series(pd.Series(FAULTS).array.take(fault, allow_fill=True)),
    }
    return pd.DataFrame(columns, copy=False)


def _break(temperature: np.ndarray, humidity: np.ndarray, seed: int) -> np.ndarray:
    """Put the faults in, each in its own stretch of rows. Gives each row's kind of fault, or -1."""
    count, stride = len(temperature) // ROWS_A_FAULT, len(_SENSORS)
    draws = Draws(count, seed + 1)
    first = np.arange(count) * ROWS_A_FAULT + draws.below(ROWS_A_FAULT - stride * _LENGTHS.max())
    degrees = 8 + 4 * draws.uniform()
    fault = np.full(len(temperature), -1, np.int8)
    for kind, length in enumerate(_LENGTHS):
        chosen = slice(kind, None, len(FAULTS))
        places = first[chosen, None] + stride * np.arange(length)
        fault[places] = kind
        if kind == STUCK:
            temperature[places], humidity[places] = (
                temperature[places[:, :1]],
                humidity[places[:, :1]],
            )
        else:
            temperature[places] += degrees[chosen, None] * np.sqrt(
                np.arange(1, length + 1) / length
            )
    return fault
