"""The numbers that kernels share with their callers, which must not import numba for them."""

LINE_FEED = 10
WORD = 8
# Bytes in the widest load. That many must follow the last line of a text.
SLACK = 64

RADIX_BITS = 11
BUCKETS = 1 << RADIX_BITS
# Bucket counts, then a stack of (start, stop). Each level takes its bits off a key's 64.
WORK_WORDS = BUCKETS + 2 * BUCKETS * (64 // RADIX_BITS + 1)

# A window stops doubling once it holds this much, or hopeless lines would grow it without end.
GROWTH_LIMIT_BYTES = 8 << 20
# What sorting a line takes beside its text.
LINE_OVERHEAD = 64
# What becomes of a line in a window.
ABSENT, HELD, WRITTEN, LATE = range(4)
