// The chart that takes the place of the rows, and its settings.

import { h, select } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

const LABELS = { kind: "Kind", x: "X", y: "Y", aggregate: "As", color: "Colour" };

export function chart(view) {
  function choose(setting, value) {
    // Another kind may not suit the columns chosen so far, and a count has no use for `y`.
    const wishes = setting === "kind" ? {} : { ...view.get("chart") };
    if (setting === "y" && wishes.aggregate === "count") delete wishes.aggregate;
    view.set({ chart: { ...wishes, [setting]: value } });
  }
  const settings = Object.entries(LABELS).map(([setting, label]) => ({
    setting,
    ...select(label, (value) => choose(setting, value), (value) => value ?? "none"),
  }));
  const canvas = h(".wb-canvas");
  const note = h(".wb-note.wb-muted");
  const bar = h(".wb-bar", {}, settings.map(({ element }) => element));
  const element = h(".wb-chart.wb-content", {}, bar, canvas, note);
  const plot = plotter(view, canvas);

  function draw({ chart }) {
    element.hidden = chart === null;
    if (!chart) return;
    for (const { setting, show } of settings) show(chart.options[setting], chart[setting]);
    note.textContent = chart.note;
    plot(chart.figure);
  }
  return { element, draw };
}
