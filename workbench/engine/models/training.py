"""`wb.automl`."""

from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.linear_model import Ridge

from workbench.engine.models import choosing, explaining, inputs, targets, terms
from workbench.engine.models.ensemble import Ensemble, Member
from workbench.engine.models.model import Model
from workbench.engine.models.parts import Parts, Report
from workbench.engine.models.scorers import Weights
from workbench.engine.tables.sources import as_source


def automl(
    source: Any,
    target: str,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
) -> Model:
    """A linear model of `target`."""
    table = as_source(source).to_arrow()
    inputs.require([target], table.column_names)
    rows, truth, labels = targets.read_target(table[target], target, None)
    found, values, ignored = choosing.choose_inputs(table.drop_columns(target).take(rows))
    steps = np.array([[terms.SCALED, at, 0, 0] for at in range(len(found))])
    numbers = np.array([[np.nanmean(it), np.nanstd(it) or 1, 0, 0, 0] for it in values.T])
    encoder = terms.Encoder(steps, numbers, np.zeros(0))
    wanted = truth if labels is None else np.eye(len(labels))[truth] * 5
    fitted = Ridge().fit(encoder.expand(values).astype(float), wanted)
    weights = Weights(np.ascontiguousarray(np.atleast_2d(fitted.coef_)))
    member = Member(encoder, weights, np.atleast_1d(fitted.intercept_), 1.0, labels is not None)
    empty = pa.table({"column": pa.array([], pa.string())})
    report = Report("rmse", {}, "", len(rows), ignored, empty, empty, lambda: empty)
    background = explaining.background_of(values, seed)
    favour = np.ones(len(member.base))
    return Model(
        Parts(
            target, "linear", found, labels, favour, Ensemble([member], [1.0]), background, report
        )
    )
