"""Discovering a process model from a log's traces."""

import numbers

from workbench.engine.errors import LimitError, ProcessError, suggest
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.traces import Traces

ALGORITHMS = ("alpha", "heuristic", "inductive")
# The miners keep matrices with a cell for each pair of activities.
MOST_ACTIVITIES = 5_000
HEURISTIC_NOISE = 0.05
HEURISTIC_DEPENDENCY = 0.5


def discover(
    traces: Traces,
    algorithm: str = "inductive",
    *,
    noise: float | None = None,
    dependency: float | None = None,
) -> ProcessModel:
    """Mine a model. `noise` and, for the heuristic miner, `dependency` run from 0 to 1.

    >>> discover(Traces.of(["abc", "acb"]))
    <ProcessModel (inductive): 3 activities, 6 places, 4 transitions; ->('a', +('b', 'c'))>
    """
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise ProcessError(
            f"There is no discovery algorithm `{algorithm}`.",
            hint=suggest(str(algorithm), ALGORITHMS, "algorithms"),
        )
    if dependency is not None and algorithm != "heuristic":
        raise ProcessError(
            f"The {algorithm} miner has no `dependency` threshold.",
            hint='Use `noise=` to leave out rare behaviour, or discover with "heuristic".',
        )
    noise = _share("noise", noise, HEURISTIC_NOISE if algorithm == "heuristic" else 0)
    dependency = _share("dependency", dependency, HEURISTIC_DEPENDENCY)
    if len(traces.activities) > MOST_ACTIVITIES:
        raise LimitError(
            f"The log has {len(traces.activities):,} activities, "
            f"and discovery takes at most {MOST_ACTIVITIES:,}.",
            hint="Check that `activity=` names the right column, or filter out rare activities.",
        )

    if algorithm == "alpha":
        from workbench.engine.process.discovery.alpha import mine_alpha

        return ProcessModel(mine_alpha(traces, noise), algorithm=algorithm)
    if algorithm == "heuristic":
        from workbench.engine.process.discovery.heuristic import mine_heuristic

        return ProcessModel(mine_heuristic(traces, noise, dependency), algorithm=algorithm)
    from workbench.engine.process.discovery.inductive import mine_inductive

    return ProcessModel.from_tree(mine_inductive(traces, noise), algorithm=algorithm)


def _share(name: str, value: object, default: float) -> float:
    if value is None:
        return default
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise ProcessError(
            f"`{name}` must be a number from 0 to 1, not {value!r}.",
            hint=f"For example, `{name}=0.2` is 20%.",
        )
    return float(value)
