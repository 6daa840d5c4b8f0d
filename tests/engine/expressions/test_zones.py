"""Dates in a column's own zone, around changes of the clocks, against pandas."""

import os
import subprocess
import sys

import pandas as pd
import pytest

import workbench as wb

# A zone, the unit of its column, and a day on which its clocks changed.
CHANGES = [
    ("Europe/Berlin", "s", "2024-03-31"),
    ("Europe/Berlin", "ns", "2024-10-27"),
    ("America/St_Johns", "ms", "2023-11-05"),
    ("Australia/Lord_Howe", "us", "2024-04-07"),
    ("America/Sao_Paulo", "us", "2018-11-04"),
    ("America/Havana", "us", "2023-11-05"),
    ("Asia/Kathmandu", "us", "1986-01-01"),
    ("-03:30", "ns", "1970-01-01"),
    ("America/New_York", "us", "2100-03-14"),
]


def around(zone, unit, day):
    start = pd.Timestamp(day, tz="UTC") - pd.Timedelta(hours=30)
    return pd.Series(pd.date_range(start, periods=200, freq="20min", unit=unit).tz_convert(zone))


@pytest.mark.parametrize(("zone", "unit", "day"), CHANGES)
def test_parts_and_shifts(zone, unit, day):
    t = around(zone, unit, day)
    clock = t.dt.tz_localize(None)

    def on_clocks(wall):
        """A repeated time is the first one."""
        return [moment.to_pydatetime().replace(tzinfo=t.dt.tz) for moment in wall]

    expected = {
        "DATE_DAY(r.t)": t.dt.day,
        "DATE_HOUR(r.t)": t.dt.hour,
        "DATE_MINUTE(DATE_TIMESTAMP(r.t), r.zone)": t.dt.minute,
        'DATE_HOUR(r.t, "Asia/Tokyo")': t.dt.tz_convert("Asia/Tokyo").dt.hour,
        'DATE_FORMAT(r.t, "%yyyy-%mm-%dd %hh:%ii")': t.dt.strftime("%Y-%m-%d %H:%M"),
        "r.t >= @day": clock >= day,
        "r.t >= r.day": clock >= day,
        "r.t >= r.date": clock >= day,
        'r.t - r.date >= "PT0S"': clock >= day,
        "r.t >= @date": clock >= day,
        'DATE_TRUNC(r.t, "day")': on_clocks(clock.dt.normalize()),
        'DATE_ADD(r.t, 1, "day")': on_clocks(clock + pd.Timedelta(days=1)),
        'DATE_ADD(r.t, 0, "day")': t,
        'DATE_SUBTRACT(r.t, "PT24H")': t - pd.Timedelta(hours=24),
    }
    bind = {"day": day, "date": pd.Timestamp(day).date()}
    frame = pd.DataFrame({"t": t, "zone": zone, **bind})
    for expression, values in expected.items():
        result = wb.aql(f"FOR r IN t RETURN {expression}", {"t": frame}, bind).to_list()
        assert list(map(comparable, result)) == list(map(comparable, values)), expression


def comparable(value):
    return value.timestamp() if hasattr(value, "timestamp") else value


@pytest.mark.parametrize(("zone", "unit", "day"), CHANGES)
def test_grouping_by_day_and_hour(workspace, zone, unit, day):
    t = around(zone, unit, day)
    query = 'FOR r IN t COLLECT d = DATE_TRUNC(r.t, "d"), h = DATE_HOUR(r.t) WITH COUNT INTO n'
    result = workspace.aql(f"{query} RETURN n", {"t": t.to_frame("t")}).to_list()
    assert result == t.groupby([t.dt.date, t.dt.hour]).size().tolist()


def test_the_machines_zone_and_locale_do_not_matter():
    query = "RETURN [DATE_FORMAT('2024-03-01', '%hh %mmmm %wwww'), LOWER('I'), TO_STRING(1.5)]"
    program = f"import workbench as wb; print(*wb.aql({query!r}).to_list()[0])"
    environment = os.environ | {"TZ": "Asia/Bangkok", "LC_ALL": "tr_TR.UTF-8"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.strip() == "00 March Friday i 1.5"
