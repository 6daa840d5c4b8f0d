// A field or a measure that can be moved between the shelves: by dragging, by menu or by key.

import { h, obey } from "../shared/dom.js";
import { openMenu } from "../shared/menu.js";
import { openFilter } from "./filter.js";

export const SHELVES = {
  rows: "Rows",
  columns: "Columns",
  measures: "Measures",
  filters: "Filters",
};
const NUMBER_FORMATS = [
  ["Automatic", undefined],
  ["1,235", ",.0f"],
  ["1,234.6", ",.1f"],
  ["1,234.56", ",.2f"],
  ["1.23K", "compact"],
  ["12.3%", ".1%"],
];

let dragged = null; // A drag's own data cannot be read until the drop.

const fits = (item, shelf) => item.measure === (shelf === "measures");
const remove = (view, { names, shelf }) => view.call("_remove", { name: names[0], shelf });

/** Put an item on a shelf, before the one named `before` or else last. */
async function place(view, item, shelf, before = null) {
  const names = shelf === "filters" ? item.names.slice(0, 1) : item.names;
  await view.call("_place", { names, shelf, before });
  if (shelf === "filters") openFilter(view, names[0]);
}

function moves(view, item) {
  const targets = Object.keys(SHELVES).filter((shelf) => fits(item, shelf) && shelf !== item.shelf);
  const entries = targets.map((shelf) => ({
    label: `${item.shelf && shelf !== "filters" ? "Move" : "Add"} to ${SHELVES[shelf]}`,
    key: shelf[0],
    shortcut: shelf[0].toUpperCase(),
    run: () => place(view, item, shelf),
  }));
  if (!item.shelf) return entries;
  const names = item.shelf === "filters" ? [] : view.get(item.shelf);
  const at = names.indexOf(item.names[0]);
  const shift = (label, key, shortcut, before) => {
    entries.push({ label, key, shortcut, run: () => place(view, item, item.shelf, before) });
  };
  if (at > 0) shift("Move left", "ArrowLeft", "←", names[at - 1]);
  if (at < names.length - 1) shift("Move right", "ArrowRight", "→", names[at + 2]);
  const run = () => remove(view, item);
  return [...entries, { label: "Remove", key: "Delete", shortcut: "Del", run }];
}

function numberFormats(view, name) {
  const { [name]: chosen, ...others } = view.get("formats");
  const entries = NUMBER_FORMATS.map(([label, format]) => ({
    label,
    checked: format === chosen,
    run: () => view.set({ formats: format ? { ...others, [name]: format } : others }),
  }));
  return ["Number format", ...entries];
}

/** `item` is `{names, measure, shelf}`. A dimension has several names, and no shelf. */
export function chip(view, item, tag, ...content) {
  const [name] = item.names;
  function open() {
    if (item.shelf === "filters") return openFilter(view, name);
    const formats = item.shelf === "measures" ? numberFormats(view, name) : [];
    openMenu(view, element, [...moves(view, item), ...formats]);
  }
  function onkeydown(event) {
    const keys = Object.fromEntries(moves(view, item).map(({ key, run }) => [key, run]));
    obey(event, { ...keys, Backspace: keys.Delete, Enter: open, " ": open });
  }
  function ondragstart({ dataTransfer }) {
    dataTransfer.setData("application/x-workbench-field", name);
    dataTransfer.effectAllowed = "move";
    dragged = { view, item };
    view.element.dataset.dragging = item.measure ? "measure" : "field";
  }
  function ondragend() {
    dragged = null;
    delete view.element.dataset.dragging;
  }
  const onclick = ({ target }) => (target.closest(".wb-remove") ? remove(view, item) : open());
  const attributes = { role: "button", tabindex: 0, draggable: "true", "data-name": name };
  const element = h(tag, { ...attributes, onclick, onkeydown, ondragstart, ondragend }, content);
  return element;
}

/** Let chips be dropped on `element`. With no `shelf`, a drop takes the chip off its own. */
export function acceptDrops(view, element, shelf) {
  const welcome = () =>
    dragged?.view === view && (shelf ? fits(dragged.item, shelf) : dragged.item.shelf);
  function chipAfter({ clientX, clientY }) {
    return [...element.querySelectorAll(".wb-chip")].find((chip) => {
      const { top, bottom, left, width } = chip.getBoundingClientRect();
      return clientY < bottom + 4 && (clientX < left + width / 2 || clientY < top - 8);
    });
  }
  function mark(over, next) {
    element.classList.toggle("wb-over", over);
    for (const chip of element.querySelectorAll(".wb-chip")) {
      chip.classList.toggle("wb-after-drop", chip === next);
    }
  }
  function hover(event) {
    if (!welcome()) return;
    event.preventDefault();
    event.stopPropagation();
    mark(true, chipAfter(event));
  }
  element.addEventListener("dragenter", hover);
  element.addEventListener("dragover", hover);
  element.addEventListener("dragleave", () => mark(false));
  element.addEventListener("drop", (event) => {
    if (!welcome()) return;
    event.preventDefault();
    event.stopPropagation();
    mark(false);
    if (shelf) place(view, dragged.item, shelf, chipAfter(event)?.dataset.name);
    else remove(view, dragged.item);
  });
}
