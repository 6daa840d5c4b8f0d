// The chart under the pivot. A click on a bar or a point chooses its cell.

import { changeDetector, h, select } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";
import { choose } from "./pivot.js";

const KINDS = ["bar", "stacked", "line"];

export function chart(view) {
  const kind = select("Chart", (chart) => view.set({ chart }));
  const note = h("span.wb-muted");
  const canvas = h(".wb-canvas");
  const bar = h(".wb-bar", {}, kind.element, note);
  const element = h(".wb-panel.wb-content", {}, bar, canvas);
  const plot = plotter(view, canvas, ({ customdata: [row, column] }, event) =>
    choose(view, { row, column, measure: view.screen.chart.measure }, event),
  );

  const changed = changeDetector();
  function draw({ chart }) {
    element.hidden = chart === null;
    if (!changed(chart) || !chart) return;
    kind.show(KINDS, chart.kind);
    note.textContent = chart.note;
    plot(chart.figure);
  }
  return { element, draw };
}
