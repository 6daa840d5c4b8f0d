// The live view of a stream or a rule. Its other half is workbench/extension/stream/widget.py.

import { h } from "../shared/dom.js";
import { chart } from "./chart.js";
import { figures, heading, problems } from "./figures.js";
import { matches, records, rules } from "./lists.js";

export function render(view) {
  const parts = [heading, figures, problems, rules, chart, matches, records].map((part) => part(view));
  const element = h(".wb-live", {}, parts.map((part) => part.element));
  return { element, draw: (screen) => parts.forEach((part) => part.draw(screen)) };
}
