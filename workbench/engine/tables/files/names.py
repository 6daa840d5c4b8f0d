"""Names that any format and language takes."""

import itertools
import re
import unicodedata
from collections.abc import Container

LONGEST_MADE_NAME = 100


def identifier(text: str, taken: Container[str]) -> str:
    """A name that is legal in the IDL, Python and Avro, and is not taken.

    >>> identifier("Größe (m)", ()), identifier("2024", ["_2024"])
    ('Gro_e_m', '_2024_2')
    """
    name = text
    if not (text.isascii() and text.isidentifier()):
        letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
        name = re.sub(r"\W+", "_", "".join(letters), flags=re.ASCII).strip("_") or "field"
    name = f"_{name}" if name[0].isdigit() else name
    name = name[:LONGEST_MADE_NAME]
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], numbered) if free not in taken)
