// A page of a diff. The Python half is workbench/extension/store/widget.py.

import { count, h, select } from "../shared/dom.js";
import { exportMenu } from "../shared/menu.js";
import { traitStepper } from "../shared/stepper.js";

const KINDS = ["ADDED", "MODIFIED", "DELETED"];

const value = (text) => (text === null ? h("i.wb-muted", {}, "null") : text);

function cell({ text, was, changed }, classes) {
  if (!changed) return h(`td${classes}`, {}, value(text));
  const content = [h("del", {}, value(was)), " → ", h("ins", {}, value(text))];
  return h(`td${classes}.wb-diff-changed`, {}, content);
}

function table({ kinds, columns, keyCount }) {
  const classes = columns.map(
    (column, at) => (column.right ? ".wb-diff-right" : "") + (at < keyCount ? ".wb-diff-key" : ""),
  );
  const names = columns.map((column, at) => h(`th${classes[at]}`, {}, column.name));
  const rows = kinds.map((kind, row) =>
    h(
      "tr",
      { "data-kind": kind },
      h("td.wb-diff-kind", {}, kind.toLowerCase()),
      columns.map((column, at) => cell(column.cells[row], classes[at])),
    ),
  );
  const head = h("thead", {}, h("tr", {}, h("th", {}, "change"), names));
  return h("table", {}, head, h("tbody", {}, rows));
}

export function render(view) {
  function toggle(kind) {
    const change = view.get("change") === kind ? null : kind;
    // Only modified rows have changed columns.
    const column = change === "ADDED" || change === "DELETED" ? null : view.get("column");
    view.set({ change, column, page: 0 });
  }
  const buttons = KINDS.map((kind) =>
    h("button.wb-button.wb-diff-count", { "data-kind": kind, onclick: () => toggle(kind) }),
  );
  let changedCells = new Map();
  const columns = select(
    "Changed in",
    (column) => view.set({ column, change: null, page: 0 }),
    (name) => (name === null ? "any column" : `${name} (${count(changedCells.get(name))})`),
  );
  const pager = traitStepper(view, "page", "page", { ends: true });
  const grid = h(".wb-diff-grid");
  const note = h("span.wb-muted");
  const footer = h(".wb-bar.wb-footer", {}, note, h(".wb-spacer"), pager.element);
  const tools = [columns.element, exportMenu(view, { title: "Export these rows", stem: "diff" })];
  const element = h(".wb-diff", {}, h(".wb-bar", {}, buttons, h(".wb-spacer"), tools), grid, footer);

  function draw(screen) {
    KINDS.forEach((kind, at) => {
      buttons[at].textContent = `${count(screen.counts[kind])} ${kind.toLowerCase()}`;
      buttons[at].ariaPressed = view.get("change") === kind;
    });
    changedCells = new Map(screen.changedCells);
    columns.show(changedCells.size ? [null, ...changedCells.keys()] : [], view.get("column"));
    const nothing = h("p.wb-muted", {}, "No rows differ.");
    grid.replaceChildren(screen.rows.total ? table(screen) : nothing);
    note.textContent = screen.note;
    pager.show(screen.rows);
    footer.hidden = !screen.note && screen.rows.total <= screen.rows.size;
  }
  return { element, draw };
}
