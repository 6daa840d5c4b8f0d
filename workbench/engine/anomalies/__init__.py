"""Finding the unusual rows of tables, time series and streams."""

QUERY_FUNCTIONS = ("ANOMALY_SCORE",)
