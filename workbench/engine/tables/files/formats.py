"""What the name of a file says about its format and its compression."""

from pathlib import PurePath

from workbench.engine.errors import FileError, suggest

FORMATS = {
    "csv": "csv",
    "txt": "csv",
    "psv": "csv",
    "dat": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "json": "json",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "parquet": "parquet",
    "parq": "parquet",
    "pq": "parquet",
    "avro": "avro",
    "arrow": "arrow",
    "feather": "arrow",
    "ipc": "arrow",
    "arrows": "arrows",
    "excel": "xlsx",
    "xlsx": "xlsx",
    "xlsm": "xlsm",
    "xlsb": "xlsb",
    "xls": "xls",
    "ods": "ods",
}
TEXT_FORMATS = ("csv", "tsv", "json", "jsonl")
COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zip": "zip"}


def split_name(path: PurePath) -> tuple[str | None, str | None]:
    """The format and the compression, each None where the name does not say.

    >>> split_name(PurePath("Sales.2026.CSV.gz")), split_name(PurePath("notes"))
    (('csv', 'gzip'), (None, None))
    """
    endings = path.name.lower().split(".")[1:]
    compression = COMPRESSIONS[endings.pop()] if endings and endings[-1] in COMPRESSIONS else None
    return (FORMATS.get(endings[-1]) if endings else None), compression


def named_format(name: object) -> str:
    """The format that a `format=` option names."""
    spelling = str(name).lower().removeprefix(".")
    if spelling not in FORMATS:
        usual = ("csv", "tsv", "json", "jsonl", "parquet", "avro", "arrow", "feather", "xlsx")
        raise FileError(f"There is no format `{name}`.", hint=suggest(spelling, usual, "formats"))
    return FORMATS[spelling]
