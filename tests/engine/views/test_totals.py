import decimal
import random
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from workbench.engine.views import totals


def summed(values, signs=None):
    sums = totals.Totals()
    signs = np.array(signs or [1] * len(values.places), np.int8)
    sums.add(1, np.zeros(len(signs), np.int32), signs, values)
    return sums[np.array([0])]


def fraction(exact):
    places = enumerate(exact.digits[0].tolist(), exact.lowest)
    return sum(digit * Fraction(2) ** (totals.BITS * place) for place, digit in places)


@pytest.mark.parametrize("seed", range(20))
def test_sums_and_products_of_floats_are_exact(seed):
    rng = random.Random(seed)
    most = rng.choice([2, 30, 300])
    xs, ys = (
        [0.0, 5e-324, *(rng.uniform(-1, 1) * 10.0 ** rng.randint(-most, most) for _ in range(50))]
        for _ in range(2)
    )
    left, right = totals.split(pa.array(xs)), totals.split(pa.array(ys))
    products = summed(totals.multiply(left, right))
    cross = sum(Fraction(x) * Fraction(y) for x, y in zip(xs, ys, strict=True))
    sum_x, sum_y = sum(map(Fraction, xs)), sum(map(Fraction, ys))
    assert (fraction(summed(left)), fraction(products)) == (sum_x, cross)
    about_means = totals.comoment(np.array([len(xs)]), products, summed(left), summed(right))
    assert fraction(about_means) == len(xs) * cross - sum_x * sum_y
    assert np.ldexp(*summed(left).scaled())[0] == pytest.approx(float(sum_x), rel=3e-16)


@pytest.mark.parametrize("value", [0.1, -1 / 3, 1e308, 5e-324, 2.0**27 - 2.0**-26, 0.0])
def test_what_is_left_after_a_huge_value_has_gone_is_unchanged(value):
    exact = summed(totals.split(pa.array([1e300, value, 1e300])), [1, 1, -1])
    assert np.ldexp(*exact.scaled())[0] == value


@pytest.mark.parametrize(
    "array",
    [
        pa.array([2**63 - 1, 2**63 - 1, -(2**63), None, 5]),
        pa.array([2**64 - 1, 7], pa.uint64()),
        pa.array([-3, 100], pa.int8()),
        pa.array([-(10**37) + 1, 12345, None], pa.decimal128(38, 0)),
    ],
    ids=["int64", "uint64", "int8", "decimal"],
)
def test_sums_of_whole_numbers_never_wrap(array):
    expected = sum(int(value) for value in array.to_pylist() if value is not None)
    assert summed(totals.split(array)).integers().to_pylist() == [decimal.Decimal(expected)]
