"""The patterns that repeat in a series which may have gaps, uneven steps and wild values.

A `clock` gives each point's time in usual steps, so a period need not be a whole number of them.
"""

import math

import numpy as np

from workbench.engine.anomalies.ranks import difference, quantile, running_median, usual_limit
from workbench.engine.columns.kernels import part_of_kernel

MOST_SEASONS = 4
FEWEST_CYCLES = 2.9
NEIGHBOURS = 6  # the cycles on each side from which a point's effect is learnt
LEAST_GAIN = 0.06  # the share of the squared error that a season must remove, beyond chance
LONGEST_SEARCH = 1 << 16
LEAST_CORRELATION = 0.15


@part_of_kernel
def _by_phase(clock: np.ndarray, period: float) -> tuple[np.ndarray, np.ndarray]:
    """The points, by their place in the cycle and then by time, and where each place starts."""
    places = max(2, min(int(period + 0.5), len(clock) // 2))
    phases, offsets = np.empty(len(clock), np.int64), np.zeros(places + 2, np.int64)
    for at in range(len(clock)):
        cycles = (clock[at] + 0.5) / period
        phases[at] = min(int((cycles - math.floor(cycles)) * places), places - 1)
        offsets[phases[at] + 2] += 1
    for place in range(places):
        offsets[place + 2] += offsets[place + 1]
    points = np.empty(len(clock), np.int64)
    for at in range(len(clock)):
        points[offsets[phases[at] + 1]] = at
        offsets[phases[at] + 1] += 1
    return points, offsets[:-1]


@part_of_kernel
def _tamed(swings: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The swings, held near the median of their place, so that a spike has no echo."""
    usual, scratch = np.empty(len(swings)), np.empty(len(swings))
    for place in range(len(offsets) - 1):
        members = points[offsets[place] : offsets[place + 1]]
        for at in range(len(members)):
            scratch[at] = swings[members[at]]
        middle = quantile(scratch[: len(members)], 0.5) if len(members) else 0.0
        for point in members:
            usual[point] = middle
    misses = difference(swings, usual)
    limit = usual_limit(misses)
    for at in range(len(swings)):
        usual[at] += min(max(misses[at], -limit), limit)
    return usual


@part_of_kernel
def _from_other_cycles(swings: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each point's mean over the same place in the cycles around it, without itself."""
    effects, sums = np.zeros(len(swings)), np.zeros(len(swings) + 1)
    for place in range(len(offsets) - 1):
        members = points[offsets[place] : offsets[place + 1]]
        count = len(members)
        for at in range(count):
            sums[at + 1] = sums[at] + swings[members[at]]
        for at in range(count if count > 1 else 0):
            first = max(0, at - NEIGHBOURS)
            stop = min(count, at + NEIGHBOURS + 1)
            others = sums[stop] - sums[first] - swings[members[at]]
            effects[members[at]] = others / (stop - first - 1)
    return effects


@part_of_kernel
def _blurred(values: np.ndarray, half: int) -> np.ndarray:
    out, sums = np.empty(len(values)), np.zeros(len(values) + 1)
    for at in range(len(values)):
        sums[at + 1] = sums[at] + values[at]
    for at in range(len(values)):
        first, stop = max(at - half, 0), min(at + half + 1, len(values))
        out[at] = (sums[stop] - sums[first]) / (stop - first)
    return out


@part_of_kernel
def _squared_error(swings: np.ndarray, effects: np.ndarray, weight: float) -> float:
    error = 0.0
    for at in range(len(swings)):
        error += (swings[at] - weight * effects[at]) ** 2
    return error


@part_of_kernel
def _learn(clock: np.ndarray, swings: np.ndarray, period: float) -> tuple[np.ndarray, float]:
    """A period's effects, and the share of the squared swings that they predict."""
    points, offsets = _by_phase(clock, period)
    tamed = _tamed(swings, points, offsets)
    sharp = best = _from_other_cycles(tamed, points, offsets)
    least = _squared_error(tamed, sharp, 1.0)
    half = 1
    while half * 24 <= period:
        smooth = _blurred(sharp, half)
        error = _squared_error(tamed, smooth, 1.0)
        if error >= least:
            break
        best, least, half = smooth, error, 3 * half
    total = _squared_error(tamed, best, 0.0)
    return best, 1 - least / total if total > 0 else 0.0


@part_of_kernel
def _transform(wave: np.ndarray) -> None:
    """The Fourier transform in place, for a power of two. NumPy's cannot be called from here."""
    size, mirror = len(wave), 0
    for at in range(1, size):
        bit = size >> 1
        while mirror & bit:
            mirror ^= bit
            bit >>= 1
        mirror |= bit
        if at < mirror:
            wave[at], wave[mirror] = wave[mirror], wave[at]
    half = 1
    while half < size:
        step = complex(math.cos(math.pi / half), -math.sin(math.pi / half))
        for start in range(0, size, 2 * half):
            turn = 1 + 0j
            for at in range(start, start + half):
                other = wave[at + half] * turn
                wave[at + half] = wave[at] - other
                wave[at] += other
                turn *= step
        half *= 2


@part_of_kernel
def _likeliest_period(clock: np.ndarray, values: np.ndarray) -> float:
    """The first of the high peaks of the autocorrelation, or 0."""
    slots = int(min(clock[-1] + 1.5, LONGEST_SEARCH, 4 * len(values)))
    longest, size = int(slots / FEWEST_CYCLES), 2
    while size < slots + longest + 2:
        size *= 2
    swings = difference(values, running_median(values, len(values) // 6))
    limit = 2 * usual_limit(swings) or np.inf
    wave = np.zeros(size, np.complex128)
    for at in range(len(values)):
        if 0 <= clock[at] < slots - 0.5:
            wave[int(clock[at] + 0.5)] = min(max(swings[at], -limit), limit)
    _transform(wave)
    for at in range(size):
        wave[at] = wave[at].real ** 2 + wave[at].imag ** 2
    _transform(wave)
    # A peak counts by how far it rises above the lowest point before it.
    heights, lowest, highest = np.zeros(longest + 2), wave[0].real, 0.0
    chance = max(LEAST_CORRELATION, 2.5 / math.sqrt(len(values))) * wave[0].real
    for lag in range(2, longest + 1):
        lowest = min(lowest, wave[lag - 1].real)
        if wave[lag - 1].real < wave[lag].real >= wave[lag + 1].real:
            height = min(wave[lag].real - lowest, 2 * wave[lag].real) / 2
            heights[lag] = height if height > chance / 2 and wave[lag].real > chance else 0.0
            highest = max(highest, heights[lag])
    for lag in range(2, longest + 1):
        if heights[lag] > 0.8 * highest:
            period = lag
            for near in range(lag, min(lag + lag // 4, longest) + 1):
                period = near if heights[near] > heights[period] else period
            return _sharpened(wave, period, longest)
    return 0.0


@part_of_kernel
def _sharpened(correlations: np.ndarray, lag: int, longest: int) -> float:
    """Noise moves a peak by a few steps, and its later repeats by no more."""
    period, cycles = float(lag), 2
    while cycles <= 16 and period * cycles + lag // 4 + 1 <= longest:
        peak = centre = int(period * cycles + 0.5)
        for near in range(centre - lag // 4, centre + lag // 4 + 1):
            peak = near if correlations[near].real > correlations[peak].real else peak
        period, cycles = peak / cycles, 2 * cycles
    whole = math.floor(period + 0.5)
    return float(whole) if abs(period - whole) < 0.004 * period + 0.07 else period


@part_of_kernel
def _explained(clock: np.ndarray, swings: np.ndarray, period: float) -> float:
    """How alike the swings are at the same place in different cycles."""
    points, offsets = _by_phase(clock, period)
    limit, total = 4 * usual_limit(swings) or np.inf, 0.0
    for place in range(len(offsets) - 1):
        together = squares = 0.0
        for point in points[offsets[place] : offsets[place + 1]]:
            swing = min(max(swings[point], -limit), limit)
            together += swing
            squares += swing * swing
        total += (together * together - squares) / max(offsets[place + 1] - offsets[place] - 1, 1)
    return total


@part_of_kernel
def _nearby_whole(clock: np.ndarray, swings: np.ndarray, period: float, reach: int) -> float:
    """The period, or a whole one near it that fits better, as 52 weeks may in place of a year."""
    size = min(len(swings), LONGEST_SEARCH)
    best, most = period, _explained(clock[:size], swings[:size], period)
    for whole in range(int(period + 0.5) - reach, int(period + 0.5) + reach + 1):
        explained = _explained(clock[:size], swings[:size], float(whole))
        if explained > most:
            best, most = float(whole), explained
    return best


@part_of_kernel
def take_out_seasons(
    clock: np.ndarray, values: np.ndarray, calendar: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """The values without their seasons, whose lengths go into `periods`.

    It tries the `calendar` periods, of which the year is last, then those that show in what is
    left. A season stays only if other cycles predict each cycle.
    """
    size = len(values)
    rest, effects = values.copy(), np.zeros((MOST_SEASONS, size))
    found = longest = 0
    for attempt in range(len(calendar) + MOST_SEASONS):
        searching = attempt >= len(calendar)
        period = _likeliest_period(clock, rest) if searching else calendar[attempt]
        for known in periods[:found]:
            period = 0.0 if abs(period - known) < 0.02 * known else period
        gain = 0.0
        if 1.9 < period <= (clock[-1] + 1) / FEWEST_CYCLES:
            half = max(2, int(min(period, period * size / (clock[-1] + 1))))
            swings = difference(rest, running_median(rest, half))
            if searching:
                period = _nearby_whole(clock, swings, period, min(int(period / 40), 4))
            elif attempt == len(calendar) - 1:
                period = _nearby_whole(clock, swings, period, 0)
            learnt, gain = _learn(clock, swings, period)
        if gain > LEAST_GAIN + (8 if searching else 3) / size:
            for at in range(size):
                effects[found, at] = learnt[at]
                rest[at] -= learnt[at]
            periods[found], longest = period, max(longest, half)
            found += 1
        elif searching:
            break
        if found == MOST_SEASONS:
            break
    # Without the seasons the level is much clearer, and with it each season.
    level = running_median(rest, longest)
    for season in range(found):
        for at in range(size):
            rest[at] += effects[season, at]
        learnt, _ = _learn(clock, difference(rest, level), periods[season])
        rest = difference(rest, learnt)
    return rest
