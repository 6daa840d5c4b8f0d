"""The picture of `wb.forecast`."""
