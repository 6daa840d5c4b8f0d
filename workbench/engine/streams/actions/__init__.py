"""What a rule does with its rows: alerts, log records, database rows and messages."""

import importlib
from typing import TYPE_CHECKING, Any

from workbench.engine.streams.actions.definitions import ACTIONS, Action, Argument, check_action
from workbench.engine.streams.actions.outlets import Outlets

if TYPE_CHECKING:
    from workbench.engine.streams.actions.dispatcher import Dispatcher

__all__ = ["ACTIONS", "Action", "Argument", "Dispatcher", "Outlets", "check_action"]


def __getattr__(name: str) -> Any:
    """The dispatcher needs Arrow and pandas, which parsing a rule does not."""
    if name != "Dispatcher":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.dispatcher").Dispatcher
