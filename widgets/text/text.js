// A text column at a glance. Its other half is workbench/extension/text/widget.py.

import { count, h } from "../shared/dom.js";
import { traitStepper } from "../shared/stepper.js";

export function render(view) {
  const title = h("b");
  const subtitle = h("span.wb-muted");
  const cleared = { language: null, mood: null, keyword: null, entity: null, page: 0 };
  const whole = h("button.wb-button", { onclick: () => view.set(cleared) }, "Show all");
  const panels = h(".wb-text-panels");
  const list = h(".wb-text-list");
  const pages = traitStepper(view, "page", "texts");

  function bar(filter, [label, number], most) {
    const isChosen = view.get(filter) === label;
    const onclick = () => view.set({ [filter]: isChosen ? null : label, page: 0 });
    const kind = filter === "keyword" ? null : label;
    return h(
      "button.wb-button.wb-text-bar",
      { onclick, "aria-pressed": String(isChosen), "data-kind": kind, "data-bar": filter + label },
      h("span.wb-text-fill", { style: { width: `${(100 * number) / most}%` } }),
      h("span.wb-text-label", {}, label),
      h("span.wb-muted", {}, count(number)),
    );
  }

  function panel({ filter, title, bars }) {
    const most = Math.max(...bars.map(([, number]) => number));
    return h("div", {}, h(".wb-text-heading", {}, title), bars.map((it) => bar(filter, it, most)));
  }

  function item({ pieces, language, score, mood }) {
    const marked = pieces.map(([text, type]) =>
      type ? h("mark", { "data-kind": type, title: type }, text) : text,
    );
    return h(
      ".wb-text-item",
      {},
      h("span.wb-muted", {}, language),
      h("span.wb-text-score", { "data-kind": mood, title: mood }, score),
      h(".wb-text-body.tex2jax_ignore.mathjax_ignore", { dir: "auto" }, marked),
    );
  }

  function draw(screen) {
    title.textContent = screen.title;
    subtitle.textContent = screen.subtitle;
    whole.hidden = screen.panels.every(({ filter }) => !view.get(filter));
    const focused = panels.contains(document.activeElement) && document.activeElement.dataset.bar;
    panels.replaceChildren(...screen.panels.map(panel));
    [...panels.querySelectorAll("button")].find((it) => it.dataset.bar === focused)?.focus();
    list.replaceChildren(...screen.texts.map(item));
    pages.show(screen.stretch);
  }
  const top = h(".wb-bar", {}, title, subtitle, h(".wb-spacer"), whole, pages.element);
  return { element: h(".wb-text", {}, top, panels, list), draw };
}
