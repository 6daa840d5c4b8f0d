"""A forecast on a chart. Its other half is widgets/forecast/forecast.js."""

import functools
import html
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import traitlets

from workbench.engine.errors import ForecastError, count_of
from workbench.engine.forecasting.forecast import Forecast, check
from workbench.engine.forecasting.models import MODELS
from workbench.engine.forecasting.predictor import Method, Predictor, train
from workbench.extension.forecast import pictures, tables
from workbench.extension.forecast.study import (
    MOST_DECOMPOSED,
    Series,
    backtest_horizon,
    run_backtest,
)
from workbench.extension.namespace import variable_of
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table
from workbench.extension.views.view import View, action

PAGE_SERIES, STATIC_ROWS = 15, 12


class ForecastChart(View):
    """One series at a time. Another model is fitted to that series alone, so it shows at once.

    `series` is a name or the keys of one. `span` is the stretch of the x axis on screen.
    """

    module = "forecast/forecast.js"
    series = traitlets.Any(None).tag(state=True)
    horizon = traitlets.Int().tag(sync=True)
    level = traitlets.Float().tag(sync=True)
    model = traitlets.Unicode().tag(sync=True)
    tab = traitlets.Enum(["forecast", "backtest", "components"], "forecast").tag(sync=True)
    anomalies = traitlets.Bool(True).tag(sync=True)
    span: Any = traitlets.List(None, allow_none=True, minlen=2, maxlen=2).tag(sync=True)
    search = traitlets.Unicode().tag(sync=True)
    order = traitlets.Enum(["name", "error"], "name").tag(sync=True)
    page = traitlets.Int(0, min=0).tag(sync=True)

    def __init__(self, found: Forecast, **state: Any) -> None:
        self._found = found
        self._study = functools.lru_cache(4)(self._fit_series)
        self._predictor = functools.lru_cache(1)(self._fit_all)
        self._clicked = int(np.argmin(found.failed))
        first = {"horizon": found.horizon, "level": found.level, "model": found.model}
        super().__init__(**{**first, "series": found.labels[self._clicked], "span": None, **state})

    @property
    def forecast(self) -> Forecast:
        """All the series, with the horizon, level and model on screen."""
        return Forecast(self._predictor(self.model), self.horizon, self.level, self._found.call)

    def to_pandas(self) -> pd.DataFrame:
        return self.forecast.to_pandas()

    @property
    def python(self) -> str:
        """An expression that gives `forecast`."""
        call, method = self._found.call, self._method(self.model)
        if call is not None:
            return call.python(variable_of(call.subject()), self.horizon, method, self.level)
        model = "" if self.model == self._found.model else f", model={self.model!r}"
        name = variable_of(self._found) or "forecast"
        return f"{name}.predict({self.horizon}, level={self.level:g}{model})"

    @property
    def figure(self) -> Any:
        """The chart, as a plotly figure of your own."""
        import plotly.graph_objects  # slow, and the widget does without it

        return plotly.graph_objects.Figure(self._screen["figure"])

    def draw(self) -> dict[str, Any]:
        found = self._found
        check(self._method(self.model), self.horizon, self.level)
        # Two series may have one name, so a click is known by its row.
        is_clicked = self.series == found.labels[self._clicked]
        row = self._clicked if is_clicked else found.find(self.series)
        own = self._study(row, self.model)
        picture, columns, caption = self._draw_tab(own)
        notes = [*found.predictor.history.notes, own.note(self.horizon)]
        screen = {
            "title": one_line(found.title),
            "series": one_line(found.labels[row])
            if found.predictor.history.keys.num_columns
            else "",
            "list": self._draw_list(row) if len(found.labels) > 1 else None,
            "models": list(MODELS),
            "figure": picture.figure(),
            "whole": picture.is_whole,
            "columns": [vars(column) for column in columns],
            "caption": caption,
            "note": " ".join(filter(None, notes)),
        }
        self._shown = picture, columns
        return screen

    def _draw_tab(self, own: Series) -> tuple[pictures.Picture, list[StaticColumn], str]:
        horizon, level, span = self.horizon, self.level, self.span
        if self.tab == "components":
            whole = (
                "series"
                if len(own.values) <= MOST_DECOMPOSED
                else f"last {MOST_DECOMPOSED:,} points"
            )
            caption = f"The trend, the seasons and the remainder add up to the {whole}."
            return pictures.of_components(own, horizon, span), [], caption
        if self.tab == "forecast":
            picture = pictures.of_forecast(own, horizon, level, span, anomalies=self.anomalies)
            caption = own.predictor.fits.descriptions[own.row] if len(own.values) else ""
            if horizon > tables.MOST_ROWS:
                caption += f". The table has the first {tables.MOST_ROWS} periods."
            return picture, tables.of_forecast(own, horizon, level), caption
        horizon = backtest_horizon(self._found.predictor, horizon)
        try:
            picture = pictures.of_backtest(own, horizon, level, span)
        except ForecastError:
            picture = pictures.of_forecast(own, horizon, level, span, anomalies=False)
            return picture._replace(layers=picture.layers[:1]), [], "Too short for a backtest."
        caption = f"Forecasts {count_of(horizon, 'period')} ahead, each from the data before it."
        return picture, tables.of_backtest(own, horizon, level), caption

    def _draw_list(self, chosen: int) -> dict[str, Any]:
        labels, is_ranked = self._found.labels, self.order == "error"
        rows = np.arange(len(labels))
        if is_ranked:
            rows = np.argsort(-self._errors, kind="stable")
        if wanted := self.search.strip().casefold():
            rows = rows[np.array([wanted in label.casefold() for label in labels])[rows]]
        self.page = min(self.page, max(0, len(rows) - 1) // PAGE_SERIES)
        first = self.page * PAGE_SERIES

        def describe(row: int) -> dict[str, Any]:
            error = tables.error_text(self._errors[row], "%") if is_ranked else ""
            mark = "no forecast" if self._found.failed[row] else error
            return {
                "row": row,
                "label": one_line(labels[row]),
                "mark": mark,
                "chosen": row == chosen,
            }

        return {
            "entries": [describe(row) for row in rows[first : first + PAGE_SERIES].tolist()],
            "pages": {"first": first, "size": PAGE_SERIES, "total": len(rows)},
        }

    @functools.cached_property
    def _errors(self) -> np.ndarray:
        """Of the forecast as it was made, so that the list holds still under the controls."""
        found = self._found
        horizon = backtest_horizon(found.predictor, found.horizon)
        return run_backtest(found.predictor, horizon, found.level).errors["smape"]

    def _method(self, model: str) -> Method:
        return self._found.predictor.method.with_model(model)

    def _fit_all(self, model: str) -> Predictor:
        return self._found.predictor.with_model(model)

    def _fit_series(self, row: int, model: str) -> Series:
        whole = self._found.predictor
        if whole.method.sums is not None or len(whole.history) == 1:
            return Series(self._predictor(model), row)  # parts and totals move together
        own = whole.history.take(np.array([row]))
        return Series(train(own, self._method(model), whole.seasons), 0)

    def static_html(self) -> str:
        heading = self._heading()
        text = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(heading)}</p>'
        return text + self._shown[0].image(heading) + html_table(*self._static_table())

    def static_text(self) -> str:
        return f"{self._heading()}\n\n{text_table(*self._static_table())}"

    def _heading(self) -> str:
        name, count = self._screen["series"], len(self._found.labels)
        return self._screen["title"] + (f": {name} (1 of {count:,} series)" if name else "")

    def _static_table(self) -> tuple[list[StaticColumn], str]:
        screen, footer = self._screen, []
        columns = [replace(column, cells=column.cells[:STATIC_ROWS]) for column in self._shown[1]]
        if self.tab == "forecast":
            stretch = describe_stretch("row", 0, STATIC_ROWS, self.horizon)
            footer = [stretch, f"{self.level:g}% interval"]
        return columns, " · ".join(filter(None, [*footer, screen["caption"], screen["note"]]))

    @action
    def _choose(self, row: int) -> None:
        self._clicked = row
        self.update(series=self._found.labels[row], span=None)

    @action
    def _show_all(self) -> None:
        own = self._shown[0].series
        ahead = self.horizon if self.tab == "forecast" else 0
        self.update(span=own.places(np.array([0, len(own.values) + ahead - 1])))

    @action
    def _read_code(self, language: str) -> str:
        return self.python

    @action
    def _offer_export(self, format: str) -> int:
        return self.offer_export(self.forecast, format)
