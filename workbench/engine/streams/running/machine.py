"""What the kernels of windows and patterns share: their settings, their pools and their records.

A machine is the address of an array with the settings and then the headers of the pools.
"""

from workbench.engine.streams.running.pools import HEADER_WORDS

# Settings: the measures' table, how many of them are no bags and how many there are, where the
# bags start in a record, the texts, and the table of what a row has. The rest is each kernel's own.
MEASURES, SCALAR_COUNT, MEASURE_COUNT, BAGS_WORD, TEXTS, RESULTS, OWN_SETTINGS = range(7)
SETTING_WORDS = 24

# The pools, in bytes from the machine. KEYS and QUEUES have a record for each key, by its number.
# RECORDS are panes or attempts, NODES are those of bags, and LISTS has the items of ROWS' lists.
# CHUNKS are those of piles, and SCRATCH is where one is laid out.
POOL_COUNT = 8
KEYS, QUEUES, RECORDS, NODES, ROWS, LISTS, CHUNKS, SCRATCH = (
    8 * (SETTING_WORDS + HEADER_WORDS * at) for at in range(POOL_COUNT)
)

# The words of a record after its links: the time of its first event, something that its kernel
# keeps, the numbers of its first and last event, and the time of the last. LAST is 0 if unused.
START, MARK, FIRST, LAST, END, RECORD_WORDS = range(2, 8)

# The first words of an event. FITS has a bit for each step that it may fit, and events with
# different LANE never meet in an attempt.
TIME, NUMBER, KEY, FITS, LANE = range(5)

# The first words of a row.
ROW_START, ROW_END, ROW_FIRST, ROW_LAST, ROW_WORDS = range(5)

END_OF_TIME = 2**63 - 1
# A kernel returns once it has made this many rows, or items of their lists, so that they stay few
# and interrupts are heard.
ROWS_A_CALL, ITEMS_A_CALL = 1 << 18, 1 << 22
