"""Words, entities, sentiment and summaries of text columns."""

QUERY_FUNCTIONS: tuple[str, ...] = ()
