"""A server or a connection as the list of its tables. Neither shows the token."""

from collections.abc import Sequence

from workbench.engine.errors import NAMES_LISTED, RemoteError, count_of
from workbench.engine.flight.client import connect
from workbench.engine.flight.connections import Connection
from workbench.engine.flight.server import Server
from workbench.extension.views.static import StaticColumn, html_table, text_table

TABLES_SHOWN = 50


def server_page(server: Server) -> dict[str, str]:
    if server.service.is_closed:
        return {"text/plain": repr(server)}
    return _page(connect(server), "Serving {tables} at {address}. Clients need `.token`.")


def connection_page(connection: Connection) -> dict[str, str]:
    return _page(connection, "{tables} at {address}")


def _page(connection: Connection, caption: str) -> dict[str, str]:
    try:
        listed = connection.transport.listing()
    except RemoteError as error:
        return {"text/plain": error.message}
    shown = listed[:TABLES_SHOWN]
    rows = ["" if it.row_count is None else f"{it.row_count:,}" for it in shown]
    columns = [
        StaticColumn("table", [it.name for it in shown]),
        StaticColumn("rows", rows, right_aligned=True),
        StaticColumn("columns", [_names(it.schema.names) for it in shown]),
    ]
    footer = caption.format(tables=count_of(len(listed), "table"), address=connection.address)
    return {
        "text/html": html_table(columns, footer.replace("`", "")),
        "text/plain": text_table(columns, footer),
    }


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_LISTED:,} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(names[:NAMES_LISTED]) + more
