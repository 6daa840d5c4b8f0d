"""`%aql`, `%%aql` and `%%epl`."""

import importlib
import re
from dataclasses import dataclass
from typing import Any

from IPython.core import magic
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.display import display

import workbench
from workbench.engine.errors import QueryError, suggest
from workbench.engine.jobs import Job
from workbench.extension.namespace import Namespace
from workbench.extension.progress import showing_progress
from workbench.extension.stream import options as rule_options

OPTIONS = ("-o", "--explain", "--profile")

_OPTION = re.compile(r"\s*(?:-o(?:\s+|$)(?P<output>\S*)|(?P<flag>--?[A-Za-z]\S*))")


@dataclass(frozen=True)
class Options:
    """The options at the start of a magic's line. `rest` is what follows them."""

    output: str | None
    explain: bool
    profile: bool
    rest: str


def parse_options(line: str) -> Options:
    """Not argparse, because the rest of the line is AQL and must stay as it was typed.

    >>> parse_options("-o top --profile RETURN -1")
    Options(output='top', explain=False, profile=True, rest='RETURN -1')
    """
    output, flags = None, set()
    while match := _OPTION.match(line):
        line = line[match.end() :]
        if (flag := match["flag"]) is None:
            output = match["output"]
        elif flag in OPTIONS:
            flags.add(flag)
        else:
            raise QueryError(
                f"There is no option `{flag}`.", hint=suggest(flag, OPTIONS, "options")
            )
    if output is not None:
        rule_options.check_output(output)
    if "--explain" in flags and (output or "--profile" in flags):
        raise QueryError("`--explain` does not run the query, so it goes with no other option.")
    return Options(output, "--explain" in flags, "--profile" in flags, line.strip())


@magic.magics_class
class QueryMagics(magic.Magics):
    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._blank_lines = 0
        self._cell_id: str | None = None
        self._rule_cells: dict[str, Any] = {}
        shell.events.register("pre_run_cell", self._start_cell)

    def _start_cell(self, info: ExecutionInfo) -> None:
        self._cell_id = info.cell_id
        # IPython drops the blank lines above a cell magic, but the editor numbers them.
        before, found, _ = (info.raw_cell or "").partition("%%")
        self._blank_lines = before.count("\n") if found and before.isspace() else 0

    @magic.no_var_expand
    @magic.needs_local_scope
    @magic.line_cell_magic
    def aql(self, line: str, cell: str | None = None, local_ns: Any = None) -> Any:
        """Run an AQL query. Its tables and @binds are the notebook's variables.

        ::

            %%aql [-o NAME] [--explain | --profile]
            FOR s IN sales FILTER s.revenue > @least RETURN s

            result = %aql FOR s IN sales LIMIT 3 RETURN s

        -o NAME    also store the result in NAME, as a pandas DataFrame
        --explain  show the plan, without running the query
        --profile  show the rows and the time of each step, too
        """
        options = parse_options(line)
        query = options.rest
        if cell is not None:
            # With the magic's own line, so that errors count lines as the editor does.
            query = "\n" * self._blank_lines + f"{query}\n{cell}"
        variables = Namespace(self.shell, local_ns)
        with showing_progress(whole_cell=cell is not None) as progress:
            workspace = workbench.default_workspace()
            if options.explain:
                return workspace.explain(query, variables, variables)
            result = workspace.aql(
                query, variables, variables, profile=options.profile, on_progress=progress
            )
        if options.output:
            self.shell.user_ns[options.output] = result.to_pandas()
        if options.profile:
            display(result.profile)
        return result

    @magic.no_var_expand
    @magic.cell_magic
    def epl(self, line: str, cell: str) -> Any:
        """Replay a rule over a table, or run it on a stream. Running it again replaces the rule.

        ::

            %%epl [STREAM or TABLE] [-o NAME] [--time COLUMN] [--type COLUMN] [--unit UNIT] [--send]
            SELECT COUNT(a) AS failures FROM logins
            PATTERN SEQ(a: login_failed{5,}, b: login_ok) WITHIN 5m GROUP BY user

        The input is the one on the first line, else the one in FROM, else `events`.

        -o NAME  also store a table's result as a pandas DataFrame, or a stream's Rule
        --time   the table's column with the time, if not `timestamp`
        --type   the table's column with the event's type, if not `type`
        --unit   what the time counts, if it is a number: s, ms, us or ns
        --send   send the actions of a replay, rather than only record them
        """
        options = rule_options.parse_options(line)
        text = "\n" * (self._blank_lines + 1) + cell
        with showing_progress(whole_cell=True) as progress, Job(on_progress=progress).running():
            cells = importlib.import_module("workbench.extension.stream.cells")
            # A terminal has no cells, and so knows one by its variable or its text.
            key = self._cell_id or options.output or f"{line}\n{cell}"
            rule_cell = self._rule_cells.setdefault(key, cells.RuleCell())
            outcome = rule_cell.run(text, options, Namespace(self.shell), progress)
        if options.output:
            is_live = isinstance(outcome, cells.Rule)
            self.shell.user_ns[options.output] = outcome if is_live else outcome.to_pandas()
        return outcome
