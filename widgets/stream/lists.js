// The tables: a stream's rules, a rule's latest rows with their events, and the records.

import { changeDetector, count, h, iconButton, plural } from "../shared/dom.js";
import { withCode } from "./figures.js";

const cell = (tag, column, text) =>
  h(`${tag}${column.right_aligned ? ".wb-right" : ""}`, { title: text }, text ?? h("span.wb-null", {}, "null"));

/** With `choose`, a row can be chosen: on the press, as it may be gone by the release. */
function grid(columns, { choose, chosen } = {}) {
  function row(_, at) {
    const choosing = choose && {
      tabindex: 0,
      "aria-selected": at === chosen ? "true" : "false",
      onpointerdown: (event) => event.button === 0 && choose(at),
      onkeydown(event) {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        event.stopPropagation();
        choose(at);
      },
    };
    return h("tr", choosing, columns.map((it) => cell("td", it, it.cells[at])), h("td.wb-filler"));
  }
  const head = h("tr", {}, columns.map((it) => cell("th", it, it.name)), h("th.wb-filler"));
  return h("table.wb-grid", {}, h("thead", {}, head), h("tbody", {}, columns[0]?.cells.map(row) ?? []));
}

/** Replace a table, and keep the keyboard on the row where it was. */
function fill(scroller, ...content) {
  const rows = () => [...scroller.querySelectorAll("tbody tr")];
  const focused = rows().indexOf(document.activeElement);
  scroller.replaceChildren(...content);
  rows()[focused]?.focus({ preventScroll: true });
}

const empty = (text) => h(".wb-empty.wb-muted", {}, text);

export function rules(view) {
  const element = h(".wb-scroller.wb-live-rules");
  const changed = changeDetector();
  function draw({ rules, rule }) {
    element.hidden = rules.length === 0;
    if (!changed([rules, rule])) return;
    const text = (name, key = name) => ({ name, cells: rules.map((it) => it[key] ?? "") });
    const number = (name) => ({ name, right_aligned: true, cells: rules.map((it) => count(it[name])) });
    const numbers = ["events", "rows", "late", "open"].map(number);
    const columns = [text("rule", "name"), text("state"), ...numbers, text("watermark")];
    const choose = (at) => view.set({ rule: rules[at].name, chart: null });
    fill(element, grid(columns, { choose, chosen: rules.findIndex((it) => it.name === rule) }));
  }
  return { element, draw };
}

/** While a row is open the list stands still. That needs no kernel, which may be busy. */
export function matches(view) {
  const [list, behind] = [h(".wb-scroller.wb-live-rows"), h(".wb-live-events")];
  const footer = h(".wb-bar.wb-footer.wb-muted");
  const element = h("div", {}, list, behind, footer);
  const changed = changeDetector();
  let held = null;

  function choose(shown, at) {
    held = held?.at === at ? null : { shown, at, rule: view.screen.rule };
    draw(view.screen);
  }

  function drawEvents({ shown, at }) {
    const columns = shown.events.map((it) => ({ ...it, cells: it.cells.slice(...shown.stretches[at]) }));
    const title = h("b", {}, `The latest events behind row ${count(shown.total - at)}`);
    const close = iconButton("close", "Back to the live rows", () => choose(shown, at));
    const events = columns[0]?.cells.length ? grid(columns) : empty("They are no longer kept.");
    behind.append(h(".wb-bar", {}, title, h(".wb-spacer"), close), h(".wb-scroller", {}, events));
  }

  function draw(screen) {
    element.hidden = screen.records !== null;
    if (held?.rule !== screen.rule) held = null;
    const shown = held?.shown ?? screen.matches;
    const newer = held && screen.matches ? screen.matches.total - shown.total : 0;
    footer.hidden = !shown?.total;
    footer.textContent = held
      ? `The list is held while a row is open.${newer ? ` ${plural(newer, "newer row")} so far.` : ""}`
      : `The latest rows of ${screen.rule}, newest first. Click one for its events.`;
    if (!changed([shown, held?.at, screen.rule])) return;
    behind.replaceChildren();
    if (!shown?.total) return fill(list, empty(screen.rule ? "No rows yet." : "The stream has no rules."));
    fill(list, grid(shown.columns, { choose: (at) => choose(shown, at), chosen: held?.at }));
    if (held) drawEvents(held);
  }
  return { element, draw };
}

export function records(view) {
  const [note, list] = [h("span"), h(".wb-scroller")];
  const close = iconButton("close", "Back to the rows", () => view.set({ records: null }));
  const element = h(".wb-live-records", {}, h(".wb-bar", {}, note, h(".wb-spacer"), close), list);
  const changed = changeDetector();
  function draw({ records }) {
    element.hidden = records === null;
    if (!changed(records) || records === null) return;
    const { kind, columns } = records;
    note.replaceChildren(...withCode(records.note));
    list.hidden = kind === "dropped";
    fill(list, columns?.[0]?.cells.length ? grid(columns) : empty(columns ? "None so far." : "Reading…"));
  }
  return { element, draw };
}
