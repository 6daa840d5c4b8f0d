// A forecast on a chart. Its other half is workbench/extension/forecast/widget.py.

import { openCode } from "../shared/code.js";
import { changeDetector, h, icon, select } from "../shared/dom.js";
import { exportMenu } from "../shared/menu.js";
import { plotter } from "../shared/plotly.js";
import { horizonInput } from "./horizon.js";
import { seriesList } from "./list.js";

const TABS = { forecast: "Forecast", backtest: "Backtest", components: "Components" };
const LEVELS = [50, 80, 90, 95, 99];

const button = (onclick, ...content) => h("button.wb-button", { onclick }, content);

/** To the notebook, a stray letter would mean "cut this cell". */
function onkeydown(event) {
  if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) event.stopPropagation();
}

function controls(view) {
  const tabs = Object.entries(TABS).map(([tab, label]) => button(() => view.set({ tab }), label));
  const whole = button(() => view.call("_show_all"), "Show all");
  const marks = button(() => view.set({ anomalies: !view.get("anomalies") }), "Anomalies");
  const horizon = horizonInput(view);
  const level = select("Level", (level) => view.set({ level }), (value) => `${value}%`);
  const model = select("Model", (model) => view.set({ model }));
  const fields = [horizon, level, model].map((field) => field.element);
  const element = h(".wb-bar", {}, tabs, h(".wb-spacer"), whole, marks, fields);

  function draw(screen) {
    Object.keys(TABS).forEach((tab, at) => (tabs[at].ariaPressed = tab === view.get("tab")));
    whole.hidden = screen.whole;
    marks.hidden = view.get("tab") !== "forecast";
    marks.ariaPressed = view.get("anomalies");
    horizon.show();
    const levels = [...new Set([...LEVELS, view.get("level")])].sort((a, b) => a - b);
    level.show(levels, view.get("level"));
    model.show(screen.models, view.get("model"));
  }
  return { element, draw };
}

function figures(columns) {
  const cell = (tag, column, text) => h(column.right_aligned ? `${tag}.wb-right` : tag, {}, text);
  const head = h("tr", {}, columns.map((column) => cell("th", column, column.name)));
  const line = (_, at) => h("tr", {}, columns.map((it) => cell("td", it, it.cells[at])));
  return h("table.wb-grid", {}, h("thead", {}, head), h("tbody", {}, columns[0].cells.map(line)));
}

export function render(view) {
  const title = h("b");
  const name = h("span.wb-spacer");
  const code = button(() => openCode(view, code, { python: "Python" }), icon("code"), "Code");
  const download = exportMenu(view, { title: "Download all series", stem: "forecast" });
  const top = h(".wb-bar.wb-forecast-top", {}, title, name, code, download);

  const [list, bar] = [seriesList(view), controls(view)];
  const canvas = h(".wb-canvas");
  // The kernel sends only what the screen can show, so a zoom asks it for more detail.
  const plot = plotter(view, canvas, null, (span) => view.set({ span }));
  const [caption, note] = [h(".wb-note.wb-muted"), h(".wb-note", { role: "note" })];
  const table = h(".wb-scroller", { tabindex: 0 });
  const content = h(".wb-content", {}, canvas, caption, note, table);
  const main = h(".wb-forecast-main", {}, bar.element, content);

  const changed = changeDetector();
  function draw(screen) {
    list.draw(screen);
    bar.draw(screen);
    title.textContent = screen.title;
    name.textContent = screen.series;
    caption.textContent = screen.caption;
    note.textContent = screen.note;
    if (!changed([screen.figure, screen.columns])) return;
    table.hidden = !screen.columns[0]?.cells.length;
    canvas.style.height = `${screen.figure.layout.height}px`;
    if (!table.hidden) table.replaceChildren(figures(screen.columns));
    plot(screen.figure);
  }
  const body = h(".wb-forecast-body", {}, list.element, main);
  return { element: h(".wb-forecast", { onkeydown }, top, body), draw };
}
