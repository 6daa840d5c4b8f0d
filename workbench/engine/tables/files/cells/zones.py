"""The zone of timestamps that were written with offsets. In UTC, their days would move."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.jobs import current_job

# One zone for each of the common rules of summer time.
SEASONAL_ZONES = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("America/Anchorage", "America/Halifax", "America/St_Johns", "America/Mexico_City"),
    *("America/Havana", "America/Santiago", "America/Sao_Paulo", "America/Asuncion"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Europe/Istanbul"),
    *("Atlantic/Azores", "Africa/Cairo", "Africa/Casablanca"),
    *("Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)
# The zones that keep an offset of no whole hours all year.
FRACTIONAL_ZONES = (
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Kabul", "Asia/Yangon", "Australia/Darwin"),
)

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")


def zone_of(cells: pa.ChunkedArray, instants: pa.ChunkedArray) -> str:
    """The zone in which every instant has the time of day that its cell shows, or else UTC."""
    offsets = {each for _, ahead in _offsets(cells, instants) for each in ahead.unique().tolist()}
    if offsets <= {0}:
        return "UTC"
    if len(offsets) == 1:
        (seconds,) = offsets
        hours, minutes = divmod(abs(seconds) // 60, 60)
        return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"
    zones = list(SEASONAL_ZONES)
    for batch, ahead in _offsets(cells, instants):
        zones = [zone for zone in zones if _agrees(zone, batch[:100], ahead[:100])]
        zones = [zone for zone in zones if _agrees(zone, batch, ahead)]
    return zones[0] if zones else "UTC"


def with_named_zone(instants: pa.ChunkedArray) -> pa.ChunkedArray:
    """For libraries that refuse a zone such as +05:30: one with the same clock, or else UTC."""
    seconds = _seconds(getattr(instants.type, "tz", None) or "")
    if seconds % 3600 == 0:
        return instants
    present = instants.drop_null().combine_chunks()
    offsets = pa.repeat(seconds, len(present))
    fitting = (
        zone for zone in FRACTIONAL_ZONES + SEASONAL_ZONES if _agrees(zone, present, offsets)
    )
    return instants.cast(pa.timestamp(instants.type.unit, next(fitting, "UTC")))


def _agrees(zone: str, instants: pa.Array, offsets: pa.Array) -> bool:
    zoned = instants.cast(pa.timestamp("s", zone), safe=False)
    ahead = pc.subtract(pc.local_timestamp(zoned).view(pa.int64()), zoned.view(pa.int64()))
    return ahead.equals(offsets)


def _offsets(
    cells: pa.ChunkedArray, instants: pa.ChunkedArray
) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Batches of instants, each with the seconds by which its cell is ahead of UTC."""
    for batch in pa.table({"cells": cells, "instants": instants}).to_batches():
        current_job().check()
        texts, present = batch.drop_null().columns
        tails = pc.utf8_slice_codeunits(pc.ascii_rtrim_whitespace(texts), -len("+00:00"))
        endings = pc.ascii_ltrim(tails, "0123456789:.").dictionary_encode()
        seconds = pa.array(map(_seconds, endings.dictionary.to_pylist()), pa.int64())
        yield present, seconds.take(endings.indices)


def _seconds(ending: str) -> int:
    """
    >>> _seconds("-03:30"), _seconds("+01"), _seconds("Z")
    (-12600, 3600, 0)
    """
    if (match := _OFFSET.search(ending)) is None:
        return 0
    sign, hours, minutes = match.groups("0")
    return int(f"{sign}60") * (60 * int(hours) + int(minutes))
