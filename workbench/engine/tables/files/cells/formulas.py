"""The apostrophe that keeps a spreadsheet from running text as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables.files.cells import raw

# Text that already has apostrophes in front gets one more, so that `unguard` undoes `guard`.
_FORMULA = r"'*[=+\-@\t\r]"


def guard(cells: pa.Array) -> pa.Array:
    """
    >>> guard(pa.array(["=1+1", "1=1", "'tis"])).to_pylist()
    ["'=1+1", '1=1', "'tis"]
    """
    if not pc.any(pc.match_substring_regex(cells, f"^{_FORMULA}")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1", max_replacements=1)


def may_be_guarded(cells: pa.ChunkedArray) -> bool:
    return any(ord("'") in raw.first_bytes(chunk) for chunk in cells.chunks)


def unguard(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"(?s)^'({_FORMULA}.*)", r"\1")
