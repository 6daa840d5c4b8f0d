"""Forecasts on a cluster: the workers roll the rows up, and share the series to fit."""
