"""The words that a query can use, for completion and hints."""

from workbench.engine.aggregates.functions import AGGREGATES
from workbench.engine.aggregates.ranking import WINDOW_FUNCTIONS
from workbench.engine.aql.keywords import KEYWORDS
from workbench.engine.expressions.functions import SCALARS

__all__ = ["FUNCTIONS", "KEYWORDS"]

FUNCTIONS = {
    name: function.signature
    for name, function in sorted({**SCALARS, **AGGREGATES, **WINDOW_FUNCTIONS}.items())
} | {"GROUPING_ID": "GROUPING_ID()"}
