"""The db-benchmark's group-by table, with a time column, in two shapes."""

import numpy as np
import pandas as pd
import pyarrow as pa

SHAPES = ("uniform keys, short texts", "skewed keys, long texts")
TEXT_COLUMNS = ("id1", "id2", "id3")
FEW = 100


def make_frame(rows: int, shape: str, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    skewed = shape.startswith("skewed")
    many = max(rows // FEW, 1)

    def keys(count: int) -> np.ndarray:
        if not skewed:
            return random.integers(count, size=rows)
        weights = 1 / np.arange(1, count + 1)  # Zipf's law
        return random.permutation(count)[random.choice(count, rows, p=weights / weights.sum())]

    def texts(count: int, digits: int) -> pd.Series:
        short = [f"id{number + 1:0{digits}}" for number in range(count)]
        long = [f"customer-segment/{name}/{'x' * (at % 19)}" for at, name in enumerate(short)]
        return pa.array(long if skewed else short, pa.large_string()).take(keys(count)).to_pandas()

    seconds = random.integers(3 * 365 * 86_400, size=rows)
    return pd.DataFrame(
        {
            "id1": texts(FEW, 3),
            "id2": texts(FEW, 3),
            "id3": texts(many, 10),
            "id4": keys(FEW) + 1,
            "id5": keys(FEW) + 1,
            "id6": keys(many) + 1,
            "v1": random.integers(1, 6, rows),
            "v2": random.integers(1, 16, rows),
            "v3": random.uniform(0, 100, rows).round(6),
            "at": np.datetime64("2024-01-01", "us") + seconds.astype("timedelta64[s]"),
        }
    )
