// The series, to search, rank and choose from.

import { changeDetector, h, icon, select } from "../shared/dom.js";
import { traitStepper } from "../shared/stepper.js";

const ORDERS = { name: "Name", error: "Backtest error" };

export function seriesList(view) {
  const oninput = () => view.set({ search: search.value, page: 0 });
  const label = "Search the series";
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": label, oninput });
  const order = select("Order", (order) => view.set({ order, page: 0 }), (name) => ORDERS[name]);
  const entries = h(".wb-series", { role: "group", "aria-label": "Series" });
  const pages = traitStepper(view, "page", "series");
  const finder = h(".wb-search", {}, icon("search"), search);
  const element = h(".wb-forecast-list", {}, finder, order.element, entries, pages.element);

  function entry({ row, label, mark, chosen }) {
    const onclick = () => view.call("_choose", { row });
    const state = { title: label, "aria-pressed": String(chosen), onclick };
    const error = h("span.wb-muted", { title: "sMAPE in the backtest" }, mark);
    return h("button.wb-button", state, h("span.wb-spacer", {}, label), mark && error);
  }

  const changed = changeDetector();
  function draw({ list }) {
    element.hidden = list === null;
    if (!list) return;
    if (document.activeElement !== search) search.value = view.get("search");
    order.show(Object.keys(ORDERS), view.get("order"));
    pages.show(list.pages);
    if (!changed(list)) return;
    const focused = [...entries.children].indexOf(document.activeElement);
    entries.replaceChildren(...list.entries.map(entry));
    if (!list.entries.length) entries.append(h("span.wb-muted", {}, "No series matches."));
    entries.children[focused]?.focus();
  }
  return { element, draw };
}
