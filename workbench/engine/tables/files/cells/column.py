"""A column of text cells, and the ways in which it might be read."""

import bisect
import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import spill
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.types import Type

SAMPLE_CELLS = 200

# A spreadsheet saves its errors in its own language.
_ERROR_WORDS = {
    "English": "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR!",
    "German": "#NV #WERT! #BEZUG! #ZAHL! #ÜBERLAUF! #KALK!",
    "French": "#VALEUR! #NOM? #NOMBRE! #NUL!",
    "Spanish": "#N/D #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! #¡NULO!",
    "Italian": "#VALORE! #RIF! #NOME? #NULLO!",
    "Portuguese": "#VALOR! #NÚM! #NULO!",
    "Dutch": "#N/B #DEEL/0! #DELING.DOOR.0! #WAARDE! #VERW! #NAAM? #GETAL! #LEEG!",
    "Swedish": "#SAKNAS! #DIVISION/0! #VÄRDEFEL! #REFERENS! #NAMN? #OGILTIGT! #SKÄRNING!",
    "Danish, Norwegian": "#I/T #VÆRDI! #VERDI! #REFERENCE! #NAVN?",
    "Finnish": "#PUUTTUU! #JAKO/0! #ARVO! #VIITTAUS! #NIMI? #LUKU! #TYHJÄ!",
    "Polish": "#N/D! #DZIEL/0! #ARG! #ADR! #NAZWA? #LICZBA! #ZERO!",
    "Czech": "#NENÍ_K_DISPOZICI #DĚLENÍ_NULOU! #HODNOTA! #ODKAZ! #NÁZEV? #ČÍSLO!",
    "Turkish": "#YOK #SAYI/0! #DEĞER! #BAŞV! #AD? #SAYI! #BOŞ!",
    "Russian": "#Н/Д #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО! #ПУСТО!",  # noqa: RUF001
}
# These mean "no value" only among numbers, dates or bools. Among words, NA is Namibia.
MISSING_WORDS = (
    *("NA", "N/A", "n/a", "na", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>", "\\N", "-"),
    *("null", "NULL", "Null", "None", "none"),
    *(word for words in _ERROR_WORDS.values() for word in words.split()),
)
_MISSING = pa.array(MISSING_WORDS)


class Reading(NamedTuple):
    """One way to read cells. `parse` raises ValueError unless it fits all that it is given."""

    type: Type
    parse: Callable[[pa.Array], pa.Array]

    def fits(self, cells: pa.Array) -> bool:
        try:
            self.parse(cells)
        except ValueError:
            return False
        return True


class Column:
    """`sample` has the first cells with a value. It can rule a reading out, but never in."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        self.cells = cells

    @functools.cached_property
    def sample(self) -> pa.Array:
        for chunk in self.cells.chunks:
            if len(values := _without_missing(chunk).drop_null()):
                return values[:SAMPLE_CELLS]
        return pa.array([], self.cells.type)

    def read(self, readings: Iterable[Reading]) -> pa.ChunkedArray | None:
        """The values under the first reading that fits every cell."""
        for reading in readings:
            if reading.fits(self.sample):
                with contextlib.suppress(ValueError):
                    return self.convert(reading.type, _skipping_missing(reading.parse))
        return None

    def read_sample(self, readings: Iterable[Reading]) -> pa.ChunkedArray | None:
        for reading in readings:
            with contextlib.suppress(ValueError):
                return pa.chunked_array([reading.parse(self.sample)])
        return None

    def convert(self, type: Type, parse: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
        schema = pa.schema([("values", type)])
        chunks = in_parallel(parse, self.cells.chunks)
        return spill.collect(schema, (pa.record_batch([chunk], schema) for chunk in chunks))[0]

    def first_misfit(self, readings: Sequence[Reading]) -> int:
        """The row at which the reading that gets furthest fails."""
        return max((self._rows_that_fit(reading) for reading in readings), default=0)

    def _rows_that_fit(self, reading: Reading) -> int:
        rows = 0
        for chunk in map(_without_missing, self.cells.chunks):
            if not reading.fits(chunk):
                break
            rows += len(chunk)
        lengths = range(1, len(chunk) + 1)
        return rows + bisect.bisect(lengths, False, key=lambda rows: not reading.fits(chunk[:rows]))


def _skipping_missing(parse: Callable[[pa.Array], pa.Array]) -> Callable[[pa.Array], pa.Array]:
    def parse_values(cells: pa.Array) -> pa.Array:
        # Looking for the words costs as much as parsing, and most columns have none.
        if not pc.any(pc.is_in(cells[:SAMPLE_CELLS], _MISSING)).as_py():
            with contextlib.suppress(ValueError):
                return parse(cells)
        return parse(_without_missing(cells))

    return parse_values


def _without_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def require(condition: pa.Array) -> None:
    if not pc.all(condition, min_count=0).as_py():
        raise ValueError("Some cells are spelt in another way.")


def refuse(condition: pa.Array) -> None:
    require(pc.invert(condition))
