"""Grouping and mergeable aggregate states."""

# Importing it adds the aggregates' array forms to the scalar functions.
from workbench.engine.aggregates import on_arrays

__all__ = ["on_arrays"]
