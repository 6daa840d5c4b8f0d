"""What `%load_ext workbench` does. Nothing that it imports may load pandas, Arrow or numba."""

from IPython.core.interactiveshell import InteractiveShell

from workbench.extension import completion, displays
from workbench.extension.magics import QueryMagics
from workbench.extension.warmup import WarmUp


def load(shell: InteractiveShell) -> None:
    if QueryMagics.__name__ in shell.magics_manager.registry:  # as after `%reload_ext`
        return
    displays.register(shell)
    shell.register_magics(QueryMagics(shell))
    shell.Completer.custom_matchers.append(completion.matcher(shell))
    if hasattr(shell, "kernel"):
        WarmUp(shell)
