// Search, the switch between rows and chart, and export.

import { h, icon, save } from "../shared/dom.js";

const TYPING_MILLISECONDS = 250;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet" };

function searchBox(view) {
  let timer = null;
  function search() {
    clearTimeout(timer);
    timer = null;
    if (input.value !== view.get("search")) view.set({ search: input.value, page: 0 });
  }
  const input = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(search, TYPING_MILLISECONDS);
    },
    onkeydown: (event) => event.key === "Enter" && search(),
  });
  function draw() {
    if (timer === null && input.value !== view.get("search")) input.value = view.get("search");
  }
  return { element: h("label.wb-search", {}, icon("search"), input), draw };
}

function exportMenu(view) {
  const choices = Object.entries(FORMATS).map(([format, label]) => {
    async function onclick() {
      menu.hidePopover();
      save(await view.fetch("_offer_export", { format }), `result.${format}`);
    }
    return h("button.wb-button", { onclick }, label);
  });
  // A popover is not cut off by the edge of a short table.
  const menu = h(".wb-menu", { popover: "" }, choices);
  function onclick() {
    const { left, bottom } = button.getBoundingClientRect();
    Object.assign(menu.style, { left: `${left}px`, top: `${bottom + 2}px` });
  }
  const title = "Download the matching rows of all pages, in this order";
  const button = h("button.wb-button", { title, onclick }, icon("download"), "Export");
  button.popoverTargetElement = menu;
  return [button, menu];
}

export function toolbar(view) {
  const search = searchBox(view);
  const onclick = () => view.set({ chart: view.get("chart") ? null : {} });
  const toggle = h("button.wb-button", { onclick });
  const spacer = h(".wb-spacer");
  const element = h(".wb-bar", {}, search.element, spacer, toggle, exportMenu(view));
  function draw(screen) {
    search.draw();
    toggle.replaceChildren(...(screen.chart ? [icon("table"), "Table"] : [icon("chart"), "Chart"]));
  }
  return { element, draw };
}
