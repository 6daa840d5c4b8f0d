"""The operator for a plan. Each kind's kernels load when a rule first needs them."""

import importlib

from workbench.engine.streams.epl.plan import Plan
from workbench.engine.streams.running.operator import Operator
from workbench.engine.streams.running.shelf import Shelf


def operator_for(plan: Plan, shelf: Shelf, *, evidence: bool) -> Operator:
    if not plan.keeps_state:
        return Operator(plan, shelf)
    if plan.outline.pattern is not None:
        kind = importlib.import_module(f"{__package__}.patterns").PatternOperator
    elif plan.outline.window is not None and plan.outline.window.kind == "sliding":
        kind = importlib.import_module(f"{__package__}.sliding").SlidingOperator
    else:
        kind = importlib.import_module(f"{__package__}.windows").WindowOperator
    return kind(plan, shelf, evidence=evidence)
