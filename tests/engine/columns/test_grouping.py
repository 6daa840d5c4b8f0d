import numpy as np
import pytest

from workbench.engine.columns.grouping import BLOCK_OWNERS, group_by_owner


@pytest.mark.parametrize(
    ("count", "size"), [(0, 0), (5, 0), (1, 9), (BLOCK_OWNERS, 9_000), (200_001, 400_000)]
)
def test_it_is_a_stable_sort(count, size):
    owners = (count * np.random.default_rng(0).random(size) ** 3).astype(np.uint32)
    grouped = group_by_owner(count, owners, np.arange(size, dtype=np.uint32), -np.arange(size))
    order = np.argsort(owners, kind="stable")
    assert np.array_equal(grouped.halves, order)
    assert np.array_equal(grouped.words, -order)
    assert np.array_equal(grouped.offsets, np.searchsorted(owners[order], np.arange(count + 1)))
