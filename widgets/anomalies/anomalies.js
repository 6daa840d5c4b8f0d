// Anomalies on a chart. Its other half is workbench/extension/anomalies/widget.py.

import { h, select } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

export function render(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  let labels = new Map();
  const group = select(
    "Group",
    (rank) => view.set({ group: rank, span: null }),
    (rank) => labels.get(rank),
  );
  const column = select("Column", (name) => view.set({ column: name }), (name) => name);
  const whole = h("button.wb-button", { onclick: () => view.set({ span: null }) }, "Show all");
  const canvas = h(".wb-canvas");
  const list = h("table.wb-anomalies-worst");
  // The kernel sends only what the screen can show, so a zoom asks it for more detail.
  const plot = plotter(view, canvas, null, (span) => view.set({ span }));

  function row([first, ...others], place) {
    const onclick = () => view.call("look_at", { place });
    const link = h("button.wb-button", { title: "Zoom to this anomaly" }, first);
    return h("tr", { onclick }, h("td", {}, link), others.map((text) => h("td", {}, text)));
  }

  function draw(screen) {
    title.textContent = screen.title;
    subtitle.textContent = screen.subtitle;
    labels = new Map(screen.groups);
    group.show([...labels.keys()], view.get("group"));
    group.element.hidden = labels.size === 0;
    column.show(screen.columns, screen.column);
    column.element.hidden = screen.columns.length < 2;
    whole.hidden = !screen.figure.layout.xaxis.range;
    list.hidden = screen.worst.length === 0;
    list.replaceChildren(
      h("tr", {}, screen.headings.map((text) => h("th", {}, text))),
      ...screen.worst.map((cells, at) => row(cells, screen.places[at])),
    );
    plot(screen.figure);
  }
  const controls = [whole, group.element, column.element];
  const bar = h(".wb-bar", {}, title, subtitle, h(".wb-spacer"), controls);
  return { element: h(".wb-anomalies", {}, bar, canvas, list), draw };
}
