"""Finding the unusual rows of tables, time series and streams."""
