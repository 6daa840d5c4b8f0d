"""The five rights of medication: the right patient, drug, dose, route and time."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.llm.fields import Prose
from workbench.engine.llm.pseudonyms import Pseudonyms, pseudonyms_in
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks import medication
from workbench.engine.llm.tasks.common import ACTION, SEVERITY, in_batches, names_where
from workbench.engine.llm.tasks.doses import GIVEN, ORDERS, Column, pair_with_orders, read_doses
from workbench.engine.process.clock import Clock, Duration
from workbench.engine.tables import coding, types

TASK = Task(
    "five_rights",
    "You help a pharmacist to review medication records under the five rights: the right patient, "
    "drug, dose, route and time. A dose was `given` that is not as `ordered`, and `broken` lists "
    'how. There, "order" means that it had no order. `minutes_late` is negative if it was early, '
    "and `repeated` means that this dose had already been given. Null is not known.",
    [
        Prose("explanation", "Two or three sentences on what differs, and the possible harm."),
        SEVERITY,
        ACTION,
    ],
)
_DETAILS = ("drug", "dose", "route")
_COMPARISONS: dict[str, Callable[[str, str], bool | None]] = {
    "patient": medication.same_patient,
    "drug": medication.same_drug,
    "dose": medication.same_dose,
    "route": medication.same_route,
}


def inquire(
    given_source: Any,
    orders_source: Any,
    columns: Mapping[str, Column],
    unit: Column | None,
    within: Duration,
) -> Inquiry:
    allowed = Clock().parse_duration(within, "within")
    given = read_doses(given_source, GIVEN, columns, unit)
    orders = read_doses(orders_source, ORDERS, columns, unit)
    rows = pair_with_orders(given, orders)
    ordered = orders.take(rows)

    rights = {
        role: _compare(given[role], ordered[role], same) for role, same in _COMPARISONS.items()
    }
    ticks = given["time"].cast(types.INTEGER)
    late_by = pc.subtract(ticks, ordered["time"].cast(types.INTEGER))
    repeated = _is_repeated(rows, late_by, rights["patient"], rights["drug"])
    rights["time"] = pc.and_(pc.less_equal(pc.abs(late_by), allowed), pa.array(~repeated))
    checks = {"order": rows.is_valid(), **rights}
    failed = [np.asarray(pc.invert(check).fill_null(False)) for check in checks.values()]
    broken = names_where(list(checks), failed)
    facts = pa.table(
        {
            "order": given["order_id"],
            "patient": given["patient_id"],
            **{role: given[role] for role in (*_DETAILS, "time")},
            "compliant": functools.reduce(pc.and_kleene, checks.values()),
            "broken": broken,
            **{f"right_{role}": right for role, right in rights.items()},
            "ordered_patient": ordered["patient_id"],
            **{f"ordered_{role}": ordered[role] for role in _DETAILS},
            "late_by": late_by.cast(types.DURATION),
            "repeated": repeated,
        }
    )
    faults = np.sum(failed, axis=0)
    breaches = np.argsort(-faults, kind="stable")[: np.count_nonzero(faults)]
    subjects = np.full(len(facts), -1)
    subjects[breaches] = np.arange(len(breaches))
    asked = facts.drop_columns("time").take(breaches)
    row_of = in_batches(lambda part: asked[part].to_pylist())
    return Inquiry(TASK, facts, subjects, lambda subject: _ask(row_of(subject)))


def _compare(
    given: pa.ChunkedArray, ordered: pa.ChunkedArray, same: Callable[[str, str], bool | None]
) -> pa.Array:
    """Python sees only the pairs that are spelt differently, and each of them once."""
    equal = pc.equal(given, ordered).combine_chunks()
    differs = pc.invert(equal).fill_null(False)
    (left, lefts), (right, rights) = (
        coding.encode(column.filter(differs), "") for column in (given, ordered)
    )
    pairs, pair_of_row = np.unique(left.astype(np.int64) * len(rights) + right, return_inverse=True)
    left, right = np.divmod(pairs, max(len(rights), 1))
    spellings = zip(lefts.take(left).to_pylist(), rights.take(right).to_pylist(), strict=True)
    verdicts = [same(*pair) for pair in spellings]
    return pc.replace_with_mask(equal, differs, pa.array(verdicts, types.BOOL).take(pair_of_row))


def _is_repeated(rows: pa.Array, late_by: pa.ChunkedArray, *rights: pa.Array) -> np.ndarray:
    """Whether the same patient had already had this drug for the same row of the order."""
    counts = functools.reduce(pc.and_, rights, late_by.is_valid()).fill_null(False)
    doses = np.flatnonzero(counts.to_numpy())
    doses = doses[np.argsort(late_by.take(doses).to_numpy(), kind="stable")]
    _, firsts = np.unique(rows.take(doses).to_numpy(), return_index=True)
    repeated = np.zeros(len(rows), bool)
    repeated[np.delete(doses, firsts)] = True
    return repeated


def _ask(row: Mapping[str, Any]) -> Question | str:
    """Neither the patient nor the date is needed, and the delay only where it is at fault."""
    given = {role: row[role] for role in _DETAILS}
    ordered = {role: row[f"ordered_{role}"] for role in _DETAILS}
    hidden = Pseudonyms(pseudonyms_in(filter(None, [*given.values(), *ordered.values()])))
    data = {"broken": row["broken"], "given": given, "ordered": ordered}
    if "order" in row["broken"]:
        data["ordered"] = None
    if "patient" in row["broken"]:
        given["patient"] = hidden.of("PATIENT", str(row["patient"]))
        ordered["patient"] = hidden.of("PATIENT", str(row["ordered_patient"]))
    if "time" in row["broken"]:
        data["minutes_late"] = round(row["late_by"].total_seconds() / 60)
        data["repeated"] = row["repeated"]
    return question(data, hidden=hidden)
