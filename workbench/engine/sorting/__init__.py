"""Sorting data that is almost in order."""
