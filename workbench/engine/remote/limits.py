"""How much is read, merged and moved at a time."""

from workbench.engine.jobs import current_job

# A task reads row groups that come to about this much in memory, as it may keep all their rows.
PARTITION_BYTES = 128 << 20
# It reads up to this many times as much where the first tasks have kept little.
WIDEST = 8
# With this many partitions a thread, the last to finish keeps the others waiting only briefly.
PARTITIONS_A_THREAD = 3
# About this much is decoded at a time.
BATCH_BYTES = 128 << 20
# A row's position is its partition's number, followed by this many bits.
ROW_BITS = 40

# Partial results merge in a tree while each is this small. Larger ones are shuffled.
TREE_BYTES = 16 << 20
TREE_WIDTH = 8
SHARE_BYTES = 64 << 20
# A percentile of more distinct values than this is narrowed down before they meet.
MOST_ENTRIES = 1 << 20

MOST_GATHERED_BYTES = 1 << 30
MOST_SENT_BYTES = 128 << 20


def batch_bytes() -> int:
    return min(current_job().memory_limit // 6, BATCH_BYTES)


def gather_bytes() -> int:
    """The most that comes to the client for work that partitions cannot do."""
    return min(current_job().memory_limit // 4, MOST_GATHERED_BYTES)


def result_bytes() -> int:
    return current_job().memory_limit // 2


def in_words(size: float) -> str:
    """
    >>> in_words(2_500_000), in_words(1e10)
    ('2.5 MB', '10.0 GB')
    """
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
