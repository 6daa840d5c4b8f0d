// The rows of one page, and a cursor that the keyboard moves over them.

import { count, h, iconButton, obey } from "../shared/dom.js";
import { cycleSort, heading } from "./header.js";
import { turn } from "./pager.js";

const HEADER_ROW = -1;
// Years and postcodes are shorter, and read better without gaps.
const LONG_NUMBER = /^-?\d{6,}|^-?\d{5}\./;

/** Thousands are set apart by a margin, so that a copied number is still a number. */
function grouped(text) {
  const [, whole, rest] = text.match(/^(-?\d*)(.*)$/);
  const groups = whole.split(/(?<=\d)(?=(?:\d{3})+$)/);
  return [...groups.map((digits) => h("span.wb-digits", {}, digits)), rest];
}

function marked(text, search) {
  const at = search ? text.toLowerCase().indexOf(search) : -1;
  if (at < 0) return null;
  const end = at + search.length;
  return [text.slice(0, at), h("mark", {}, text.slice(at, end)), text.slice(end)];
}

function columnCells(column, search) {
  const long = column.right_aligned && column.cells.some((text) => LONG_NUMBER.test(text));
  return column.cells.map((text) => {
    if (text === null) return h("td.wb-null", {}, "null");
    return h("td", {}, marked(text, search) ?? (long ? grouped(text) : text));
  });
}

/** A panel with the whole of one value. */
function detail(view, onclose) {
  const title = h("span.wb-muted");
  const value = h("pre", { tabindex: 0 });
  const close = iconButton("close", "Close", () => {
    element.hidden = true;
    onclose();
  });
  const bar = h(".wb-bar", {}, title, h(".wb-spacer"), close);
  const element = h(".wb-detail", { hidden: "" }, bar, value);
  async function show({ row, column }) {
    const { columns, rows } = view.screen;
    value.textContent = await view.call("_read_cell", { row, column });
    title.textContent = `${columns[column].name}, row ${count(rows.first + row + 1)}`;
    element.hidden = false;
  }
  return { element, show };
}

export function grid(view) {
  const cursor = { row: HEADER_ROW, column: 0 };
  let cells = []; // by column, each with its heading first
  let drawn;

  const table = h("table.wb-grid", { role: "grid", onclick, ondblclick, onkeydown });
  const empty = h(".wb-empty.wb-muted");
  const panel = detail(view, () => place({}, true));
  const element = h(".wb-content", {}, h(".wb-scroller", {}, table), empty, panel.element);

  function place(to, focus) {
    if (!cells.length) return;
    const { row, column } = { ...cursor, ...to };
    cursor.column = Math.max(0, Math.min(column, cells.length - 1));
    cursor.row = Math.max(HEADER_ROW, Math.min(row, cells[0].length - 2));
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    const cell = cells[cursor.column][cursor.row + 1];
    cell.tabIndex = 0;
    if (focus) cell.focus({ preventScroll: focus === "quietly" });
  }

  function move(to) {
    place(to, true);
    if (!panel.element.hidden && cursor.row !== HEADER_ROW) panel.show(cursor);
  }

  function activate() {
    if (cursor.row === HEADER_ROW) cycleSort(view, view.screen.columns[cursor.column].key);
    else panel.show(cursor);
  }

  function onclick({ target }) {
    const cell = target.closest("[tabindex]");
    if (!table.contains(cell)) return;
    move({ row: cell.parentElement.rowIndex - 1, column: cell.cellIndex - 1 });
    if (cursor.row === HEADER_ROW) activate();
  }

  function ondblclick({ target }) {
    if (target.closest("td")) activate();
  }

  function onkeydown(event) {
    if (event.shiftKey && event.key !== "/") return;
    obey(event, {
      ArrowUp: () => move({ row: cursor.row - 1 }),
      ArrowDown: () => move({ row: cursor.row + 1 }),
      ArrowLeft: () => move({ column: cursor.column - 1 }),
      ArrowRight: () => move({ column: cursor.column + 1 }),
      PageUp: () => turn(view, -1),
      PageDown: () => turn(view, 1),
      Home: () => turn(view, -Infinity),
      End: () => turn(view, Infinity),
      Enter: activate,
      Escape: panel.element.hidden ? null : () => (panel.element.hidden = true),
      "/": () => view.element.querySelector("input[type=search]").select(),
    });
  }

  function draw(screen) {
    element.hidden = screen.chart !== null;
    if (screen === drawn) return;
    drawn = screen;
    const search = view.get("search").trim().toLowerCase();
    cells = screen.columns.map((column) => {
      const all = [heading(view, column, screen), ...columnCells(column, search)];
      for (const cell of all) {
        cell.tabIndex = -1;
        cell.classList.toggle("wb-right", column.right_aligned);
      }
      return all;
    });
    const [head, ...body] = (cells[0] ?? [null]).map((_, at) => {
      const number = h("th.wb-row", { scope: "row" }, at > 0 && count(screen.rows.first + at));
      return h("tr", {}, number, cells.map((column) => column[at]), h("td.wb-filler"));
    });
    const focused = table.contains(document.activeElement);
    table.replaceChildren(h("thead", {}, head), h("tbody", {}, body));
    place({}, focused && "quietly");
    panel.element.hidden = true;
    empty.hidden = screen.rows.matches > 0;
    empty.textContent = screen.rows.total ? "No row matches the search." : "No rows.";
  }
  return { element, draw };
}
