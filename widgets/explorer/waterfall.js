// An explanation on its own. Its other half is workbench/extension/explorer/waterfall.py.

import { h } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

export function render(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  const canvas = h(".wb-canvas");
  const plot = plotter(view, canvas);
  function draw(screen) {
    title.textContent = screen.title;
    subtitle.textContent = screen.subtitle;
    plot(screen.figure);
  }
  return { element: h(".wb-waterfall", {}, h(".wb-bar", {}, title, subtitle), canvas), draw };
}
