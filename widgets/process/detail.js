// The facts of what is selected, and the buttons that filter by it.

import { changeDetector, h, iconButton } from "../shared/dom.js";

/** A line that selects something, over a bar that shows its share. */
export function entry(view, { text, note, share = 0, choice }) {
  const onclick = () => view.set({ selected: choice });
  const button = h("button.wb-entry", { onclick }, text, note && h(".wb-caption", {}, note));
  button.classList.toggle("wb-plain", !share);
  button.style.setProperty("--wb-share", `${100 * share}%`);
  return button;
}

export function filterButtons(view, { events = false } = {}) {
  const button = (label, title, args) =>
    h("button.wb-button", { title, onclick: () => view.call("_filter", args) }, label);
  return h(
    ".wb-actions",
    {},
    button("Keep cases", "Keep only these cases", { exclude: false }),
    button("Exclude cases", "Leave these cases out", { exclude: true }),
    events && button("Remove events", "Keep the cases, without it", { exclude: true, events }),
  );
}

export const deselect = (view) => iconButton("close", "Deselect", () => view.set({ selected: null }));

function factTable(facts, names) {
  const labels = [...new Set(facts.flatMap(Object.keys))];
  const row = (label, cells, tag) => h("tr", {}, h("th", {}, label), cells.map((it) => h(tag, {}, it)));
  const rows = labels.map((label) => row(label, facts.map((it) => it[label] ?? "–"), "td"));
  return h("table.wb-facts", {}, names && row("", names, "th"), rows);
}

export function detail(view) {
  const element = h(".wb-section.wb-detail");
  const changed = changeDetector();
  function draw({ detail, picture, filters }) {
    element.hidden = !detail || !picture;
    if (element.hidden || !changed(detail)) return;
    const { title, facts, names, deviations = [] } = detail;
    const parts = [
      h(".wb-heading", {}, h("strong", {}, title), deselect(view)),
      facts && factTable(facts, names),
      filters && filterButtons(view, { events: Boolean(view.get("selected")?.activity) }),
      ...deviations.map((it) => entry(view, it)),
    ];
    element.replaceChildren(...parts.filter(Boolean));
  }
  return { element, draw };
}
