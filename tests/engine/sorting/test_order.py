import numpy as np
import pytest

from workbench.engine.sorting.order import stable_order

INT64 = np.iinfo(np.int64)


def with_outliers(random, size, value):
    return np.where(random.random(size) < 0.02, value, np.arange(size) // 2)


SHAPES = {
    "sorted": lambda random, size: np.arange(size) // 3,
    "reversed": lambda random, size: -np.arange(size) // 3,
    "jitter": lambda random, size: np.arange(size) // 4 + random.integers(0, 12, size),
    "wide jitter": lambda random, size: np.arange(size) + random.integers(0, 500, size),
    "stragglers": lambda random, size: with_outliers(random, size, 5),
    "far ahead": lambda random, size: with_outliers(random, size, INT64.max),
    "shuffled": lambda random, size: random.integers(INT64.min, INT64.max, size),
    "few values": lambda random, size: random.choice([INT64.min, -1, 0, INT64.max], size),
    "every scale": lambda random, size: (
        random.integers(INT64.min, INT64.max, size) >> random.integers(0, 64, size)
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_equals_numpys_stable_sort(shape):
    random = np.random.default_rng(1)
    for size in [*range(140), 1000, 5000, 200_000]:
        keys = SHAPES[shape](random, size)
        keys.flags.writeable = False
        expected = np.argsort(keys, kind="stable")
        if (expected == np.arange(size)).all():
            assert stable_order(keys) is None
        else:
            assert np.array_equal(stable_order(keys), expected)


def test_other_types_are_refused():
    with pytest.raises(TypeError, match="float64"):
        stable_order(np.zeros(3))
