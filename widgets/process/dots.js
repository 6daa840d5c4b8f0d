// The dotted chart.

import { changeDetector, h } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

export function dots(view) {
  const canvas = h(".wb-canvas");
  const note = h(".wb-note.wb-muted");
  const element = h(".wb-content", {}, canvas, note);
  const plot = plotter(view, canvas);
  const changed = changeDetector();
  function draw({ view: name, content }) {
    element.hidden = name !== "dots";
    if (element.hidden || !changed(content)) return;
    note.textContent = content.note;
    plot(content.figure);
  }
  return { element, draw };
}
