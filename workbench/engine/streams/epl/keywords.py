"""The words of the language, for the parser, for hints and for completion."""

CLAUSES = (
    *("CREATE RULE", "NAME", "SELECT", "FROM", "WHERE", "GROUP BY", "HAVING", "WINDOW"),
    *("PATTERN", "WITHIN", "TOLERANCE", "WATERMARK", "AFTER MATCH SKIP", "ACTION"),
    "ON MATCH ALERT",
)
WINDOWS = ("TUMBLING", "SLIDING", "HOPPING", "SESSION", "COUNT")
PATTERNS = ("SEQ", "SEQUENCE", "STRICT", "AND", "OR", "NOT", "REPEAT")
AGGREGATES = (
    *("COUNT", "DISTINCT_COUNT", "SUM", "AVG", "MIN", "MAX", "FIRST", "LAST", "VARIANCE"),
    *("STDDEV", "PERCENTILE", "COLLECT", "TOPN", "MEDIAN"),
)

_SPELLINGS = {
    1_000: "ms millisecond milliseconds",
    1_000_000: "s sec secs second seconds",
    60_000_000: "m min mins minute minutes",
    3_600_000_000: "h hour hours",
    86_400_000_000: "d day days",
}
MICROSECONDS = {unit: size for size, units in _SPELLINGS.items() for unit in units.split()}


def spell_duration(microseconds: int) -> str:
    """A duration as a rule would have it, rounded up to a millisecond.

    >>> spell_duration(90_000_000), spell_duration(1_500), spell_duration(0)
    ('90s', '2ms', '0s')
    """
    rounded = -(-microseconds // 1000) * 1000
    size = max(size for size in _SPELLINGS if rounded % size == 0) if rounded else 1_000_000
    return f"{rounded // size}{_SPELLINGS[size].split()[0]}"
