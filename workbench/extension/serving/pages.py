"""A registry and its models, shown as small tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from workbench.engine.errors import count_of
from workbench.engine.serving.backend import Backend
from workbench.engine.serving.registry import Registry
from workbench.engine.serving.served import ServedModel
from workbench.engine.serving.tensor_backend import TensorBackend
from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table

MOST_ROWS, MOST_NAMES = 50, 12
_COUNTS = ("features", "requests", "errors")


def registry_page(registry: Registry) -> dict[str, str]:
    """Without times, so that a saved notebook changes only when the registry does."""
    health = {(row["name"], str(row["version"])): row for row in registry.health().to_list()}
    listed = registry.models().to_list()
    rows = [health.get((row["name"], str(row["version"])), {}) | row for row in listed[:MOST_ROWS]]
    columns = [
        StaticColumn(name, [f"{row.get(name, 0):,}" for row in rows], right_aligned=True)
        if name in _COUNTS
        else StaticColumn(name, [str(row[name]) for row in rows])
        for name in ("name", "version", "algorithm", "task", *_COUNTS, "description")
    ]
    return _bundle(columns, describe_stretch("version", 0, MOST_ROWS, len(listed)))


def served_page(served: ServedModel) -> dict[str, str]:
    """It needs only the index, so it loads no model and asks no server."""
    entry = served.entry
    facts = {"algorithm": entry.algorithm, "task": entry.task, "features": _listed(entry.features)}
    facts |= {"description": entry.description} if entry.description else {}
    return _facts(entry.name, facts, f"Version {entry.version}")


def backend_page(backend: Backend) -> dict[str, str]:
    facts = {"task": backend.task, "features": _listed(backend.features)}
    if backend.classes is not None:
        facts["classes"] = _listed(backend.classes)
    if isinstance(backend, TensorBackend):
        for kind, tensors in {"inputs": backend.inputs, "outputs": backend.outputs}.items():
            facts[kind] = _listed(f"{tensor.name}: {tensor}" for tensor in tensors)
    return _facts(backend.algorithm, facts, count_of(len(backend.features), "feature"))


def _listed(values: Iterable[Any]) -> str:
    texts = list(map(str, values))
    more = f" and {len(texts) - MOST_NAMES:,} more" if len(texts) > MOST_NAMES else ""
    return ", ".join(texts[:MOST_NAMES]) + more


def _facts(title: str, facts: dict[str, str], footer: str) -> dict[str, str]:
    columns = [StaticColumn("model", list(facts)), StaticColumn(title, list(facts.values()))]
    return _bundle(columns, footer)


def _bundle(columns: Sequence[StaticColumn], footer: str) -> dict[str, str]:
    return {"text/html": html_table(columns, footer), "text/plain": text_table(columns, footer)}
