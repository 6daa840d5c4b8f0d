"""Process mining: event logs, models, conformance and performance."""
