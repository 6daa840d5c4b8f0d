"""The picture of `wb.anomalies`."""
