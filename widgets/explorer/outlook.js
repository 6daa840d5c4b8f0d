// The forecast of one row, under the pivot.

import { horizonInput } from "../forecast/horizon.js";
import { changeDetector, h, iconButton } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

export function outlook(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  const horizon = horizonInput(view);
  const close = iconButton("close", "Close the forecast", () => view.set({ forecast_row: null }));
  const bar = h(".wb-bar", {}, h(".wb-title", {}, title, " ", subtitle), horizon.element, close);
  const canvas = h(".wb-canvas");
  const note = h(".wb-note.wb-muted");
  const plot = plotter(view, canvas);
  const element = h(".wb-panel.wb-content.wb-outlook", {}, bar, canvas, note);

  const changed = changeDetector();
  function draw({ forecast }) {
    element.hidden = forecast === null;
    horizon.show();
    if (!changed(forecast) || !forecast) return;
    title.textContent = forecast.title;
    subtitle.textContent = forecast.subtitle;
    note.textContent = forecast.note;
    plot(forecast.figure);
  }
  return { element, draw };
}
