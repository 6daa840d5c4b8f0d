"""Event times as whole nanoseconds, so that the edges of windows are exact."""

import datetime
import numbers

import numpy as np
import pandas as pd

SECOND = 10**9
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)


def instant(value: object) -> int | None:
    """A time, ISO 8601 text or seconds since 1970. No zone means UTC. None for anything else.

    >>> instant("1970-01-01T01:00:02+01:00"), instant(0.3), instant("soon")
    (2000000000, 300000000, None)
    """
    try:
        if isinstance(value, str):
            value = datetime.datetime.fromisoformat(value)
        if isinstance(value, (pd.Timestamp, np.datetime64)):
            return None if pd.isna(value) else pd.Timestamp(value).value
        if isinstance(value, datetime.date) and value is not pd.NaT:
            if not isinstance(value, datetime.datetime):
                value = datetime.datetime.combine(value, datetime.time())
            moment = value if value.tzinfo else value.replace(tzinfo=datetime.UTC)
            return duration(moment - _EPOCH)
    except ValueError, OverflowError:
        return None
    return None if isinstance(value, datetime.timedelta) else duration(value)


def duration(value: object) -> int | None:
    """A timedelta or a number of seconds. None for anything else."""
    if isinstance(value, datetime.timedelta):
        return value // _MICROSECOND * 1000
    if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, numbers.Real):
        return None
    if isinstance(value, numbers.Integral):
        return int(value) * SECOND
    try:
        return round(float(value) * 10**6) * 1000  # a float holds today's time to a microsecond
    except ValueError, OverflowError:
        return None
