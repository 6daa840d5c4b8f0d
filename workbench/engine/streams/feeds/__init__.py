"""Feeds: windows whose rules are Python functions."""
