"""Files in and out."""

from workbench.engine.tables.files.reading.cache import file_cache
from workbench.engine.tables.files.reading.source import read, reading_with
from workbench.engine.tables.files.writing.export import export

__all__ = ["export", "file_cache", "read", "reading_with"]
