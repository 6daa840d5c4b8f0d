"""Aggregates that stay current as the rows of a stored table or a stream change."""
