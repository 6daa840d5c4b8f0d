import ctypes
import mmap
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.engine.columns.codes import encode_text
from workbench.engine.columns.ranking import rank

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@quick
@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3), max_size=200))
def test_rank_matches_numpy(keys):
    keys = np.array(keys, np.int64)
    for ours, theirs in zip(rank(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@quick
@given(st.lists(st.lists(st.none() | st.text("ab\0é", max_size=40), max_size=30), max_size=4))
def test_codes_sort_as_the_text_does(chunks):
    column = pa.chunked_array(chunks, pa.string())
    codes, values = encode_text(column, most_values=1000)
    assert values.take(codes).to_pylist() == column.to_pylist()
    known = values.drop_null().to_pylist()
    assert known == sorted(set(known))


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("length", [1, 7, 8, 15, 16, 17, 33])
def test_wide_loads_stay_inside_the_buffer(length):
    page = mmap.PAGESIZE
    memory = pa.py_buffer(mmap.mmap(-1, 2 * page))
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.address + page), page, 0) == 0
    offsets = pa.py_buffer(np.array([0, length, 2 * length], np.int32))
    text = pa.StringArray.from_buffers(2, offsets, memory.slice(page - 2 * length, 2 * length))
    assert encode_text(pa.chunked_array([text]), 10).values.to_pylist() == ["\0" * length]
