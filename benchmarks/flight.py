"""A plain `pyarrow.flight` client against `workspace.serve()` and against a bare pyarrow server.

Each server is a process of its own. The bare one asks for no token, checks nothing, and holds
ready Arrow tables, also where Workbench is given a DataFrame. It runs SQL on DuckDB for a query.
Calls to the two alternate, and the median of each counts.

    python benchmarks/flight.py
"""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import flight
from timing import print_table

TOKEN = "a-token-for-the-benchmark"
SIZES = {"small": 1_000, "medium": 100_000, "large": 5_000_000}
BARE_BATCH_ROWS = 65_536
SECONDS_A_CASE = 2
CLIENTS = 20
AQL = "FOR r IN {} COLLECT k = r.city AGGREGATE n = SUM(r.id) RETURN {{ k, n }}"
SQL = "SELECT city AS k, sum(id)::BIGINT AS n FROM {} GROUP BY city ORDER BY city"


def make_tables() -> dict[str, pa.Table]:
    random = np.random.default_rng(0)
    cities = pa.array([f"{name} {at}" for at in range(250) for name in ("Leeds", "Köln")])
    tables = {}
    for size, rows in SIZES.items():
        ids = np.arange(rows)
        numbers = {"id": ids, "units": ids % 100, "price": random.random(rows), "tax": ids / 7}
        city = cities.take(random.integers(0, len(cities), rows))
        text = {"id": ids, "city": city, "note": pa.array(ids * 7919).cast(pa.string())}
        tables[f"numbers_{size}"] = pa.table(numbers)
        tables[f"text_{size}"] = pa.table(text)
    return tables


def in_batches(table: pa.Table) -> pa.Table:
    return pa.Table.from_batches(table.to_batches(BARE_BATCH_ROWS))


class Bare(flight.FlightServerBase):
    def __init__(self, tables: dict[str, pa.Table]) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self.tables = tables
        self.database = duckdb.connect()

    def list_flights(self, context, criteria):
        for name, table in self.tables.items():
            descriptor = flight.FlightDescriptor.for_path(name)
            endpoints = [flight.FlightEndpoint(name, [])]
            yield flight.FlightInfo(table.schema, descriptor, endpoints, len(table))

    def do_get(self, context, ticket):
        text = ticket.ticket.decode()
        if text in self.tables:
            return flight.RecordBatchStream(self.tables[text])
        with self.database.cursor() as cursor:
            name = text.partition("FROM ")[2].split()[0]
            cursor.register(name, self.tables[name])
            return flight.RecordBatchStream(cursor.sql(text).to_arrow_table())

    def do_put(self, context, descriptor, reader, writer):
        self.tables[descriptor.path[0].decode()] = reader.read_all()


def serve(kind: str, pipe) -> None:
    tables = make_tables()
    frames = {f"{name}_pandas": table.to_pandas() for name, table in tables.items()}
    if kind == "bare":
        tables |= {name: pa.Table.from_pandas(frame) for name, frame in frames.items()}
        server = Bare({name: in_batches(table) for name, table in tables.items()})
    else:
        import workbench as wb

        server = wb.Workspace().serve(tables | frames, token=TOKEN)
    with server:
        pipe.send(server.port)
        pipe.recv()


class Client:
    def __init__(self, port: int, kind: str) -> None:
        self.flight = flight.connect(f"grpc://127.0.0.1:{port}")
        headers = [] if kind == "bare" else [(b"authorization", f"Bearer {TOKEN}".encode())]
        self.options = flight.FlightCallOptions(headers=headers)
        self.language = SQL if kind == "bare" else AQL

    def list(self) -> object:
        return list(self.flight.list_flights(options=self.options))

    def get(self, ticket: str) -> pa.Table:
        return self.flight.do_get(flight.Ticket(ticket), self.options).read_all()

    def query(self, name: str) -> pa.Table:
        return self.get(self.language.format(name))

    def put(self, table: pa.Table) -> None:
        descriptor = flight.FlightDescriptor.for_path("upload")
        writer, _ = self.flight.do_put(descriptor, table.schema, self.options)
        with writer:
            writer.write_table(table)


def compare(label: str, clients: list[Client], call: Callable[[Client], object]) -> list[str]:
    times: list[list[float]] = [[], []]
    end = time.perf_counter() + SECONDS_A_CASE
    while time.perf_counter() < end or len(times[0]) < 8:
        for client, own in zip(clients, times, strict=True):
            started = time.perf_counter()
            result = call(client)
            own.append(time.perf_counter() - started)
            del result
    bare, ours = (statistics.median(own[1:]) for own in times)
    first = times[1][0]
    return [label, *(f"{it * 1000:,.2f}" for it in (bare, ours, first)), f"{bare / ours:.0%}"]


def all_at_once(ports: dict[str, int], expected: pa.Table) -> list[str]:
    seconds = []
    for kind, port in ports.items():

        def work(_: int, kind: str = kind, port: int = port) -> None:
            client = Client(port, kind)
            for _ in range(10):
                assert client.query("text_medium").to_pylist() == expected.to_pylist()
                assert len(client.get("numbers_medium")) == SIZES["medium"]

        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(work, range(CLIENTS)))
        seconds.append(time.perf_counter() - started)
    cells = [f"{it * 1000:,.0f}" for it in seconds]
    return [f"{CLIENTS} clients at once", *cells, "", f"{seconds[0] / seconds[1]:.0%}"]


def measure(ports: dict[str, int]) -> None:
    clients = [Client(port, kind) for kind, port in ports.items()]
    rows = [compare("list", clients, Client.list)]
    tables = make_tables()
    for name in (name + form for name in tables for form in ("", "_pandas")):
        assert clients[0].get(name).equals(clients[1].get(name))
        rows.append(compare(f"get {name}", clients, lambda it, name=name: it.get(name)))
    ascii_only = tables["text_large"].drop_columns("city")
    for name, table in (tables | {"text_large, only ASCII": ascii_only}).items():
        table = in_batches(table)
        rows.append(compare(f"put {name}", clients, lambda it, table=table: it.put(table)))
    for name in (f"text_{size}{form}" for size in SIZES for form in ("", "_pandas")):
        rows.append(compare(f"query {name}", clients, lambda it, name=name: it.query(name)))
        assert clients[0].query(name).to_pylist() == clients[1].query(name).to_pylist()
    rows.append(all_at_once(ports, clients[0].query("text_medium")))
    print_table(["call", "bare, ms", "Workbench, ms", "its first call", "rate"], rows)


def main() -> None:
    context = multiprocessing.get_context("spawn")
    pipes = {}
    for kind in ("bare", "workbench"):
        pipes[kind], other_end = context.Pipe()
        context.Process(target=serve, args=(kind, other_end)).start()
    try:
        measure({kind: pipe.recv() for kind, pipe in pipes.items()})
    finally:
        for pipe in pipes.values():
            pipe.send(None)


if __name__ == "__main__":
    main()
