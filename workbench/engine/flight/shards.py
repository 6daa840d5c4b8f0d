"""Several servers that each have a part of the same tables."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.errors import QueryError, WorkbenchError
from workbench.engine.flight.commands import Part
from workbench.engine.flight.transport import Transport
from workbench.engine.jobs import Job, as_job, current_job
from workbench.engine.remote import wire
from workbench.engine.remote.shards import ShardedSource
from workbench.engine.remote.task import Task


class ShardedTable(ShardedSource):
    """The rows that the servers have under one name, in the order of the servers."""

    noun = "sharded table"

    def __init__(self, transports: Sequence[Transport], name: str) -> None:
        self.name = name
        self.shards = [transport.address for transport in transports]
        self._transports = transports
        self._asked: tuple[Job, list[pa.Schema]] | None = None

    def shard_schemas(self) -> Sequence[pa.Schema]:
        """They are asked once for each query."""
        job, asked = current_job(), self._asked
        if asked is None or asked[0] is not job:
            asked = self._asked = job, self._ask_for_schemas(job)
        return asked[1]

    def run(self, shard: int, task: Task) -> list[pa.Table]:
        command = Part(self.name, task.to_bytes())
        with self._naming(shard):
            packed, _ = self._transports[shard].fetch(command)
            return wire.unpack(packed[0].to_numpy().data)

    @as_job
    def to_arrow(self) -> pa.Table:
        return super().to_arrow()

    def __repr__(self) -> str:
        return f"<Sharded table {self.name} at {', '.join(self.shards)}>"

    def _ask_for_schemas(self, outer: Job) -> list[pa.Schema]:
        calls = Job(outer.threads, outer.memory_limit)

        def ask(shard: int) -> pa.Schema:
            with calls.running(), self._naming(shard):
                return self._transports[shard].schema(self.name)

        asking = [threads.start(functools.partial(ask, at)) for at in range(len(self.shards))]
        poll = functools.partial(outer.report, "Asking the shards")
        return threads.wait(asking, poll=poll, stop=calls.cancel)

    @contextlib.contextmanager
    def _naming(self, shard: int) -> Iterator[None]:
        try:
            yield
        except QueryError:
            raise
        except WorkbenchError as error:
            which = f"Shard {shard + 1} of {len(self.shards)}"
            if self.shards[shard] not in error.message:
                which += f", {self.shards[shard]},"
            raise type(error)(f"{which} failed. {error.message}", hint=error.hint) from None
