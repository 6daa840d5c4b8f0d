"""Object functions. An object's attributes are part of its type."""

from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import comparisons, literals, logic, tree
from workbench.engine.expressions.conversions import (
    a_kind,
    fields_of,
    filter_array,
    make_array,
    map_array,
    rebuild,
    unify,
)
from workbench.engine.expressions.functions.arrays import last, nth
from workbench.engine.expressions.functions.kinds import as_text
from workbench.engine.expressions.functions.registry import (
    FLAG,
    Fixed,
    WrongArgument,
    as_array,
    as_object,
    define,
)
from workbench.engine.expressions.functions.strings import as_texts
from workbench.engine.expressions.tree import Expr, apply
from workbench.engine.tables import types

NAMES = Fixed("a name or an array of names", (str, list))


def attribute(value: Expr, name: str) -> Expr:
    if value.type == types.NULL:
        return tree.NULL
    if not types.is_object(value.type):
        is_array = types.is_array(value.type)
        hint = f"For that of each element, write `[*].{name}`." if is_array else ""
        raise QueryError(f"There is no attribute `{name}` on {a_kind(value.type)}.", hint=hint)
    fields = fields_of(value)
    if name in fields:
        return fields[name]
    columns = value.columns if isinstance(value, tree.Object) else ()
    noun = "column" if columns else "attribute"
    hint = suggest(name, columns or fields, f"{noun}s")
    raise QueryError(f"There is no {noun} named `{name}`.", hint=hint)


def attribute_named_by(value: Expr, name: Expr) -> Expr:
    """The attribute that each row chooses, or null."""
    fields = fields_of(value)
    name = as_text(name)
    if not fields:
        return tree.NULL
    choices = make_array(unify(fields.values(), "An attribute that is chosen row by row"))
    names = make_array([tree.text(key) for key in fields])
    return apply("{0}[list_position({1}, {2})]", choices.type.value_type, choices, names, name)


def _names(fields: dict[str, Expr]) -> Expr:
    return tree.Array(types.array_of(types.STRING), tuple(map(tree.text, fields)))


@define("HAS", as_object, as_text)
def has(object: Expr, name: Expr) -> Expr:
    return logic.is_true(rebuild(object, lambda fields: comparisons.member(name, _names(fields))))


def _public(fields: dict[str, Expr], drop_system: bool) -> dict[str, Expr]:
    return {key: fields[key] for key in fields if not (drop_system and key.startswith("_"))}


@define("ATTRIBUTES", as_object, FLAG)
def attributes(object: Expr, drop_system: bool = False, sort: bool = False) -> Expr:
    def names(fields: dict[str, Expr]) -> Expr:
        fields = _public(fields, drop_system)
        return _names({key: fields[key] for key in sorted(fields)} if sort else fields)

    return rebuild(object, names)


@define("VALUES", as_object, FLAG)
def values(object: Expr, drop_system: bool = False) -> Expr:
    return rebuild(object, lambda fields: make_array([*_public(fields, drop_system).values()]))


def _select(object: Expr, names: tuple[str | list[str], ...], *, keep: bool) -> Expr:
    listed = [name for part in names for name in ([part] if isinstance(part, str) else part)]
    return rebuild(
        object,
        lambda fields: tree.make_object({k: v for k, v in fields.items() if (k in listed) == keep}),
    )


@define("KEEP", as_object, NAMES)
def keep(object: Expr, name: str | list[str], *others: str | list[str]) -> Expr:
    return _select(object, (name, *others), keep=True)


@define("UNSET", as_object, NAMES)
def unset(object: Expr, name: str | list[str], *others: str | list[str]) -> Expr:
    return _select(object, (name, *others), keep=False)


def as_objects(value: Expr) -> Expr:
    """An object, or an array of objects as one."""
    if not types.is_array(value.type):
        return as_object(value)
    if types.kind_of(value.type.value_type) not in ("object", "null"):
        raise WrongArgument("objects")
    return _merge_elements(value)


def _merge_elements(array: Expr) -> Expr:
    """The objects of an array all have the same attributes, so null stands for one left out."""
    element = array.type.value_type

    def merged(shared: Expr) -> Expr:
        def last_value(name: str) -> Expr:
            values = map_array(shared, lambda item: attribute(item, name))
            return last(filter_array(values, lambda value: logic.negate(logic.is_null(value))))

        return tree.make_object({name: last_value(name) for name in element.names})

    if element == types.NULL:
        return tree.make_object({})
    return tree.make_object(fields_of(tree.share(array, merged)))


def _alike(one: Expr, other: Expr) -> bool:
    kinds = {types.kind_of(one.type), types.kind_of(other.type)}
    return one.type == other.type or "null" in kinds or kinds in ({"number"}, {"timestamp"})


@define("MERGE", as_objects)
def merge(object: Expr, *others: Expr) -> Expr:
    merged: dict[str, Expr] = {}
    for part in (object, *others):
        if part.type == types.NULL:
            continue
        absent = logic.is_null(part)
        for name, value in fields_of(part).items():
            # A null object, as from a left join, leaves an earlier value that fits.
            if absent != tree.FALSE and name in merged and _alike(merged[name], value):
                value = logic.choose(absent, merged[name], value)
            merged[name] = value
    return tree.make_object(merged)


def as_names(value: Expr) -> Expr:
    return as_texts(as_array(value))


@define("ZIP", as_names, as_array)
def zip_object(names: Expr, values: Expr) -> Expr:
    """For written names. A binder works out any others, and calls one of the next two."""
    return zip_known(literals.to_python(names), values)


def zip_by_row(possible: list[str], names: Expr, values: Expr) -> Expr:
    sql, type = "{0}[list_position({1}, {2})]", values.type.value_type
    return tree.make_object({n: apply(sql, type, values, names, tree.text(n)) for n in possible})


def zip_known(names: list[str | None], values: Expr) -> Expr:
    known = literals.elements(values)
    if known is not None and len(known) != len(names):
        raise QueryError(f"ZIP has {len(names)} names for {len(known)} values.")
    items = known or [nth(values, tree.integer(at)) for at in range(len(names))]
    return tree.make_object(dict(zip(map(str, names), items, strict=True)))
