"""The notebook's variables, as a query sees them."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

_EARLIER_OUTPUT = re.compile(r"_{1,3}|_\d+")
_EARLIER_INPUT = re.compile(r"_i{1,3}|_i\d+")


class Namespace(Mapping[str, Any]):
    """The user's variables without IPython's own. `_` and `_3` can be used but are not listed."""

    def __init__(self, shell: InteractiveShell, local: dict[str, Any] | None = None) -> None:
        self._variables = ChainMap(local or {}, shell.user_ns)
        self._hidden = shell.user_ns_hidden

    def __getitem__(self, name: str) -> Any:
        if _EARLIER_OUTPUT.fullmatch(name) or self._is_the_users(name):
            return self._variables[name]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in self._variables if self._is_the_users(name)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _is_the_users(self, name: str) -> bool:
        if _EARLIER_OUTPUT.fullmatch(name) or _EARLIER_INPUT.fullmatch(name):
            return False
        return name not in self._hidden or self._hidden[name] is not self._variables.get(name)


def variable_of(value: object, part: Callable[[Any], object] = lambda whole: whole) -> str | None:
    """The name of a variable that holds this very object, or whose `part` is it."""
    shell = get_ipython()
    variables = {} if shell is None or value is None else Namespace(shell)
    return next((name for name in variables if part(variables[name]) is value), None)
