"""A client with nothing but pyarrow, and what the tests of a server share."""

import json
import time

import pyarrow as pa
from pyarrow import flight

SALES = pa.table(
    {
        "shop": ["Bern", "Oslo", "Bern", None, "Köln"],
        "units": [2, 3, 4, 5, None],
        "price": [1.5, None, 2.0, 0.5, 3.0],
    }
)
TOTAL = "FOR s IN sales COLLECT AGGREGATE n = SUM(s.units) RETURN n"
ENDLESS = "FOR i IN 1..9000000000 FILTER REVERSE(TO_STRING(i)) == 'x' RETURN i"


class Plain:
    def __init__(self, server, headers=None, **settings):
        self.client = flight.connect(server.address, **settings)
        if headers is None:
            headers = [(b"authorization", f"Bearer {server.token}".encode())]
        self.headers = headers
        self.options = flight.FlightCallOptions(headers=headers)

    def names(self):
        infos = self.client.list_flights(options=self.options)
        return [info.descriptor.path[0].decode() for info in infos]

    def open(self, ticket):
        content = json.dumps(ticket) if isinstance(ticket, dict) else ticket
        return self.client.do_get(flight.Ticket(content), self.options)

    def get(self, ticket):
        return self.open(ticket).read_all()

    def info(self, descriptor):
        return self.client.get_flight_info(descriptor, self.options)

    def schema(self, descriptor):
        return self.client.get_schema(descriptor, self.options).schema

    def start_put(self, name, schema):
        return self.client.do_put(path(name), schema, self.options)[0]

    def put(self, name, table):
        with self.start_put(name, table.schema) as writer:
            writer.write_table(table)

    def drop(self, name):
        list(self.client.do_action(flight.Action("drop", name.encode()), self.options))

    def is_served(self):
        return self.get(TOTAL)["value"].to_pylist() == [14]


path, command = flight.FlightDescriptor.for_path, flight.FlightDescriptor.for_command


def calls_in_progress(server):
    return len(server._flight.calls)


def wait_until(condition, seconds=20):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)
