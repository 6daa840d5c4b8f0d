"""What a schema leaves out about a column: its unit, its categories, the spelling of its type.

An array of no rows holds all of that. Here it is called a sample.
"""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.store.encoding import convert, convert_column
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

# Layouts in memory that say nothing about the values, and that few of Arrow's functions take.
_LAYOUTS = (
    pa.types.is_string_view,
    pa.types.is_binary_view,
    pa.types.is_list_view,
    pa.types.is_large_list_view,
    pa.types.is_run_end_encoded,
)


def first_sample(given: pa.ChunkedArray, stored: pa.ChunkedArray) -> pa.Array:
    """The sample for a new column, which was `given` and has been checked into `stored`."""
    if types.normalise(given.type) != stored.type:
        return pa.nulls(0, stored.type)
    if pa.types.is_dictionary(given.type):
        none = pa.DictionaryArray.from_arrays(
            pa.nulls(0, given.type.index_type), pa.nulls(0, stored.type), ordered=given.type.ordered
        )
        value_type = stored.type if _has_layout(given.type.value_type) else given.type.value_type
        return _with_categories(none, _categories_of(given, stored), value_type)
    return pa.nulls(0, stored.type if _has_layout(given.type) else given.type)


def next_sample(sample: pa.Array, given: pa.ChunkedArray, stored: pa.ChunkedArray) -> pa.Array:
    """The sample after more rows. Values that do not fit it give the column its schema's type."""
    plain = pa.nulls(0, stored.type)
    if types.normalise(sample.type) != stored.type:
        return first_sample(given, stored) if sample.type == types.NULL else plain
    try:
        if pa.types.is_dictionary(sample.type):
            return _with_categories(sample, _categories_of(given, stored), sample.type.value_type)
        if sample.type not in (given.type, stored.type):
            for chunk in stored.chunks:
                if normalise_array(convert(chunk, sample.type), stored.type) != chunk:
                    return plain
    except pa.ArrowException, ValueError:
        return plain
    return sample


def like(sample: pa.Array, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of normalised type, made to look as it did when it was written."""
    if not pa.types.is_dictionary(sample.type):
        return convert_column(column, sample.type)
    codes = pc.index_in(column, convert(sample.dictionary, column.type))
    if codes.null_count > column.null_count:  # another program wrote new values
        return like(_with_categories(sample, column.unique(), sample.type.value_type), column)
    chunks = [
        pa.DictionaryArray.from_arrays(chunk, sample.dictionary, ordered=sample.type.ordered)
        for chunk in codes.cast(sample.type.index_type).chunks
    ]
    return pa.chunked_array(chunks or [sample])


def _has_layout(type: pa.DataType) -> bool:
    if pa.types.is_dictionary(type):
        return _has_layout(type.value_type)
    inner = (type.field(at).type for at in range(type.num_fields))
    return any(is_layout(type) for is_layout in _LAYOUTS) or any(map(_has_layout, inner))


def _categories_of(given: pa.ChunkedArray, stored: pa.ChunkedArray) -> pa.Array:
    if not pa.types.is_dictionary(given.type) or types.normalise(given.type) != stored.type:
        return stored.unique()
    lists = [normalise_array(chunk.dictionary, stored.type) for chunk in given.chunks]
    return pa.chunked_array(lists, stored.type).unique()


def _with_categories(sample: pa.Array, more: pa.Array, value_type: pa.DataType) -> pa.Array:
    known = convert(sample.dictionary, more.type)
    categories = convert(pa.concat_arrays([known, more]).drop_null().unique(), value_type)
    index_type = sample.type.index_type
    if len(categories) >= 1 << (index_type.bit_width - 1):
        index_type = pa.int32()
    codes = pa.nulls(0, index_type)
    return pa.DictionaryArray.from_arrays(codes, categories, ordered=sample.type.ordered)
