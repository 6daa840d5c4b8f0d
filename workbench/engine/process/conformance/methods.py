"""The two methods: how each explains words, and how it scores them."""

import numpy as np

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.conformance.alignments import Aligner
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.moves import count_steps
from workbench.engine.process.conformance.result import Method, Scores
from workbench.engine.process.conformance.runs import FORCED, LOG, MODEL, SILENT, SYNCHRONOUS, Runs
from workbench.engine.process.models.net import PetriNet


def _share_without(faults: np.ndarray, total: np.ndarray) -> np.ndarray:
    return 1 - faults / np.maximum(total, 1)


class Aligning:
    def __init__(self, net: PetriNet, *, budget: int) -> None:
        self._net = net
        self.engine = Aligner(net, budget=budget)

    def score(self, cases: Cases, runs: Runs) -> Scores:
        by_run, by_transition = count_steps(runs, cases.weights, len(self._net.transitions))
        costs = by_run[LOG] + by_run[MODEL]
        worst = cases.variants.lengths + self.engine.shortest_run
        return Scores(
            float(_share_without(costs @ cases.weights, worst @ cases.weights)),
            {"fitness": _share_without(costs, worst), "fits": costs == 0, "deviations": costs},
            by_run,
            transitions={
                "synchronous": by_transition[SYNCHRONOUS],
                "model": by_transition[MODEL] + by_transition[SILENT],
            },
            places={},
        )


def _token_fitness(tokens: np.ndarray) -> np.ndarray:
    produced, consumed, missing, remaining = tokens
    return (_share_without(missing, consumed) + _share_without(remaining, produced)) / 2


class Replaying:
    def __init__(self, net: PetriNet, *, budget: int) -> None:
        from workbench.engine.process.conformance.token_replay import Replayer

        self._net = net
        self.engine = Replayer(net, budget=budget)

    def score(self, cases: Cases, runs: Runs) -> Scores:
        by_run, by_transition = count_steps(runs, cases.weights, len(self._net.transitions))
        tokens, (_, _, missing, remaining) = self.engine.count_tokens(runs, cases.weights)
        counts = dict(zip(("produced", "consumed", "missing", "remaining"), tokens, strict=True))
        fits = counts["missing"] + counts["remaining"] == 0
        return Scores(
            float(_token_fitness(tokens @ cases.weights)),
            {"fitness": _token_fitness(tokens), "fits": fits, **counts},
            by_run,
            transitions={"fired": by_transition.sum(axis=0), "forced": by_transition[FORCED]},
            places={"missing": missing, "remaining": remaining},
        )


def prepare(method: Method, net: PetriNet, *, budget: int) -> Aligning | Replaying:
    if not isinstance(budget, (int, np.integer)) or budget < 1:
        raise ProcessError(f"`budget` must be a positive whole number of states, not {budget!r}.")
    if method not in ("align", "replay"):
        hint = suggest(str(method), ("align", "replay"), "methods")
        raise ProcessError(f"There is no method of conformance named `{method}`.", hint=hint)
    return (Aligning if method == "align" else Replaying)(net, budget=int(budget))
