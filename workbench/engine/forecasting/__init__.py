"""Forecasts of many series at once."""

QUERY_FUNCTIONS = ("FORECAST",)
