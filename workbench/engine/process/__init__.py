"""Process mining: event logs, models, conformance and performance."""

QUERY_FUNCTIONS = ("DISCOVER_PROCESS",)
