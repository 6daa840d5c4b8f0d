// A model at a glance. Its other half is workbench/extension/models/widget.py.

import { h } from "../shared/dom.js";
import { plotter } from "../shared/plotly.js";

export function render(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  const scores = h(".wb-model-scores");
  const board = h("table", { "aria-label": "Leaderboard" });
  const ignored = h("span.wb-muted");
  const toggle = () => view.set({ expanded: !view.get("expanded") });
  const more = h("button.wb-button", { onclick: toggle });
  const importances = chart("Importance of each column");
  const fit = chart("Predictions for rows held out");

  function chart(heading) {
    const canvas = h(".wb-canvas");
    const element = h("figure", {}, h("figcaption.wb-muted", {}, heading), canvas);
    return { element, plot: plotter(view, canvas) };
  }

  function score([metric, value]) {
    const options = { title: `Rank by ${metric}`, onclick: () => view.set({ metric }) };
    return h("button.wb-button", options, h("span.wb-muted", {}, metric), h("b", {}, value));
  }

  function line(tag, cells) {
    return h("tr", {}, cells.map((text) => h(tag, { title: text }, text)));
  }

  function draw(screen) {
    title.textContent = screen.title;
    subtitle.textContent = screen.subtitle;
    board.replaceChildren(line("th", screen.headings), ...screen.rows.map((it) => line("td", it)));
    more.textContent = view.get("expanded") ? "Show the best" : screen.more;
    more.hidden = !screen.more;
    ignored.textContent = screen.ignored;
    // A model never changes, and drawing these again would lose the focus and the zoom.
    if (!scores.childElementCount) {
      scores.append(...screen.scores.map(score));
      importances.plot(screen.importances);
      fit.plot(screen.fit);
    }
    for (const [at, [metric]] of screen.scores.entries()) {
      scores.children[at].setAttribute("aria-pressed", metric === view.get("metric"));
    }
  }

  const element = h(
    ".wb-model",
    {},
    h(".wb-bar", {}, title, subtitle),
    scores,
    h(".wb-model-charts", {}, importances.element, fit.element),
    h(".wb-model-board", {}, board),
    h(".wb-bar.wb-footer", {}, ignored, h(".wb-spacer"), more),
  );
  return { element, draw };
}
