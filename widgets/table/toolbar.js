// Search, the switch between rows and chart, and export.

import { h, icon } from "../shared/dom.js";
import { exportMenu } from "../shared/menu.js";

const TYPING_MILLISECONDS = 250;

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

export function toolbar(view) {
  const search = searchBox(view);
  const onclick = () => view.set({ chart: view.get("chart") ? null : {} });
  const toggle = h("button.wb-button", { onclick });
  const spacer = h(".wb-spacer");
  const title = "Download the matching rows of all pages, in this order";
  const download = exportMenu(view, { title, stem: "result" });
  const element = h(".wb-bar", {}, search.element, spacer, toggle, download);
  function draw(screen) {
    search.draw();
    toggle.replaceChildren(...(screen.chart ? [icon("table"), "Table"] : [icon("chart"), "Chart"]));
  }
  return { element, draw };
}
