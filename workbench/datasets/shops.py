"""The shops, their products and their sales."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.datasets.draws import FIRST_DAY, Draws, moments, texts

DAYS = 730

# Name, category, price and how well it sells. The last one never has.
_PRODUCTS = [
    ("Two-person tent", "Camping", 249.0, 4),
    ("Sleeping bag", "Camping", 119.0, 7),
    ("Gas stove", "Camping", 44.5, 9),
    ("Head torch", "Camping", 24.9, 14),
    ("Rain jacket", "Clothing", 139.0, 9),
    ("Fleece", "Clothing", 59.0, 12),
    ("Wool socks", "Clothing", 14.5, 20),
    ("Hiking boots", "Footwear", 159.0, 8),
    ("Trail shoes", "Footwear", 109.0, 7),
    ("Climbing rope", "Climbing", 169.0, 2),
    ("Harness", "Climbing", 64.0, 4),
    ("Ice axe", "Climbing", 89.0, 0),
]
# City, region, opening day and how much it sells. The last one has not opened yet.
_STORES = [
    ("Oslo", "North", "2016-04-09", 7),
    ("Helsinki", "North", "2019-09-14", 4),
    ("Milan", "South", "2017-05-20", 6),
    ("Lisbon", "South", "2022-03-05", 3),
    ("Warsaw", "East", "2020-10-03", 4),
    ("Prague", "East", "2021-06-12", 3),
    ("Lyon", "West", "2015-03-21", 9),
    ("Dublin", "West", "2018-11-10", 5),
    ("Bilbao", "South", "2027-05-01", 0),
]


def products() -> pd.DataFrame:
    """What the shops sell: `product_id`, `name`, `category` and `price`."""
    return _numbered("product_id", ["name", "category", "price"], _PRODUCTS)


def stores() -> pd.DataFrame:
    """The shops: `store_id`, `city`, `region` and `opened`."""
    return _numbered("store_id", ["city", "region", "opened"], _STORES).astype({"opened": "M8[us]"})


def sales(rows: int = 100_000, *, seed: int = 0) -> pd.DataFrame:
    """Two years of orders, oldest first. They grow, and peak in summer and in December.

    `store_id` and `product_id` join to `stores()` and `products()`. Most orders have no `rating`.

    >>> sales(1000).shape
    (1000, 10)
    """
    draws = Draws(rows, seed)
    opening_hours = 9 * 3600 + draws.below(11 * 3600)
    seconds = np.sort(draws.pick(_daily_demand()) * 86_400 + opening_hours)
    store = draws.pick([weight for *_, weight in _STORES])
    product = draws.pick([weight for *_, weight in _PRODUCTS])
    quantity = 1 + draws.pick([70, 18, 7, 3, 2])
    price_share = np.array([1.0, 0.9, 0.75])[draws.pick([14, 4, 2])]
    rating = draws.pick([120, 3, 4, 11, 28, 34])
    columns = {
        "order_id": np.arange(1, rows + 1),
        "sold_at": moments(seconds),
        "region": texts(stores()["region"], store),
        "store_id": store + 1,
        "category": texts(products()["category"], product),
        "product_id": product + 1,
        "channel": texts(["shop", "web", "app"], draws.pick([11, 6, 3])),
        "quantity": quantity,
        "revenue": np.round(products()["price"].to_numpy()[product] * quantity * price_share, 2),
        "rating": pd.arrays.IntegerArray(rating, mask=rating == 0),
    }
    return pd.DataFrame(columns, copy=False)


def _daily_demand() -> list[int]:
    day = np.arange(DAYS)
    summer = 25 * np.cos(2 * np.pi * (day - 195) / 365)
    december = 45 * (day % 365 >= 334)
    weekend = 20 * ~np.is_busday(FIRST_DAY + day.astype("m8[D]"))
    return np.round(100 + day / 20 + summer + december + weekend).astype(int).tolist()


def _numbered(key: str, names: list[str], rows: Sequence[tuple[object, ...]]) -> pd.DataFrame:
    """The rows with a key from 1 up, and without their weights."""
    records = [(number, *row[:-1]) for number, row in enumerate(rows, 1)]
    return pd.DataFrame(records, columns=[key, *names])
