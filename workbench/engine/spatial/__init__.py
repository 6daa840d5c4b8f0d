"""Points on the Earth: distance, clusters and containment."""

QUERY_FUNCTIONS: tuple[str, ...] = ()
