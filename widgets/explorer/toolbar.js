// What applies to the whole pivot, and the ways to take it out of the explorer.

import { openCode } from "../shared/code.js";
import { h, icon, iconButton, select } from "../shared/dom.js";
import { exportMenu } from "../shared/menu.js";

const SHOWS = {
  value: "Values",
  share: "Share of parent",
  change: "Change",
  percent_change: "Change in %",
};
const TOPS = [3, 5, 10, 20, 50];
const LANGUAGES = { python: "Python", aql: "AQL" };

export function toolbar(view) {
  const command = (name, label, action, args) =>
    iconButton(name, label, () => view.call(action, args));
  const labelled = (name, label, title, onclick) =>
    h("button.wb-button", { title, onclick }, icon(name), label);

  const undo = command("undo", "Undo", "undo");
  const redo = command("redo", "Redo", "redo");
  const layout = [
    command("swap", "Swap rows and columns", "_swap"),
    command("expand", "Expand a level", "_expand_level"),
    command("collapse", "Collapse all", "update", { expand_rows: [], expand_columns: [] }),
  ];
  const show = select("Show", (show) => view.set({ show }), (value) => SHOWS[value]);
  const top = select("Top", (top) => view.set({ top, page: 0 }), (value) => String(value ?? "All"));
  const heat = labelled("heat", "Heat", "Colour the cells by their values", () =>
    view.set({ heat: !view.get("heat") }),
  );
  const chart = labelled("chart", "Chart", "Draw the table as a chart", () =>
    view.set({ chart: view.get("chart") ? null : "auto" }),
  );
  const code = labelled("code", "Code", "The code for this table", () =>
    openCode(view, code, LANGUAGES),
  );
  const element = h(
    ".wb-bar.wb-toolbar",
    {},
    h(".wb-group", {}, undo, redo),
    h(".wb-group", {}, layout),
    show.element,
    top.element,
    h(".wb-spacer"),
    h(".wb-group", {}, heat, chart, code),
    exportMenu(view, { title: "Download the table, with all its pages", stem: "pivot" }),
  );

  function draw({ history, ranks }) {
    undo.ariaDisabled = !history.undo;
    redo.ariaDisabled = !history.redo;
    show.show(Object.keys(SHOWS), view.get("show"));
    const tops = [...new Set([...TOPS, view.get("top") ?? TOPS[0]])].sort((a, b) => a - b);
    top.show(ranks ? [null, ...tops] : [], view.get("top"));
    heat.ariaPressed = view.get("heat");
    chart.ariaPressed = view.get("chart") !== null;
  }
  return { element, draw };
}
