"""Queries, logs and forecasts split over partitions, on Dask or on shards."""
