"""How a query was planned and how it ran."""

from dataclasses import dataclass

HEADINGS = ("step", "executor", "estimated rows", "rows", "MB read", "MB made", "ms")


@dataclass(frozen=True)
class Step:
    """One step. `depth` indents it under the step before; None means not measured.

    The bytes are those of work on partitions: read from files, and in the tables that it gave.
    """

    description: str
    executor: str
    estimated_rows: int | None = None
    rows: int | None = None
    seconds: float | None = None
    depth: int = 0
    bytes_read: int | None = None
    bytes_made: int | None = None

    def cells(self) -> tuple[str, ...]:
        return (
            "  " * self.depth + self.description,
            self.executor,
            "" if self.estimated_rows is None else f"{self.estimated_rows:,}",
            "" if self.rows is None else f"{self.rows:,}",
            "" if self.bytes_read is None else f"{self.bytes_read / 1e6:,.3f}",
            "" if self.bytes_made is None else f"{self.bytes_made / 1e6:,.3f}",
            "" if self.seconds is None else f"{self.seconds * 1000:,.1f}",
        )


@dataclass(frozen=True)
class Profile:
    """The steps in the order they run. A plan that has not run has no `seconds`.

    `executor` is "cluster" or "shards" where partitions did the work, "kernels" where they did
    the grouping, and otherwise "duckdb".
    """

    steps: tuple[Step, ...]
    executor: str
    seconds: float | None = None
    cached: bool = False

    def summary(self) -> str:
        if self.seconds is None:
            return f"Planned for {self.executor}."
        if self.cached:
            return "Served from the result cache. These are the steps of the first run."
        return f"Ran on {self.executor} in {self.seconds * 1000:,.1f} ms."

    def rows(self) -> list[tuple[str, ...]]:
        """The headings and a row of text a step, without the columns that are empty."""
        columns = zip(HEADINGS, *(step.cells() for step in self.steps), strict=True)
        return list(zip(*(column for column in columns if any(column[1:])), strict=True))

    def __repr__(self) -> str:
        rows = self.rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            cells = [
                cell.ljust(width) if at < 2 else cell.rjust(width)
                for at, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            lines.append("  ".join(cells).rstrip())
        return "\n".join([*lines, "", self.summary()])
