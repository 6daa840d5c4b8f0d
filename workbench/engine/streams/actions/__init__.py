"""What a rule does with its rows: alerts, log records, database rows and messages."""

from workbench.engine.streams.actions.definitions import ACTIONS, Action, Argument, check_action
from workbench.engine.streams.actions.outlets import Outlets

__all__ = ["ACTIONS", "Action", "Argument", "Outlets", "check_action"]
