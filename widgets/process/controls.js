// Beside the picture: its settings, and under them a list of what stands out.

import { changeDetector, count, h, select } from "../shared/dom.js";
import { entry } from "./detail.js";

const MEASURES = {
  events: "Events",
  cases: "Cases",
  median: "Median time",
  mean: "Mean time",
  total: "Total time",
};
const MINERS = { inductive: "Inductive", heuristic: "Heuristic", alpha: "Alpha" };
const METHODS = { align: "Alignments", replay: "Token replay" };

/** `live` says whether to follow the drag, or to wait for its end. */
function slider(view, trait, label, { live = true, ...range }) {
  const input = h("input", { type: "range", "aria-label": label, ...range });
  input.addEventListener(live ? "input" : "change", () => view.set({ [trait]: input.valueAsNumber }));
  const output = h("span.wb-muted");
  const element = h("label.wb-slider", {}, h("span", {}, label), output, input);
  function show(usual, text, max = input.max) {
    input.max = max;
    input.value = view.get(trait) ?? usual;
    input.ariaValueText = output.textContent = text;
  }
  return { element, show };
}

const heading = (text) => h(".wb-caption", {}, text);
const part = ({ shown, total }) => `${count(shown)} of ${count(total)}`;

export function mapControls(view) {
  const activities = slider(view, "activities", "Activities", { min: 1 });
  const paths = slider(view, "paths", "Paths", { min: 0, max: 100 });
  const measure = select("Show", (measure) => view.set({ measure }), (it) => MEASURES[it]);
  const note = h(".wb-caption", {}, "Paths step over the hidden activities.");
  const settings = h(".wb-section", {}, measure.element, activities.element, paths.element, note);
  const element = h(".wb-section");
  const changed = changeDetector();
  function draw({ view: name, content }) {
    settings.hidden = name !== "map";
    element.hidden = !content.notable?.entries.length;
    if (settings.hidden) return;
    activities.show(content.activities.shown, part(content.activities), content.activities.most);
    paths.show(content.paths.percent, part(content.paths));
    measure.show(content.measures, view.get("measure"));
    note.hidden = content.activities.shown === content.activities.total;
    if (!changed(content.notable)) return;
    const entries = content.notable.entries.map((it) => entry(view, it));
    element.replaceChildren(heading(content.notable.heading), ...entries);
  }
  return { settings, element, draw };
}

function findings(view, { headline, fitness, deviations, lacking }) {
  const anyDeviation = deviations.length > 0 && { deviation: [null, null] };
  const unknown = (name) => entry(view, { text: name, choice: { deviation: [name, null] } });
  return [
    h("strong", {}, headline),
    heading(fitness),
    anyDeviation && entry(view, { text: "All cases that deviate", choice: anyDeviation }),
    lacking.length > 0 && heading("Not in the model"),
    ...lacking.map(unknown),
    anyDeviation && heading("Deviations"),
    ...deviations.map((it) => entry(view, it)),
  ].filter(Boolean);
}

export function modelControls(view) {
  const choose = (trait) => (value) => view.set({ [trait]: value });
  const miner = select("Model", choose("algorithm"), (it) => MINERS[it] ?? "Given");
  const method = select("Check", choose("method"), (it) => METHODS[it] ?? "Automatic");
  const noise = slider(view, "noise", "Noise", { min: 0, max: 1, step: 0.05, live: false });
  const settings = h(".wb-section", {}, miner.element, method.element, noise.element);
  const element = h(".wb-section");
  const changed = changeDetector();
  function draw({ view: name, content, filters, given }) {
    element.hidden = !["petri", "bpmn"].includes(name);
    settings.hidden = element.hidden || !filters;
    if (element.hidden) return;
    miner.show([...(given ? [null] : []), ...Object.keys(MINERS)], view.get("algorithm"));
    method.show([null, ...Object.keys(METHODS)], view.get("method"));
    noise.show(0, `${Math.round(100 * view.get("noise"))}%`);
    noise.element.hidden = view.get("algorithm") === null;
    if (!changed(content)) return;
    element.replaceChildren(...(content.fit ? findings(view, content.fit) : [content.problem ?? ""]));
  }
  return { settings, element, draw };
}
