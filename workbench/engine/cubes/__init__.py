"""Cubes: dimensions, measures and pivots over a snapshot of a table."""
