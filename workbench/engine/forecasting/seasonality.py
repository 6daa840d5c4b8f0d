"""How long the seasons are, and the shape of a year in daily data."""

from collections import Counter

import numpy as np
from scipy.ndimage import uniform_filter1d

from workbench.engine.forecasting.calendars import DAY, Calendar
from workbench.engine.forecasting.history import History
from workbench.engine.forecasting.models import Panel

SERIES_SAMPLED, POINTS_SAMPLED = 40, 20_000
FEWEST_CYCLES, PEAKS_TRIED = 3, 5
# A season must take this share off the variance that is left, in cycles it was not learnt from.
CLEAR_GAIN, SLIGHT_GAIN = 0.3, 0.03
WEEKS_A_YEAR, DAYS_A_YEAR = 52, 365
USUAL = (12, 24, 48, WEEKS_A_YEAR, 96, 168, DAYS_A_YEAR)  # these win a near tie
LONGEST_WEEK = 2016  # of five minutes
MOST_YEARS, HARMONICS, SIGNAL_TO_NOISE = 4, 24, 4
SMALLEST_FACTOR = 0.1


def _of_calendar(calendar: Calendar) -> list[int]:
    if calendar.unit == "open_day":
        return [len(calendar.weekdays)]
    if calendar.unit == "step":
        return []
    cycles = [12] if calendar.unit == "month" else [DAY, 7 * DAY]
    if calendar.unit == "clock" and calendar.size % (7 * DAY) == 0:
        cycles = [WEEKS_A_YEAR * 7 * DAY]
    fitting = [cycle // calendar.size for cycle in cycles if cycle % calendar.size == 0]
    return [season for season in fitting if season > 1]


def _left_over(swings: np.ndarray, season: int) -> float:
    """The variance that remains when each cycle is predicted by the mean of the others."""
    if season == 1:
        return float(swings.var())
    # Every point counts, or seasons of different lengths would be judged on different points.
    places = np.arange(len(swings)) % season
    counts = np.bincount(places)[places]
    others = (np.bincount(places, swings)[places] - swings) / (counts - 1)
    return float(np.mean((swings - others) ** 2))


def _gain(values: np.ndarray, season: int, over: int = 1) -> float:
    """The share of the variance that one season explains and another does not."""
    if len(values) < 2 * season:
        return 0.0
    steps = np.arange(len(values))
    level = values - np.polyval(np.polyfit(steps, values, 1), steps)
    # Changes show a season on a wandering level, and levels show a smooth one under noise.
    gains = []
    for swings in (
        level - uniform_filter1d(level, 2 * season + 1),
        np.diff(level, prepend=level[0]),
    ):
        before = _left_over(swings, over)
        gains.append(1 - _left_over(swings, season) / before if before > 1e-20 else 0.0)
    return max(gains)


def _scaled(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values[-POINTS_SAMPLED:])
    return values / (np.abs(values).max(initial=0) or 1)


def find_season(values: np.ndarray) -> int:
    """The season that one series bears out, or 1.

    >>> find_season(np.tile([1.0, 5, 2, 8, 3], 6) + np.arange(30))
    5
    """
    values = _scaled(values)
    longest = len(values) // FEWEST_CYCLES
    if longest < 2:
        return 1
    steps, lags = np.arange(len(values)), set()
    level = values - np.polyval(np.polyfit(steps, values, 1), steps)
    for swings in (level, np.diff(level)):
        power = np.abs(np.fft.rfft(swings, 2 * len(swings))) ** 2
        own = np.fft.irfft(power)[: longest + 2]
        peaks = 2 + np.flatnonzero((own[2:-1] > own[1:-2]) & (own[2:-1] >= own[3:]))
        lags.update(peaks[np.argsort(-own[peaks])[:PEAKS_TRIED]].tolist())
    # Noise moves the peak of a smooth season by a step.
    lags |= {lag + move for lag in lags if lag > 8 for move in (-1, 1)}
    gains = {lag: _gain(values, lag) for lag in sorted(lags)}
    best = max(gains.values(), default=0)
    # Few points agree by chance more easily.
    if best < max(CLEAR_GAIN, 3 / np.sqrt(len(values)) if len(values) > 14 else 0.8):
        return 1
    season = max(gains, key=gains.__getitem__)
    as_good = [lag for lag, gain in gains.items() if gain >= best - SLIGHT_GAIN]
    season = next(lag for lag in as_good if season % lag == 0)
    return next((lag for lag in as_good if lag in USUAL and abs(lag - season) == 1), season)


def find_seasons(history: History) -> tuple[int, ...]:
    """The seasons of the calendar, unless the data show another. Models fit the last one."""
    lengths, calendar = history.panel.lengths, history.calendar
    filled = np.flatnonzero(lengths)
    if not len(filled):
        return ()
    rows = filled[np.unique(np.linspace(0, len(filled) - 1, SERIES_SAMPLED, dtype=int))]
    sample = [_scaled(history.panel[row]) for row in rows]
    seasons = _of_calendar(calendar)
    if len(seasons) == 2:
        day, week = seasons
        if week <= LONGEST_WEEK and max(_gain(it, week, day) for it in sample) > SLIGHT_GAIN:
            return (day, week) if np.median(lengths[rows]) >= 2 * week else (day,)
        seasons = [day]
    is_years = calendar.unit == "step" and 1500 <= calendar.ticks(history.ends[rows]).max() <= 2200
    if calendar.unit == "month" or (is_years and history.time.lower() != "step"):
        return tuple(seasons)
    if seasons and np.mean([_gain(it, seasons[0]) for it in sample]) > SLIGHT_GAIN:
        return tuple(seasons)
    votes = Counter(map(find_season, sample))
    del votes[1]
    for season, count in votes.most_common(1):
        is_yearly = has_year(calendar) and abs(season - DAYS_A_YEAR) < 15
        is_near = bool(seasons) and abs(season - seasons[0]) <= seasons[0] / 25
        # It takes more to overrule the calendar, since models drop a season that is not there.
        if count >= len(sample) / (4 if seasons else 8) and not (is_yearly or is_near):
            return (season,)
    return tuple(seasons)


def has_year(calendar: Calendar) -> bool:
    return calendar.unit == "clock" and calendar.size == DAY


def yearly_shapes(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The daily series whose years agree, and for each the factors of its last 365 days."""
    found_rows, shapes = [np.empty(0, np.int64)], [np.empty((0, DAYS_A_YEAR))]
    whole_years = np.minimum(panel.lengths // DAYS_A_YEAR, MOST_YEARS)
    usable = panel.reduce(np.minimum, panel.values) >= 0
    for years in range(2, MOST_YEARS + 1):
        rows = np.flatnonzero(usable & (whole_years == years))
        days = panel.take(rows).tails(years * DAYS_A_YEAR).reshape(-1, years, DAYS_A_YEAR)
        means = days.mean(axis=2, keepdims=True)
        slopes = np.gradient(means, axis=1)
        trend = means + slopes * np.linspace(-0.5, 0.5, DAYS_A_YEAR)
        with np.errstate(all="ignore"):
            waves = np.fft.rfft(days / trend)[:, :, 1 : HARMONICS + 1]
            shared = waves.mean(axis=1)
            signal, noise = np.abs(shared) ** 2, waves.var(axis=1, ddof=1) / years
            agree = signal.sum(axis=1) > SIGNAL_TO_NOISE * noise.sum(axis=1)
            agree &= (trend > 0).all(axis=(1, 2)) & (signal.sum(axis=1) > 1e-6)
            noise = np.maximum(noise, uniform_filter1d(noise, 5, axis=1))
            kept = shared * np.nan_to_num(np.maximum(1 - noise / signal, 0))
        shape = 1 + np.fft.irfft(np.pad(kept[agree], ((0, 0), (1, 0))), DAYS_A_YEAR)
        found_rows.append(rows[agree])
        shapes.append(np.maximum(shape, SMALLEST_FACTOR))
    return np.concatenate(found_rows), np.concatenate(shapes)
