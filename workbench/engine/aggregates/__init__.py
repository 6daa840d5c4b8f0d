"""Grouping and mergeable aggregate states."""
