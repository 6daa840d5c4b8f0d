"""Files as a query sees them, against pandas on the same rows."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb

QUERY = """
FOR s IN sales
  FILTER s.day >= "2026-02-01"
  COLLECT zip = s.zip AGGREGATE units = SUM(s.units)
  RETURN { zip, units }
"""
WRITERS = {
    "sales.csv.gz": lambda frame, path: frame.to_csv(path, sep=";", date_format="%d.%m.%Y"),
    "sales.xlsx": lambda frame, path: frame.to_excel(path),
    "sales.json": lambda frame, path: frame.to_json(path, date_format="iso"),
    "sales.feather": lambda frame, path: frame.to_feather(path),
    "sales.parquet": lambda frame, path: frame.to_parquet(path),
    "sales": lambda frame, path: frame.to_parquet(path, partition_cols=["zip"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_grouping(tmp_path, name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "zip": rng.choice(["01234", "50667"], 90),
            "day": pd.date_range("2026-01-01", periods=90),
            "units": rng.integers(1, 9, 90),
        }
    )
    WRITERS[name](frame, tmp_path / name)
    expected = frame[frame.day >= "2026-02-01"].groupby("zip").units.sum().reset_index()
    tables = {"sales": tmp_path / name}
    assert wb.aql(QUERY, tables).to_list() == expected.to_dict("records")
    assert wb.aql("FOR s IN sales COLLECT WITH COUNT INTO n RETURN n", tables).to_list() == [90]


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_rewritten_file_shows(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        wb.aql(f"RETURN {{ n: {number} }}").export(name)
        assert wb.aql(f'FOR r IN "{name}" RETURN r.n').to_list() == [number]


def test_rows_come_in_file_order(tmp_path):
    for part in (2, 0, 1):
        frame = pd.DataFrame({"n": range(part * 1000, (part + 1) * 1000), f"only{part}": 1})
        frame.to_parquet(tmp_path / f"{part}.parquet", row_group_size=100)
    assert wb.aql("FOR r IN t RETURN r.n", {"t": tmp_path}).to_list() == list(range(3000))


def test_damaged_page_names_the_file(tmp_path):
    path = tmp_path / "data.parquet"
    pd.DataFrame({"n": range(1000)}).to_parquet(path)
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 200 + content[204:])
    with pytest.raises(wb.FileError, match=r"data\.parquet` is damaged"):
        wb.read(path).to_arrow()
