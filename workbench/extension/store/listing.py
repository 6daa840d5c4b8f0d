"""A store, shown as the list of its tables."""

from workbench.engine.store.store import Store
from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table


def listing(store: Store) -> dict[str, str]:
    tables = [store.table(name).snapshot() for name in store.names]
    columns = [
        StaticColumn("table", [table.log.name for table in tables]),
        StaticColumn("version", [str(table.version) for table in tables], right_aligned=True),
        StaticColumn("rows", [f"{table.row_count:,}" for table in tables], right_aligned=True),
        StaticColumn("key", [", ".join(table.key or ()) for table in tables]),
        StaticColumn("partitioned by", [", ".join(table.partition_by) for table in tables]),
    ]
    footer = describe_stretch("table", 0, len(tables), len(tables))
    return {"text/html": html_table(columns, footer), "text/plain": text_table(columns, footer)}
