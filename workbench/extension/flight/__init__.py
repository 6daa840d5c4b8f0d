"""How the objects of `engine.flight` show in a notebook."""

DISPLAYS = {
    "workbench.engine.flight.server:Server": "workbench.extension.flight.pages:server_page",
    "workbench.engine.flight.connections:Connection": (
        "workbench.extension.flight.pages:connection_page"
    ),
}
