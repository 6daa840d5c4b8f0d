// One page of the pivot: its cells, what a click or a key does to them, and the footer.

import { h, obey, plural, select } from "../shared/dom.js";
import { traitStepper } from "../shared/stepper.js";
import { neighbour } from "./cursor.js";
import { headerRows, rowHeading } from "./headings.js";

const PAGE_SIZES = [25, 50, 100];

/** Choose a cell, `{row, column, measure}`. With Shift or Ctrl, compare it with the chosen one. */
export function choose(view, cell, event) {
  const asked = event.shiftKey || event.ctrlKey || event.metaKey;
  const compare = asked || "comparing" in view.element.dataset;
  delete view.element.dataset.comparing;
  view.call("_choose", { ...cell, compare });
}

function bodyRows({ rows, columns, measures, texts, heat, chosen }, forecasts) {
  const nested = rows.some(({ expandable }) => expandable);
  const strong = ({ expanded, total }) => (total ? ".wb-grand" : expanded ? ".wb-subtotal" : "");
  const marks = new Set(chosen.map(String));
  return rows.map((row, down) => {
    const cells = texts[down].map((text, across) => {
      const column = columns[Math.floor(across / measures.length)];
      const weight = columns.length > 1 ? strong(column) : "";
      const cell = h(`td.wb-right${weight}`, { tabindex: -1 }, text);
      const warmth = heat?.[down][across];
      if (warmth) cell.style.setProperty(warmth > 0 ? "--wb-hot" : "--wb-cold", Math.abs(warmth));
      if (marks.has(`${down},${across}`)) cell.ariaSelected = true;
      return cell;
    });
    const heading = rowHeading(row, nested, forecasts);
    return h(`tr${strong(row)}`, {}, heading, cells, h("td.wb-filler"));
  });
}

export function pivot(view) {
  const events = { onclick, onkeydown, onfocusin, onmousedown };
  const table = h("table.wb-grid.wb-pivot", { role: "grid", "aria-label": "Pivot", ...events });
  const summary = h("span.wb-total.wb-muted");
  const rows = traitStepper(view, "page", "page", { ends: true });
  const columns = traitStepper(view, "column_page", "columns", { prefix: "Columns " });
  const sizes = select("Rows", (page_size) => view.set({ page_size, page: 0 }));
  const controls = [columns, sizes, rows].map((control) => control.element);
  const footer = h(".wb-bar.wb-footer", {}, summary, h(".wb-spacer"), controls);
  const element = h(".wb-content", {}, h(".wb-scroller", {}, table), footer);

  function toggle({ dataset }) {
    view.call("_toggle", { axis: dataset.expands, heading: Number(dataset.id) });
  }

  function forecast(cell) {
    view.call("_forecast_row", { heading: drawn.rows[cell.parentElement.sectionRowIndex].id });
  }

  function activate(cell, event) {
    const { expands, sorts, id } = cell.dataset;
    if (event.target.closest(".wb-forecast-this")) forecast(cell);
    else if (expands && (sorts === undefined || event.target.closest(".wb-opener"))) toggle(cell);
    else if (sorts !== undefined) view.call("_sort", { column: Number(id), measure: sorts });
    else if (cell.matches("td")) {
      const { rows, columns, measures } = drawn;
      const across = cell.cellIndex - 1;
      const row = rows[cell.parentElement.sectionRowIndex].id;
      const column = columns[Math.floor(across / measures.length)].id;
      choose(view, { row, column, measure: measures[across % measures.length] }, event);
    }
  }

  function onclick(event) {
    const cell = event.target.closest("[tabindex]");
    if (table.contains(cell)) activate(cell, event);
  }

  function onmousedown(event) {
    if (!event.shiftKey) return;
    // Shift would select text, and to the notebook it means a range of cells.
    event.preventDefault();
    event.stopPropagation();
  }

  function onfocusin({ target }) {
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  }

  function onkeydown(event) {
    if (event.key === "Enter" && event.shiftKey) return; // runs the notebook's cell
    const cell = event.target;
    const move = (down, across) => () => neighbour(table, cell, down, across)?.focus();
    obey(event, {
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      ArrowLeft: move(0, -1),
      ArrowRight: move(0, 1),
      PageUp: () => rows.move(-1),
      PageDown: () => rows.move(1),
      Enter: () => activate(cell, event),
      " ": () => (cell.dataset.expands ? toggle(cell) : activate(cell, event)),
      f: view.screen.forecasts && cell.closest("tbody") ? () => forecast(cell) : null,
      Escape: drawn.chosen.length ? () => view.set({ cells: [] }) : null,
    });
  }

  function redraw(grid) {
    const stop = table.querySelector("[tabindex='0']");
    const [down, across] = stop ? [stop.parentElement.rowIndex, stop.cellIndex] : [];
    const focused = table.contains(document.activeElement);
    const body = h("tbody", {}, bodyRows(grid, view.screen.forecasts));
    table.replaceChildren(h("thead", {}, headerRows(grid)), body);
    const same = table.rows[down]?.cells[across];
    const next = same?.hasAttribute("tabindex") ? same : table.querySelector("tbody th");
    next.tabIndex = 0;
    if (focused) next.focus({ preventScroll: true });
  }

  let drawn, firstRow;
  function draw({ grid, size }) {
    if (grid === drawn) return;
    const { rowPages, columnPages } = grid;
    if (rowPages.first !== firstRow) table.parentElement.scrollTop = 0;
    [drawn, firstRow] = [grid, rowPages.first];
    redraw(grid);
    const isEmpty = grid.rows.length === 1 && !grid.texts[0].some(Boolean);
    const hint = isEmpty ? "Nothing to show in this view" : "Click a value for its rows";
    summary.textContent = `${plural(size, "row")} in the cube · ${hint}`;
    rows.show(rowPages);
    columns.show(columnPages);
    const offered = [...new Set([...PAGE_SIZES, rowPages.size])].sort((a, b) => a - b);
    sizes.show(rowPages.total > offered[0] ? offered : [], rowPages.size);
  }
  return { element, draw };
}
