// A picture of a graph. Its other half is workbench/extension/graphs/widget.py.

import { count, h, icon, select } from "../shared/dom.js";
import { panel } from "./panel.js";
import { picture } from "./picture.js";

const nameOrNone = (name) => name ?? "none";

export function render(view) {
  const title = h("b");
  const size = select("Size", (name) => view.set({ size: name }), nameOrNone);
  const color = select("Colour", (name) => view.set({ color: name }), nameOrNone);
  const limit = select("At most", (most) => view.set({ limit: most }), count);
  const search = h("input", {
    type: "search",
    placeholder: "Find a vertex",
    "aria-label": "Find a vertex",
    oninput: () => view.set({ search: search.value }),
    onkeydown: (event) => event.key === "Enter" && chooseFirstMatch(),
  });
  const note = h("span");
  const whole = h("button.wb-button", { onclick: () => choose(null, true) }, "Back to the whole graph");
  const legend = h(".wb-graph-legend");

  function choose(vertex, centre = false) {
    search.value = "";
    view.call("choose", { vertex, centre });
  }
  async function chooseFirstMatch() {
    await view.call("update", { search: search.value });
    const [first] = view.screen.panel.rows;
    if (first && search.value.trim()) choose(first.vertex);
  }
  const drawing = picture(view, choose);
  const side = panel(choose, drawing.point);

  function draw(screen) {
    title.textContent = screen.title;
    size.show(screen.sizes, view.get("size"));
    color.show(screen.colors, view.get("color"));
    limit.show(screen.limits, view.get("limit"));
    if (document.activeElement !== search) search.value = view.get("search");
    note.textContent = screen.note;
    whole.hidden = screen.around === null;
    const keys = screen.legend.map(([text, background]) => h("span", {}, h("i", { style: { background } }), text));
    legend.replaceChildren(...keys);
    drawing.draw(screen);
    side.draw(screen);
  }
  const element = h(
    ".wb-graph",
    {},
    h(".wb-bar", {}, title, h(".wb-spacer"), size.element, color.element),
    h(
      ".wb-graph-body",
      {},
      drawing.element,
      h(".wb-graph-side", {}, h("label.wb-search", {}, icon("search"), search), side.element),
    ),
    h(".wb-bar.wb-footer.wb-muted", {}, legend, h(".wb-spacer"), note, whole, limit.element),
  );
  return { element, draw };
}
