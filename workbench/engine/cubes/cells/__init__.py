"""Filled cells under packed keys, and their weighted sums along hierarchies."""
