// The cube explorer. Its other half is workbench/extension/explorer/widget.py.

import { h, undoKeys } from "../shared/dom.js";
import { chart } from "./chart.js";
import { detail } from "./detail.js";
import { fieldList, shelves } from "./fields.js";
import { outlook } from "./outlook.js";
import { pivot } from "./pivot.js";
import { toolbar } from "./toolbar.js";

export function render(view) {
  const onkeydown = undoKeys(view);
  const parts = [toolbar, fieldList, shelves, pivot, outlook, chart, detail].map((it) => it(view));
  const [bar, fields, ...main] = parts.map((part) => part.element);
  const problem = h(".wb-outdated", { role: "alert", hidden: "" });
  const element = h(".wb-explorer", { onkeydown }, bar, fields, h(".wb-main", {}, problem, main));

  function draw(screen) {
    problem.textContent = screen.problem ?? "";
    problem.hidden = !screen.problem;
    parts.forEach((part) => part.draw(screen));
  }
  return { element, draw };
}
