"""Each rule, with the change that breaks it and the nearest one that does not."""

import pytest

import workbench as wb
from tests.engine.schemas.support import ID, field, schema, table

FIELDS = {
    "id": ID | {"isDesSortKey": True},
    "shop": field(2, "shop", "String", isRequired=True),
    "units": field(3, "units", "Integer", default="1"),
    "lines": field(4, "lines", "List:line"),
    "note": field(5, "note", "String", isNullable=True),
    "size": field(0, "size", default="0", isDerived=True),
}


def orders(*, version=2, others=("line", "other"), **changes):
    """A change of None removes a field."""
    merged = [(FIELDS.get(name, {}), change) for name, change in (FIELDS | changes).items()]
    fields = [old | change for old, change in merged if change is not None]
    return schema(table("orders", *fields, version=version), *(table(it, ID) for it in others))


OPTIONAL = {"isRequired": False, "default": "0"}
NEW = field(6, "added", default="0")
REQUIRED = {"isRequired": True, "default": None}
CASES = [
    ("smaller version", {"version": 1}, {"version": 3}),
    ("field deleted", {"note": None}, {"size": None}),
    ("type modified", {"units": {"type": "Long"}}, {"size": {"type": "String"}}),
    ("type modified", {"lines": {"type": "List:other"}}, {"lines": {"hasLargeList": True}}),
    ("type modified", {"lines": {"type": "line"}}, {"others": ("line", "other", "third")}),
    ("constraint modified", {"units": REQUIRED}, {"shop": OPTIONAL}),
    ("constraint modified", {"id": OPTIONAL | {"isDesSortKey": False}}, {"shop": OPTIONAL}),
    ("constraint modified", {"id": {"isDesSortKey": False}}, {"id": {"isFrequentlyUsed": True}}),
    ("constraint modified", {"id": {"isDesSortKey": False, "isAscSortKey": True}}, {}),
    ("default modified", {"units": {"default": "2"}}, {"units": {"default": "+1"}}),
    ("default modified", {"note": {"default": ""}}, {"size": {"default": "7"}}),
    ("required field added", {"added": NEW | REQUIRED}, {"added": NEW}),
]


def broken(old, new):
    return [problem.rule for problem in old.check_evolution(new)]


@pytest.mark.parametrize(("rule", "breaking", "allowed"), CASES)
def test_rule(rule, breaking, allowed):
    assert broken(orders(), orders(**breaking)) == [rule]
    assert broken(orders(), orders(**allowed)) == []


def test_no_field_becomes_a_sort_key():
    unsorted = {"id": {"isDesSortKey": False}}
    old, key = orders(**unsorted), {"isAscSortKey": True}
    assert broken(old, orders(**unsorted, shop=key)) == ["constraint modified"]
    assert "sort key added" in broken(old, orders(**unsorted, added=NEW | REQUIRED | key))
    assert broken(old, orders(**unsorted, added=NEW)) == []


def test_a_nullable_field_stays_nullable():
    nullable = orders(units={"isNullable": True})
    assert broken(orders(), nullable) == []
    assert broken(nullable, orders()) == ["constraint modified"]


def test_removing_a_table_and_renaming_a_field_only_warn():
    new = orders(others=["line"], shop={"name": "store"})
    assert broken(orders(), new) == []
    assert [it.rule for it in orders().evolution_warnings(new)] == [
        "field renamed",
        "table removed",
    ]
    assert orders().evolution_warnings(orders()) == []


def test_every_broken_rule_is_listed():
    with pytest.raises(wb.SchemaError, match=r"(?s)smaller.*orders\.units.*orders\.note") as caught:
        orders().require_evolution(orders(version=1, units={"type": "Long"}, note=None))
    assert len(caught.value.problems) == 3
