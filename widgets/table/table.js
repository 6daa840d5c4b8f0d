// The result table. Its other half is workbench/extension/table/widget.py.

import { h } from "../shared/dom.js";
import { chart } from "./chart.js";
import { grid } from "./grid.js";
import { pager } from "./pager.js";
import { toolbar } from "./toolbar.js";

export function render(view) {
  const parts = [toolbar, grid, chart, pager].map((part) => part(view));
  const element = h(".wb-table", {}, parts.map((part) => part.element));
  return { element, draw: (screen) => parts.forEach((part) => part.draw(screen)) };
}
