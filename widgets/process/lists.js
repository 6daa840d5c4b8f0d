// The variants, the cases, and the timeline of one case.

import { changeDetector, count, h, obey } from "../shared/dom.js";
import { stepper } from "../shared/stepper.js";
import { deselect, filterButtons } from "./detail.js";

const MOST_NAMED_STEPS = 14;

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function tinted(tag, colour, attributes, ...children) {
  const element = h(tag, attributes, ...children);
  element.style.setProperty("--wb-kind", colour);
  return element;
}

function sequence({ steps, more }) {
  const step = ([name, colour, times]) =>
    tinted("span.wb-step", colour, { title: name }, h("span", {}, name), times > 1 && h("b", {}, `×${times}`));
  const rest = more > 0 && h("span.wb-muted", {}, `+${count(more)}`);
  const kind = steps.length > MOST_NAMED_STEPS ? ".wb-strip" : "";
  return h(`.wb-sequence${kind}`, {}, steps.map(step), rest);
}

function span({ waited, began, ended, colour }) {
  const between = (from, to) => ({ style: { left: percent(from), width: percent(to - from) } });
  const work = tinted("b", colour, between(began, ended));
  return h(".wb-span", {}, h("i", between(waited, began)), work);
}

// A column is a heading, a function that gives a cell, and a class.
const VARIANTS = [
  ["#", (row) => count(row.number), ".wb-right.wb-muted"],
  ["Cases", (row) => count(row.cases), ".wb-right"],
  ["Share", (row) => percent(row.share), ".wb-right"],
  ["Covered", (row) => percent(row.cumulative), ".wb-right"],
  ["Median", (row) => row.duration, ".wb-right"],
  ["Activities", sequence, ".wb-wide"],
];
const CASES = [
  ["Case", (row) => row.case, ""],
  ["Start", (row) => row.start, ""],
  ["Duration", (row) => row.duration, ".wb-right"],
  ["Events", (row) => count(row.events), ".wb-right"],
  ["Activities", sequence, ".wb-wide"],
];
const EVENTS = [
  ["Activity", (row) => tinted("span.wb-step", row.colour, {}, h("span", {}, row.activity)), ""],
  ["Time", (row) => row.time, ""],
  ["Resource", (row) => row.resource, ""],
  ["Waiting", (row) => row.waiting, ".wb-right"],
  ["Timeline", (row) => row.time && span(row), ".wb-wide"],
];

/** A page of rows. A column with nothing in it, such as the times of an untimed log, is left out. */
function table(columns, rows, attributesOf = () => ({})) {
  const used = columns.filter(([, cell]) => rows.some(cell));
  const line = (row) =>
    h("tr", attributesOf(row), used.map(([, cell, kind]) => h(`td${kind}`, {}, cell(row))));
  const headings = used.map(([text, , kind]) => h(`th${kind}`, {}, text));
  const head = h("thead", {}, h("tr", {}, headings));
  return h("table.wb-grid", {}, head, h("tbody", {}, rows.map(line)));
}

function choosable(isChosen, onclick) {
  const onkeydown = (event) =>
    obey(event, {
      Enter: onclick,
      ArrowUp: () => event.target.previousElementSibling?.focus(),
      ArrowDown: () => event.target.nextElementSibling?.focus(),
    });
  return { tabindex: 0, "aria-selected": String(isChosen), onclick, onkeydown };
}

export function list(view) {
  let [trait, stretch] = ["page", null];
  const pager = stepper({ get: () => stretch.page, set: (to) => view.set({ [trait]: to }) }, "page", { ends: true });
  const rows = h(".wb-scroller.wb-content");
  const chosen = h(".wb-bar.wb-spacer");
  const element = h(".wb-list", {}, h(".wb-bar.wb-list-bar", {}, chosen, pager.element), rows);

  function contents({ view: name, content, detail }) {
    if (detail?.timeline) return table(EVENTS, detail.timeline.rows);
    if (!content.rows.length) return h(".wb-empty.wb-muted", {}, "No cases");
    if (name === "cases") {
      const open = (row) => view.set({ selected: { case: row.case }, event_page: 0 });
      return table(CASES, content.rows, (row) => choosable(false, () => open(row)));
    }
    const choose = ({ number }) => view.call("_select_variant", { number });
    const attributes = (row) => choosable(row.number === content.chosen, () => choose(row));
    return table(VARIANTS, content.rows, attributes);
  }

  const changed = changeDetector();
  function draw(screen) {
    const { view: name, content, detail } = screen;
    element.hidden = !["variants", "cases"].includes(name);
    if (element.hidden || !changed([content, detail])) return;
    trait = detail?.timeline ? "event_page" : "page";
    stretch = (detail?.timeline ?? content).stretch;
    pager.show(stretch);
    const hint = name === "cases" ? "Longest first. Click a case for its timeline." : "Click a variant to filter by it.";
    const parts = detail && [deselect(view), h("strong", {}, detail.title), filterButtons(view)];
    chosen.replaceChildren(...(parts || [h("span.wb-muted", {}, hint)]));
    const hadFocus = rows.contains(document.activeElement);
    rows.replaceChildren(contents(screen));
    if (hadFocus) (rows.querySelector("[aria-selected=true]") ?? chosen.querySelector("button"))?.focus();
  }
  return { element, draw };
}
