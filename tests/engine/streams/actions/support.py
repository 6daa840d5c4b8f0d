import pyarrow as pa

from workbench.engine.streams.actions import Action, Argument, check_action
from workbench.engine.streams.actions.dispatcher import Dispatcher

AWKWARD = 'a "b" \\ \r\nBcc: x@example.test <!channel> & ${rule} \'); DROP TABLE t; -- é😀\t'


def secret(value):
    return Argument(value, secret=True)


def action(name, *arguments):
    return Action(name, tuple(it if isinstance(it, Argument) else Argument(it) for it in arguments))


def numbers(count):
    return pa.table({"n": pa.arange(0, count)})


def column(result, name):
    return result.to_arrow()[name].to_pylist()


class Driver(Dispatcher):
    def put(self, rows, *actions, send=True, rule="watch"):
        for each in actions:
            check_action(each)
        table = pa.Table.from_pylist(rows) if isinstance(rows, list) else rows
        self.submit(rule, actions, table, send=send)

    def run(self, rows, *actions, **options):
        self.put(rows, *actions, **options)
        assert self.drain(20)
        return self

    @property
    def errors(self):
        return column(self.failures(), "error")
