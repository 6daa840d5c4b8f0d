"""The words that a query can use, for completion and hints."""

from collections import ChainMap
from collections.abc import Collection

from workbench.engine.aggregates.functions import AGGREGATES
from workbench.engine.aggregates.ranking import WINDOW_FUNCTIONS
from workbench.engine.aql.keywords import KEYWORDS
from workbench.engine.expressions.functions import SCALARS, domain

__all__ = ["FUNCTIONS", "KEYWORDS"]

_BUILT_IN = sorted({*SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS, "GROUPING_ID"})
# A view, because the workspace declares the domain functions after this module has loaded.
FUNCTIONS: Collection[str] = ChainMap(domain.DECLARED, dict.fromkeys(_BUILT_IN, ""))
