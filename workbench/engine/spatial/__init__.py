"""Points on the Earth: distance, clusters and containment."""

QUERY_FUNCTIONS = (
    "GEO_AREA",
    "GEO_CONTAINS",
    "GEO_DISTANCE",
    "GEO_EQUALS",
    "GEO_INTERSECTS",
    "GEO_IN_RANGE",
    "IS_IN_POLYGON",
)
