"""Columns of text, turned into the numbers, dates and bools that they spell."""
