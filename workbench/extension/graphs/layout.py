"""Where the vertices of a picture go.

The forces use only arithmetic and square roots, which give the same bits on every machine, so a
saved notebook's picture never changes.
"""

import math

import numpy as np

from workbench.engine.columns.kernels import kernel

WIDTH, HEIGHT, MARGIN = 760, 500, 34
STEPS, PARTING_STEPS = 300, 30
# The pull to the middle is stronger from above and below, as the picture is wider than high.
GRAVITY = 0.2, 0.4
PULL, GAP = 4, 3


@kernel("void(float64[:, ::1], int64[:, ::1], float64[::1], float64[:, ::1])")
def _settle(places: np.ndarray, links: np.ndarray, pulls: np.ndarray, forces: np.ndarray) -> None:
    """Vertices repel each other and links pull, in steps that get shorter."""
    size = len(places)
    for step in range(STEPS):
        for one in range(size):
            x, y = places[one, 0], places[one, 1]
            across, down = -GRAVITY[0] * x, -GRAVITY[1] * y
            for other in range(size):
                dx, dy = x - places[other, 0], y - places[other, 1]
                push = 1 / (dx * dx + dy * dy + 1e-6)
                across, down = across + dx * push, down + dy * push
            forces[one, 0], forces[one, 1] = across, down
        for link in range(len(links)):
            one, other = links[link, 0], links[link, 1]
            for axis in range(2):
                pull = pulls[link] * (places[other, axis] - places[one, axis])
                forces[one, axis] += pull
                forces[other, axis] -= pull
        left = 1 - step / STEPS
        longest = math.sqrt(size) * left * left / 2
        for one in range(size):
            across, down = forces[one, 0], forces[one, 1]
            share = min(0.5, longest / (math.sqrt(across * across + down * down) + 1e-9))
            places[one, 0] += across * share
            places[one, 1] += down * share


@kernel("void(float64[:, ::1], float64[::1])")
def _part(places: np.ndarray, radii: np.ndarray) -> None:
    for _ in range(PARTING_STEPS):
        for one in range(len(places)):
            for other in range(one):
                dx, dy = places[one, 0] - places[other, 0], places[one, 1] - places[other, 1]
                apart = math.sqrt(dx * dx + dy * dy) + 1e-9
                share = (radii[one] + radii[other] + GAP - apart) / apart / 2
                if share > 0:
                    places[one, 0] += dx * share
                    places[one, 1] += dy * share
                    places[other, 0] -= dx * share
                    places[other, 1] -= dy * share


def lay_out(size: int, links: np.ndarray) -> np.ndarray:
    """A point for each vertex, in a picture that they fill unless they are few."""
    places = (np.random.default_rng(0).random((size, 2)) - 0.5) * math.sqrt(size)
    if not size:
        return places
    # Links between busy vertices pull less, or a dense core would shrink to a blot.
    degrees = np.bincount(links.ravel(), minlength=size)
    pulls = PULL / np.sqrt(degrees[links].prod(axis=1))
    _settle(places, np.ascontiguousarray(links, np.int64), pulls, np.empty_like(places))
    frame = np.array([WIDTH, HEIGHT])
    room = (frame - 2 * MARGIN) * min(1, math.sqrt(size) / 4)
    low, high = places.min(axis=0), places.max(axis=0)
    scales = room / np.maximum(high - low, 1e-9)
    return frame / 2 + (places - (low + high) / 2) * np.minimum(scales, 1.6 * scales.min())


def without_overlaps(places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    parted = places.copy()
    _part(parted, radii)
    return np.clip(parted, radii[:, None], np.array([WIDTH, HEIGHT]) - radii[:, None])
