"""Whether data written under one schema reads under another."""

from collections.abc import Iterator

from workbench.engine.schemas import type_names
from workbench.engine.schemas.model import (
    Field,
    Problem,
    Table,
    Tables,
    default_value,
    nested_table,
)


def broken_rules(old: Tables, new: Tables) -> Iterator[Problem]:
    for name, before in old.items():
        if name in new:
            yield from _check_table(before, new[name], old, new)


def warnings(old: Tables, new: Tables) -> Iterator[Problem]:
    """The changes that are allowed, but may break code that uses the old names."""
    for name, table in old.items():
        if name not in new:
            yield Problem("table removed", name, "the table was removed")
            continue
        for before, after in zip(table.stored, new[name].stored, strict=False):
            if (before.name, before.column) != (after.name, after.column):
                message = f"field {after.id} was named `{before.column}`"
                yield Problem("field renamed", f"{name}.{after.name}", message)


def _check_table(before: Table, after: Table, old: Tables, new: Tables) -> Iterator[Problem]:
    if after.version < before.version:
        message = f"the version went from {before.version} down to {after.version}"
        yield Problem("smaller version", after.name, message)
    # The ids are 1 to n, so position pairs the fields.
    for was, now in zip(before.stored, after.stored, strict=False):
        for rule, message in _check_field(was, now, old, new):
            yield Problem(rule, f"{after.name}.{now.name}", message)
    for field in before.stored[len(after.stored) :]:
        yield Problem("field deleted", f"{after.name}.{field.name}", f"field {field.id} is gone")
    for field in after.stored[len(before.stored) :]:
        place = f"{after.name}.{field.name}"
        if field.required:
            yield Problem("required field added", place, "old data has no value for it")
        if field.sort_order:
            yield Problem("sort key added", place, "a new field cannot be the sort key")


def _check_field(was: Field, now: Field, old: Tables, new: Tables) -> Iterator[tuple[str, str]]:
    if not _holds_the_same(was.type, now.type, old, new):
        yield "type modified", f"the type went from {was.type} to {now.type}"
    elif not (was.required or now.required) and default_value(was, old) != default_value(now, new):
        yield "default modified", f"the default went from {was.default!r} to {now.default!r}"
    if now.required and not was.required:
        yield "constraint modified", "an optional field became required"
    elif was.nullable and not now.nullable:
        yield "constraint modified", "the field is no longer nullable"
    if was.sort_order != now.sort_order:
        message = (
            f"the sort order went from {was.sort_order or 'none'} to {now.sort_order or 'none'}"
        )
        yield "constraint modified", message


def _holds_the_same(was: str, now: str, old: Tables, new: Tables) -> bool:
    old_lists, old_item = type_names.split_lists(was)
    new_lists, new_item = type_names.split_lists(now)
    if nested_table(old_item, old) or nested_table(new_item, new):
        if nested_table(old_item, old) and nested_table(new_item, new):
            return was == now
        return old_item == type_names.NULL and old_item not in old and new_lists >= old_lists
    if old_item == type_names.NULL:  # it has held no value, so it can become anything
        return new_lists >= old_lists
    same_item = type_names.primitive(old_item) == type_names.primitive(new_item)
    return same_item and old_lists == new_lists
