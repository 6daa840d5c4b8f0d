"""Where each step of a plan would run. How partial results merge is settled once they exist."""

from workbench.engine.aql import estimates, plan
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.remote import limits, rebinding, routes
from workbench.engine.remote.routes import Obstacle
from workbench.engine.remote.sources import PartitionedScan, PartitionedSource
from workbench.engine.tables.profile import Step


def explain(output: Output, text: str) -> list[Step]:
    explainer = _Explainer(can_spread=rebinding.can_be_replayed(text))
    if explainer.add(output.plan) is not None:
        explainer.steps.append(Step("gather the result", "client"))
    return explainer.steps


class _Explainer:
    def __init__(self, *, can_spread: bool) -> None:
        self._can_spread = can_spread
        self.steps: list[Step] = []

    def add(self, step: Plan) -> PartitionedSource | None:
        """Describe a step after its inputs. Gives the source on whose partitions its rows are."""
        match step:
            case plan.Start():
                return None
            case plan.Scan() if isinstance(step.scan, PartitionedScan):
                return self._scan(step, step.scan)
            case plan.Join():
                return self._say(step, self._join(step))
            case plan.Lookup():
                source = self.add(step.input)
                self._beside(step.subquery, source)
                return self._say(step, source)
            case plan.Step() if (source := self.add(step.input)) is not None:
                return self._spread(step, source)
        return self._say(step, None)

    def _scan(self, step: plan.Scan, scan: PartitionedScan) -> PartitionedSource | None:
        self._say(step, scan.source, f", in {scan.source.describe(scan.schema, scan.request)}")
        if self._can_spread:
            return scan.source
        self.steps.append(Step(routes.TRAVERSAL_NOTE, "client"))
        return None

    def _join(self, step: plan.Join) -> PartitionedSource | None:
        left = self.add(step.left)
        if step.right.outer_variables() and not (left is None and routes.can_lead(step.right)):
            self._beside(step.right, left)
            return left
        right = self.add(step.right)
        if left is None or right is None:
            source = right if left is None else left
        else:
            source = max(left, right, key=lambda each: each.size())
            self._gather(routes.TWO_TABLES, "the smaller side")
        if source is not None:
            self.steps.append(Step("send the small side to the partitions", "client"))
        return source

    def _beside(self, subquery: Plan, source: PartitionedSource | None) -> None:
        for part, _ in routes.independent_parts(subquery, set()):
            if self.add(part) is not None:
                self._gather(routes.EACH_ROW)
            if source is not None:
                self.steps.append(Step("send those rows to the partitions", "client"))

    def _spread(self, step: plan.Step, source: PartitionedSource) -> PartitionedSource | None:
        route = routes.route_of(step, can_shuffle=source.can_shuffle)
        if isinstance(route, Obstacle):
            self._gather(route)
            return self._say(step, None)
        if route == "together":
            self.steps.append(Step("shuffle the rows by their keys", source.place))
        self._say(step, source, ", in each partition" if route == "merge" else "")
        if route != "merge":
            return source
        if not source.can_shuffle:
            self.steps.append(Step("merge", "client"))
        elif isinstance(step, plan.Limit):
            self.steps.append(Step("merge in a tree", source.place))
        else:
            how = "merge in a tree, or shuffle if there are very many groups or values"
            self.steps.append(Step(how, source.place))
        return None

    def _gather(self, obstacle: Obstacle, what: str = "the rows") -> None:
        most = limits.in_words(limits.gather_bytes())
        self.steps.append(Step(f"gather {what}, up to {most}, as {obstacle.reason}", "client"))

    def _say(
        self, step: Plan, source: PartitionedSource | None, more: str = ""
    ) -> PartitionedSource | None:
        place = "client" if source is None else source.place
        self.steps.append(Step(estimates.describe(step) + more, place))
        return source
