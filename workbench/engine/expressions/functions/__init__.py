"""The scalar functions. Each is defined once, as SQL."""

from workbench.engine.expressions.functions import (
    arrays,
    dates,
    geo,
    kinds,
    numbers,
    objects,
    strings,
)
from workbench.engine.expressions.functions.registry import SCALARS

__all__ = ["SCALARS", "arrays", "dates", "geo", "kinds", "numbers", "objects", "strings"]
