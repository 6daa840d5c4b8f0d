"""How the shops' business orders are handled."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, moments, texts

MINUTE, HOUR, DAY = 60, 3600, 86_400
LARGE_ORDER = 2_000

# Who may do each activity, as a range of clerks, and its mean service time in minutes.
_ACTIVITIES = {
    "Receive order": (range(1, 5), 4),
    "Change order": (range(1, 5), 12),
    "Check credit": (range(5, 9), 25),
    "Reject order": (range(8, 11), 6),
    "Approve order": (range(8, 11), 8),
    "Reorder stock": (range(11, 13), 15),
    "Pack goods": (range(13, 18), 35),
    "Ship goods": (range(16, 20), 10),
    "Send invoice": (range(20, 23), 7),
    "Send reminder": (range(20, 23), 5),
    "Receive payment": (range(20, 23), 3),
    "Close order": (range(1, 5), 2),
}


def order_events(cases: int = 5_000, *, seed: int = 0) -> pd.DataFrame:
    """An event log of a year's orders, from receipt to payment, about eight rows to an order.

    Large orders wait for their credit check, and phone orders are often changed. A few orders
    skip their approval, or have it from the clerk who checked them.

    >>> list(order_events(10))[:5]
    ['case', 'activity', 'start_timestamp', 'timestamp', 'resource']
    """
    draws = Draws(cases, seed, "cases")
    channel = draws.pick([6, 3, 1])
    amount = np.round(40 + draws.exponential(900), 2)
    steps: list[tuple[np.ndarray, ...]] = []

    def do(
        activity: str, ready: np.ndarray, wait: float | np.ndarray, who: np.ndarray
    ) -> np.ndarray:
        """The orders in `who` do an activity. Returns when each order is ready for the next."""
        clerks, minutes = _ACTIVITIES[activity]
        start = ready + draws.exponential(wait)
        end = start + MINUTE + draws.exponential(minutes * MINUTE)
        clerk = clerks.start + draws.below(len(clerks))
        code = np.full(cases, list(_ACTIVITIES).index(activity))
        steps.append(tuple(each[who] for each in (np.arange(cases), code, start, end, clerk)))
        return np.where(who, end, ready)

    everyone = np.ones(cases, bool)
    ready = do("Receive order", np.sort(draws.uniform()) * 365 * DAY, 0, everyone)
    checked = everyone
    for _ in range(3):
        ready = do(
            "Check credit", ready, np.where(amount > LARGE_ORDER, 6 * DAY, 9 * HOUR), checked
        )
        checked = checked & draws.chance(np.where(channel == 2, 0.45, 0.08))
        ready = do("Change order", ready, DAY, checked)
    accepted = draws.chance(0.93)
    do("Reject order", ready, 3 * HOUR, ~accepted)
    skips_approval = draws.chance(np.where(channel == 1, 0.1, 0.01))
    ready = do("Approve order", ready, 5 * HOUR, accepted & ~skips_approval)

    goods = do("Reorder stock", ready, 4 * HOUR, reordered := accepted & draws.chance(0.15))
    goods = do("Pack goods", goods, np.where(reordered, 8 * DAY, 10 * HOUR), accepted)
    goods = do("Ship goods", goods, 8 * HOUR, accepted)
    money, reminded = do("Send invoice", ready, DAY, accepted), accepted
    for _ in range(2):
        reminded = reminded & draws.chance(0.12)
        money = do("Send reminder", money, 4 * DAY, reminded)
    money = do("Receive payment", money, 2 * DAY, accepted)
    do("Close order", np.maximum(goods, money), 2 * HOUR, accepted)

    parts = [np.concatenate(part) for part in zip(*steps, strict=True)]
    oldest_first = np.argsort(parts[3], kind="stable")
    case, code, start, end, clerk = (part[oldest_first] for part in parts)
    columns = {
        "case": case + 1,
        "activity": texts(list(_ACTIVITIES), code),
        "start_timestamp": moments(start),
        "timestamp": moments(end),
        "resource": texts([f"Clerk {number:02}" for number in range(23)], clerk),
        "channel": texts(["web", "shop", "phone"], channel[case]),
        "amount": amount[case],
    }
    return pd.DataFrame(columns, copy=False)
