"""The seasonal detector: how far each point is from its series' level and seasons.

A point is judged as a spike, as a departure from the level, as part of a lasting departure, as
the start of a new level and as a repeat. Each view is measured against its own tail in that series.
"""

import math

import numpy as np

from workbench.engine.anomalies.growth import logarithmic_unit
from workbench.engine.anomalies.ranks import (
    MAD_TO_SIGMA,
    MEAN_TO_SIGMA,
    difference,
    median_size,
    quantile,
    running_median,
    select,
    usual_limit,
)
from workbench.engine.anomalies.seasons import take_out_seasons
from workbench.engine.anomalies.trend import take_out_trend
from workbench.engine.columns.kernels import kernel, part_of_kernel

CALENDAR_SECONDS = (3_600.0, 86_400.0, 604_800.0, 31_556_952.0)
NEAR, LASTING, WIDE = 5, 12, 300  # half widths, in points
FEWEST_POINTS = 4
ROUNDING = 1e-11  # misses below this share of the values are arithmetic, not data
TAIL_SAMPLE = 50_000
TAIL_START = 2.576  # the top hundredth of normal noise
HEAVY = 0.5  # a tail with a higher power has no variance
# A median of counts hardly ever moves, and when it does that is no news: single points move more.
LEAST_SMOOTH_SCALE = 0.3
WIDEST_INCIDENT = 100
MOST_APART = 50  # what happens more often than this is part of the series
CLEAR_GAP = 2.0
FEW_INCIDENTS = 4
FEWEST_RUNS = 30
FEWEST_FOR_A_RANGE = 100


@part_of_kernel
def _usual_step(times: np.ndarray) -> float:
    """The mean of the steps near the median one, which for months is a twelfth of a year."""
    steps, count = np.empty(len(times)), 0
    for at in range(1, len(times)):
        if times[at] > times[at - 1]:
            steps[count] = times[at] - times[at - 1]
            count += 1
    if not count:
        return 1.0
    middle, total, near = select(steps[:count], (count - 1) // 2), 0.0, 0
    for step in steps[:count]:
        if abs(step - middle) <= 0.12 * middle:
            total += step
            near += 1
    return total / near


@part_of_kernel
def _level(values: np.ndarray, half: int) -> np.ndarray:
    """A running median. Near the ends, anything between flat and the recent trend is expected."""
    size = len(values)
    half = min(half, (size - 1) // 2)
    level = running_median(values, half)
    span = min(half, size - 1 - 2 * half)
    if span:
        for edge, inward in ((half, 1), (size - 1 - half, -1)):
            flat = level[edge]
            slope = (flat - level[edge + inward * span]) / span
            for step in range(1, half + 1):
                at, trend = edge - inward * step, flat + 2 * step * slope
                level[at] = min(max(values[at], min(flat, trend)), max(flat, trend))
    return level


@part_of_kernel
def _spreads(expected: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """How the noise grows with the expected value, as for counts and sales. Its mean is near 1."""
    size, limit = len(misses), usual_limit(misses)
    centre = usual = 0.0
    for at in range(size):
        centre += expected[at] / size
        usual += min(abs(misses[at]), limit) / size
    together = power = 0.0
    for at in range(size):
        together += (expected[at] - centre) * min(abs(misses[at]), limit)
        power += (expected[at] - centre) ** 2
    spreads = np.ones(size)
    if usual > 0 and together > 3 * usual * math.sqrt(power):
        for at in range(size):
            spreads[at] = max(0.5, 1 + together / power * (expected[at] - centre) / usual)
    return spreads


@part_of_kernel
def _normal_size(share: float) -> float:
    """The size that this share of normal deviates exceeds, within 0.003 (Hastings)."""
    root = math.sqrt(-2 * math.log(share / 2))
    return root - (2.30753 + 0.27061 * root) / (1 + 0.99229 * root + 0.04481 * root * root)


@part_of_kernel
def _without_outcasts(sizes: np.ndarray) -> np.ndarray:
    """Leave out the few beyond a clear gap, so that they do not hide each other."""
    size = len(sizes)
    most = min(size // 12, MOST_APART)
    below = select(sizes, size - 1 - most)
    for kept in range(size - most, size):
        above = select(sizes[kept:], 0)
        if above > CLEAR_GAP * below > 0:
            return sizes[:kept]
        below = above
    return sizes


@part_of_kernel
def _tail(misses: np.ndarray, width: int) -> tuple[float, float]:
    """The deviation of the normal noise whose top hundredth starts where that of `misses` does,
    and the power by which the misses grow as they get rarer.

    Bursty series so get a wide scale. Anomalies must not widen it, so that start is at most what
    a power law through the top tenth and the top thirtieth predicts.
    """
    stride, total = len(misses) // TAIL_SAMPLE + 1, 0.0
    for miss in misses:
        total += abs(miss)
    size = len(misses) // stride
    sizes = np.empty(size)
    for at in range(size):
        sizes[at] = abs(misses[at * stride + at % stride])
    sizes = _without_outcasts(sizes)
    size = len(sizes)
    top = max(size // 100, min(FEW_INCIDENTS + width, size // 12), 1)
    upper = max(size // 30, top)
    lower = max(size // 10, min(3 * upper, size // 2))
    start = select(sizes, size - 1 - top)
    high = select(sizes[: size - top], size - 1 - upper)
    low = select(sizes[: size - upper], size - 1 - lower)
    power = 0.0
    if low > 0 and upper > top:
        power = math.log(high / low) / math.log(lower / upper)
        start = min(start, high * (upper / top) ** power)
        power = min(power, math.log(start / high) / math.log(upper / top))
    if start > 0:
        # A scale from few points is a rough one.
        return start / _normal_size((top + 1) / (size + 1)) * (1 + 6 / size), power
    return min(MEAN_TO_SIGMA / len(misses), 0.1) * total, power


@part_of_kernel
def _in_deviations(
    misses: np.ndarray, spreads: np.ndarray, width: int, floor: float
) -> tuple[np.ndarray, float]:
    """The sizes of the misses, and their unit, which is at least `floor`."""
    out = np.empty(len(misses))
    for at in range(len(misses)):
        out[at] = abs(misses[at]) / spreads[at]
    scale, power = _tail(out, width)
    scale = max(scale, floor)
    for at in range(len(misses)):
        out[at] /= scale
        if power > HEAVY and out[at] > TAIL_START:
            # In a heavy tail twice the size is not much rarer, and views must stay comparable.
            out[at] = TAIL_START * (out[at] / TAIL_START) ** (HEAVY / min(power, 1.0))
    return out, scale


@part_of_kernel
def _judge_shifts(
    rest: np.ndarray, spreads: np.ndarray, floor: float, scores: np.ndarray, level: np.ndarray
) -> None:
    """A new level is one anomaly, at the jump, and from then on it is normal."""
    size = len(rest)
    half = min(LASTING, size // 25)
    if half < 2:
        return
    medians, shifts = running_median(rest, half), np.zeros(size)
    for at in range(half + 1, size - half):
        shifts[at] = medians[at + half] - medians[at - half - 1]
    sizes, _ = _in_deviations(shifts, spreads, 2 * half, floor)
    jump, steepest, largest = 0, -np.inf, 0.0
    for at in range(half + 1, size):
        if sizes[at] > 2 and shifts[at] * shifts[at - 1] >= 0:
            after, before = rest[at] + rest[at + 1], rest[at - 1] + rest[at - 2]
            rise = (after - before + rest[at] - rest[at - 1]) * shifts[at]
            largest = max(largest, sizes[at])
            if rise > steepest:
                jump, steepest = at, rise
        elif largest:
            old, usual = medians[jump - half - 1], level[jump - half - 1]
            is_recovery = abs(medians[min(jump + half, size - 1)] - usual) < abs(old - usual) / 2
            if largest > scores[jump] and not is_recovery:
                scores[jump], level[jump] = largest, old
            steepest, largest = -np.inf, 0.0


@part_of_kernel
def _judge_lasting(
    rest: np.ndarray,
    level: np.ndarray,
    half: int,
    spreads: np.ndarray,
    floor: float,
    scores: np.ndarray,
) -> None:
    if half < 2:
        return
    departures = difference(rest, level)
    medians = running_median(departures, half)
    # One incident moves the medians for twice their width, and a series may have several.
    sizes, _ = _in_deviations(medians, spreads, 4 * half * FEW_INCIDENTS, floor)
    for at in range(len(rest)):
        # An ordinary point beside an incident is no part of it.
        if departures[at] * medians[at] > medians[at] ** 2:
            scores[at] = max(scores[at], sizes[at])


@part_of_kernel
def _stress_records(values: np.ndarray, scores: np.ndarray) -> None:
    """The first of its kind is more news than a repeat: far beyond all before, it counts double."""
    low = high = values[0]
    for at in range(len(values)):
        beyond = max(values[at] - high, low - values[at])
        if beyond > 0 and high > low and at >= max(len(values) // 20, FEWEST_FOR_A_RANGE):
            scores[at] *= 1 + min(beyond / (high - low), 1.0)
        low, high = min(low, values[at]), max(high, values[at])


@part_of_kernel
def _judge_repeats(values: np.ndarray, scores: np.ndarray) -> None:
    """A sensor is stuck when it repeats a value for far longer than it otherwise does."""
    size = len(values)
    lengths, count, start = np.empty(size), 0, 0
    for at in range(1, size + 1):
        if at == size or values[at] != values[start]:
            lengths[count], start = at - start, at
            count += 1
    if count < FEWEST_RUNS:
        return
    usual = max(select(lengths[:count].copy(), count - 4 - count // 200), 3.0)
    start = int(lengths[0])  # a series may well be flat before it begins
    for length in lengths[1:count]:
        if length > usual and values[start] != 0:  # zero is idle, not stuck
            # Like a new level, a very long run is news only at first.
            for at in range(start + 1, start + min(int(length), max(size // 50, 12))):
                scores[at] = max(scores[at], TAIL_START * math.sqrt(length / usual))
        start += int(length)


@part_of_kernel
def _roughness(values: np.ndarray) -> float:
    """The noise by second differences. A running median sees none where the values only rise."""
    if len(values) < 12:  # one spike is in three of them
        return 0.0
    steps = difference(values[1:], values[:-1])
    return MAD_TO_SIGMA / math.sqrt(6) * median_size(difference(steps[1:], steps[:-1]))


@part_of_kernel
def _judge(
    times: np.ndarray,
    values: np.ndarray,
    in_seconds: bool,
    scores: np.ndarray,
    expected: np.ndarray,
    periods: np.ndarray,
) -> None:
    size, step = len(values), _usual_step(times)
    clock = np.empty(size)
    for at in range(size):
        clock[at] = (times[at] - times[0]) / step
    calendar = np.zeros(len(CALENDAR_SECONDS) if in_seconds else 0)
    for at in range(len(calendar)):
        period = CALENDAR_SECONDS[at] / step
        whole = math.floor(period + 0.5)
        is_months = step > 2e6 and abs(period - whole) < 0.1
        calendar[at] = whole if is_months else period
    flat = take_out_trend(clock, values)
    rest = take_out_trend(clock, take_out_seasons(clock, flat, calendar, periods))
    for at in range(len(periods)):
        periods[at] *= step

    seasons = difference(values, rest)
    near = _level(rest, NEAR if size > 3 * NEAR else max(2, size // 3))
    level = _level(rest, min(WIDE, max(size // 8, min(size // 3, NEAR), 2)))
    spikes, departures = difference(rest, near), difference(rest, level)
    for at in range(size):
        expected[at] = level[at] + seasons[at]
    spreads = _spreads(expected, spikes)
    floor = max(ROUNDING * usual_limit(values), 1e-300)
    roughness = max(floor, _roughness(rest))
    as_spike, noise = _in_deviations(spikes, spreads, 0, roughness)
    as_departure, _ = _in_deviations(departures, spreads, 0, roughness)
    for at in range(size):
        scores[at] = max(as_spike[at], as_departure[at])
    floor = max(floor, LEAST_SMOOTH_SCALE * noise)
    _judge_lasting(rest, level, min(LASTING, size // 100), spreads, floor, scores)
    if size // 8 > WIDE:
        # A slump of several hundred points would otherwise pass for the level.
        distant = _level(rest, size // 8)
        _judge_lasting(rest, distant, min(4 * LASTING, size // 200), spreads, floor, scores)
    for at in range(size):
        if as_spike[at] > 2 * as_departure[at] and as_spike[at] == scores[at]:
            level[at] = near[at]
    _judge_shifts(rest, spreads, floor, scores, level)
    _stress_records(flat, scores)
    _judge_repeats(values, scores)
    for at in range(size):
        expected[at] = level[at] + seasons[at]


@kernel("void(f8[::1], f8[::1], i8[::1], b1, f8[::1], f8[::1], f8[:, ::1])")
def judge_series(
    times: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    in_seconds: bool,
    scores: np.ndarray,
    expected: np.ndarray,
    periods: np.ndarray,
) -> None:
    for series in range(len(offsets) - 1):
        rows = slice(offsets[series], offsets[series + 1])
        size = offsets[series + 1] - offsets[series]
        if size >= FEWEST_POINTS:
            own, usual = values[rows].copy(), expected[rows]
            unit = logarithmic_unit(own)
            if unit:
                # Like a logarithm, but an outage may take the series to zero.
                for at in range(size):
                    own[at] = math.asinh(own[at] / unit)
            _judge(times[rows], own, in_seconds, scores[rows], usual, periods[series])
            if unit:
                for at in range(size):
                    usual[at] = math.sinh(usual[at]) * unit
        elif size:
            # Too few to tell what is usual: these scores rank the points, and are at most 1.
            centre = expected[rows] = quantile(values[rows].copy(), 0.5)
            total = 1e-300
            for value in values[rows]:
                total += abs(value - centre)
            for at in range(offsets[series], offsets[series + 1]):
                scores[at] = abs(values[at] - centre) / total


@part_of_kernel
def _is_peak(scores: np.ndarray, at: int, reach: int, threshold: float) -> bool:
    """Of equal scores, the first is the peak."""
    for step in (-1, 1):
        other, in_run = at + step, scores[at] > threshold
        while 0 <= other < len(scores):
            in_run = in_run and scores[other] > threshold
            if abs(other - at) > reach and not in_run:
                break
            if scores[other] > scores[at] or (scores[other] == scores[at] and other < at):
                return False
            other += step
    return True


@kernel("void(f8[::1], i8[::1], f8)")
def rank_incidents(scores: np.ndarray, offsets: np.ndarray, threshold: float) -> None:
    """Leave each incident's peak its score, and put its other points just below every peak.

    A peak is above half the threshold, and the highest both nearby and in its run of marks.
    """
    bar = threshold / 2
    for series in range(len(offsets) - 1):
        ranked = scores[offsets[series] : offsets[series + 1]]
        own, reach = ranked.copy(), min(WIDEST_INCIDENT, len(ranked) // 200) + 1
        for at in range(len(own)):
            if own[at] > bar and not _is_peak(own, at, reach, threshold):
                ranked[at] = bar * (1 - 0.1 * bar / own[at])
