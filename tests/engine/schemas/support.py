import os

import pytest

import workbench as wb
from tests.support import TABLES

EXAMPLE = TABLES.with_name("datamine") / "RBSchema.json"
needs_example = pytest.mark.skipif(
    not EXAMPLE.exists() and not os.environ.get("CI"), reason="needs DataMine's example schema"
)


def field(id, name, type="Long", **keys):
    return {"id": id, "name": name, "type": type, **keys}


def table(name, *fields, **keys):
    return {"table": name, "fields": list(fields), **keys}


def plain(*tables):
    return {"schema": "shop", "table_list": list(tables)}


def schema(*tables):
    return wb.Schema.from_plain(plain(*tables))


ID = field(1, "id", isRequired=True)
