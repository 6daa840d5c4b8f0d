"""Customers signing in to the web shop."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, moments, texts

DAYS = 30
TYPES = ("login_ok", "login_failed", "logout", "password_changed")
OK, FAILED, LOGOUT, PASSWORD_CHANGED = range(len(TYPES))
COUNTRIES = ("NO", "FI", "IT", "PT", "PL", "CZ", "FR", "IE")
ROWS_A_USER, MOST_USERS = 50, 10_000

# A takeover is so many failures, a success and a new password, from an address not the user's.
ROWS_A_TAKEOVER, FEWEST_FAILURES, MOST_FAILURES = 4_000, 5, 12
ATTACKERS = 250

_HOURLY_VISITS = (2, 1, 1, 1, 1, 2, 4, 6, 8, 9, 9, 9, 10, 9, 9, 9, 10, 11, 13, 15, 14, 11, 7, 4)

type Events = dict[str, np.ndarray]


def logins(rows: int = 100_000, *, seed: int = 0) -> pd.DataFrame:
    """A month of sign-ins, oldest first: `timestamp`, `type`, `user`, `ip`, `country`, `device`.

    One row in 4,000 starts an account takeover: 5 to 12 `login_failed` seconds apart, a `login_ok`
    and a `password_changed`, all from an `ip` that starts with `203.0.113.`.

    >>> logins(1000).shape
    (1000, 6)
    """
    draws = Draws(rows, seed)
    users = min(MOST_USERS, rows // ROWS_A_USER + 1)
    attacks = _takeovers(rows // ROWS_A_TAKEOVER, users, seed)
    visits = _visits(draws, rows - len(attacks["user"]), users)
    places = np.searchsorted(visits["second"], attacks["second"])
    events = {name: np.insert(visits[name], places, attacks[name]) for name in visits}

    addresses = [f"10.{user % 8 + 1}.{user // 250}.{user % 250 + 1}" for user in range(users)]
    addresses += [f"203.0.113.{attacker + 1}" for attacker in range(ATTACKERS)]
    columns = {
        "timestamp": moments(events["second"]),
        "type": texts(TYPES, events["type"]),
        "user": texts([f"user{user + 1:05}" for user in range(users)], events["user"]),
        "ip": texts(addresses, events["address"]),
        "country": texts(COUNTRIES, events["address"] % len(COUNTRIES)),
        "device": texts(["phone", "laptop", "tablet"], draws.pick([11, 7, 2])),
    }
    return pd.DataFrame(columns, copy=False)


def _visits(draws: Draws, rows: int, users: int) -> Events:
    hour = draws.pick(_HOURLY_VISITS * DAYS)
    user = draws.below(users)[:rows].astype(np.int32)
    return {
        "second": np.sort((hour * 3600 + draws.below(3600))[:rows].astype(np.int32)),
        "type": draws.pick([110, 13, 76, 1])[:rows].astype(np.int8),
        "user": user,
        "address": user,
    }


def _takeovers(count: int, users: int, seed: int) -> Events:
    draws = Draws(count, seed + 1)
    start, user = draws.below(DAYS * 86_400 - 600), draws.below(users)
    address, pace = users + draws.below(ATTACKERS), 2 + draws.below(10)
    failures = FEWEST_FAILURES + draws.below(MOST_FAILURES - FEWEST_FAILURES + 1)

    sizes = failures + 2
    attack = np.repeat(np.arange(count), sizes)
    step = np.arange(len(attack)) - (np.cumsum(sizes) - sizes)[attack]
    events = {
        "second": start[attack] + step * pace[attack],
        "type": np.array([FAILED, OK, PASSWORD_CHANGED])[
            np.maximum(step - failures[attack] + 1, 0)
        ],
        "user": user[attack],
        "address": address[attack],
    }
    order = np.argsort(events["second"], kind="stable")
    return {name: values[order] for name, values in events.items()}
