"""Names for columns that must make room for added ones."""

from collections.abc import Sequence


def free_names(names: Sequence[str], reserved: Sequence[str]) -> list[str]:
    """The names, with `input_` before those that are reserved.

    >>> free_names(["id", "change"], ["change"])
    ['id', 'input_change']
    """
    free = list(names)
    for at, name in enumerate(names):
        if name in reserved:
            while name in free or name in reserved:
                name = f"input_{name}"
            free[at] = name
    return free
