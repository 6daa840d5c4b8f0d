// What the chosen cells hold: the rows of one, or the change between two.

import { changeDetector, h, iconButton, plural } from "../shared/dom.js";
import { exportMenu } from "../shared/menu.js";
import { plotter } from "../shared/plotly.js";
import { traitStepper } from "../shared/stepper.js";

function rowsTable(columns) {
  const tag = (name, column) => (column.right_aligned ? `${name}.wb-right` : name);
  const head = columns.map((column) => h(tag("th", column), {}, h("b", {}, column.name)));
  const cell = (column, text) =>
    text === null ? h(tag("td.wb-null", column), {}, "null") : h(tag("td", column), {}, text);
  const line = (cells) => h("tr", {}, cells, h("td.wb-filler"));
  const body = columns[0].cells.map((_, at) => line(columns.map((it) => cell(it, it.cells[at]))));
  return h("table.wb-grid", {}, h("thead", {}, line(head)), h("tbody", {}, body));
}

export function detail(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  const onclick = () => view.element.toggleAttribute("data-comparing");
  const hint = "Or hold Shift and click the second cell";
  const compare = h(
    "button.wb-button.wb-compare",
    { onclick, title: hint },
    h("span", {}, "Explain a change…"),
    h("span", {}, "Now click the cell to compare with"),
  );
  const download = exportMenu(view, { title: "Download", stem: "detail", action: "_offer_detail" });
  const close = iconButton("close", "Close", () => view.set({ cells: [] }));
  const text = h(".wb-title", {}, title, " ", subtitle);
  const bar = h(".wb-bar", {}, text, compare, download, close);

  const scroller = h(".wb-scroller");
  const total = h("span.wb-muted.wb-spacer");
  const pages = traitStepper(view, "detail_page", "rows");
  const rows = h(".wb-rows", {}, scroller, h(".wb-bar.wb-footer", {}, total, pages.element));
  const canvas = h(".wb-canvas");
  const plot = plotter(view, canvas);
  const element = h(".wb-panel.wb-content.wb-chosen", {}, bar, rows, canvas);

  const changed = changeDetector();
  function draw({ detail }) {
    if (!changed(detail)) return;
    element.hidden = detail === null;
    if (!detail) return delete view.element.dataset.comparing;
    title.textContent = detail.title;
    subtitle.textContent = detail.subtitle;
    rows.hidden = compare.hidden = !detail.columns;
    canvas.hidden = !detail.figure;
    if (detail.figure) return plot(detail.figure);
    scroller.replaceChildren(rowsTable(detail.columns));
    total.textContent = plural(detail.pages.total, "row");
    pages.show(detail.pages);
  }
  return { element, draw };
}
