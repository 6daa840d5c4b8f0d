"""Searches that a window runs in other windows for each new row."""

from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.engine.streams.feeds.store import Template

if TYPE_CHECKING:
    from workbench.engine.streams.feeds.feed import Feed


class Join(NamedTuple):
    """It goes by the window's name, and so follows a window that is defined again."""

    feed: Feed
    window: str
    template: Template
    substitutes: bool


class Joins(list[list[Any]]):
    """`[feed, window, lists]` for each search that found something."""

    def exists(
        self, value: object, position: int, *, feed: str | None = None, window: str | None = None
    ) -> bool:
        """Whether a list that was found, in any window or the one named, has the value there."""
        return any(
            position < len(values) and values[position] == value
            for feed_name, window_name, lists in self
            if feed in (None, feed_name) and window in (None, window_name)
            for values in lists
        )
