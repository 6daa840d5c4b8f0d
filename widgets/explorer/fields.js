// The list of the cube's fields and measures, and the shelves that they go on.

import { changeDetector, h, icon, obey } from "../shared/dom.js";
import { acceptDrops, chip, SHELVES } from "./chips.js";

const HINTS = { measures: "Drop a measure here", fields: "Drop a field here" };

export function fieldList(view) {
  const entries = [];
  function entry(tag, label, names, measure = false) {
    const text = h("span", { title: label }, label);
    const element = chip(view, { names, measure }, tag, text, icon("check"));
    element.tabIndex = entries.length ? -1 : 0; // Tab passes the list in one step
    entries.push({ element, names, measure });
    return element;
  }
  function dimension([name, fields]) {
    if (fields.length === 1) return [entry(".wb-field", fields[0], fields)];
    const short = (field) => (field.startsWith(`${name}.`) ? field.slice(name.length + 1) : field);
    const whole = entry(".wb-field", name, fields);
    whole.dataset.name = name;
    return [whole, ...fields.map((field) => entry(".wb-field.wb-level", short(field), [field]))];
  }
  function onkeydown(event) {
    const at = entries.findIndex(({ element }) => element === event.target);
    const move = (by) => () => entries[at + by]?.element.focus();
    obey(event, { ArrowUp: move(-1), ArrowDown: move(1) });
  }
  function onfocusin({ target }) {
    for (const { element } of entries) element.tabIndex = element === target ? 0 : -1;
  }
  const { dimensions, measures } = view.get("_catalog");
  const element = h(
    ".wb-fields",
    { role: "group", "aria-label": "Fields", onkeydown, onfocusin },
    h(".wb-caption", {}, "Measures"),
    measures.map((name) => entry(".wb-field.wb-measure", name, [name], true)),
    h(".wb-caption", {}, "Dimensions"),
    dimensions.flatMap(dimension),
  );
  acceptDrops(view, element);

  function draw({ shelves }) {
    const fields = [...shelves.rows, ...shelves.columns];
    for (const { element, names, measure } of entries) {
      const placed = (name) => (measure ? shelves.measures : fields).some((it) => it.name === name);
      element.classList.toggle("wb-used", names.every(placed));
    }
  }
  return { element, draw };
}

function shelfChip(view, shelf, { name, summary }) {
  const measure = shelf === "measures";
  return chip(
    view,
    { names: [name], measure, shelf },
    measure ? ".wb-chip.wb-measure" : ".wb-chip",
    shelf === "filters" && icon("filter"),
    h("span", {}, name, summary && h("span.wb-muted", {}, ` ${summary}`)),
    h("span.wb-remove", { title: "Remove" }, icon("close")),
  );
}

export function shelves(view) {
  const racks = {};
  const zones = Object.entries(SHELVES).map(([shelf, label]) => {
    racks[shelf] = h(".wb-rack", { "data-hint": HINTS[shelf] ?? HINTS.fields });
    const attributes = { role: "group", "aria-label": label, "data-shelf": shelf };
    const zone = h(".wb-shelf", attributes, h(".wb-caption", {}, label), racks[shelf]);
    acceptDrops(view, zone, shelf);
    return zone;
  });
  const element = h(".wb-shelves", {}, zones);

  const changed = changeDetector();
  function draw({ shelves }) {
    if (!changed(shelves)) return;
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.name;
    for (const [shelf, rack] of Object.entries(racks)) {
      rack.replaceChildren(...shelves[shelf].map((item) => shelfChip(view, shelf, item)));
    }
    // A chip that is replaced in the middle of a drag never hears that the drag has ended.
    delete view.element.dataset.dragging;
    if (!focused) return;
    const named = (it) => it.dataset.name === focused;
    const find = (selector) => [...view.element.querySelectorAll(selector)].find(named);
    (find(".wb-chip") ?? find(".wb-field")).focus({ preventScroll: true });
  }
  return { element, draw };
}
