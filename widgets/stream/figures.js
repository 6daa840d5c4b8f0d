// The heading with its buttons, the counts, and what has gone wrong.
// The buttons are built once: one that is replaced between press and release loses the click.

import { changeDetector, count, h, icon } from "../shared/dom.js";

const CONFIRM_MILLISECONDS = 4000;
const RECORDS = ["late", "rejected", "dropped", "failures", "unsent"];
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const rounded = (number) => compact.format(number);

/** Text in which `this` is code. */
export const withCode = (text) =>
  text.split(/`([^`\n]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

function stopButton(view) {
  const label = h("span", {}, "Stop");
  let timer = null;
  function reset() {
    clearTimeout(timer);
    timer = null;
    label.textContent = "Stop";
  }
  function onclick() {
    if (timer !== null) {
      reset();
      view.call("stop");
      return;
    }
    label.textContent = view.screen.kind === "rule" ? "Stop this rule?" : "Close the stream?";
    timer = setTimeout(reset, CONFIRM_MILLISECONDS);
  }
  return h("button.wb-button", { onclick }, icon("stop"), label);
}

export function heading(view) {
  const [name, origin, state] = [h("b"), h("span.wb-muted"), h("span.wb-live-state")];
  const pause = h("button.wb-button", {
    title: "Hold this view and the stream's sources. Events that code pushes still go through.",
    onclick: () => view.call("_pause", { paused: view.screen.state !== "paused" }),
  });
  const stop = stopButton(view);
  const sources = h("span.wb-muted", { title: "The stream's sources" });
  const parts = [name, origin, state, h(".wb-spacer"), sources, pause, stop];
  const element = h(".wb-bar.wb-live-heading", {}, parts);
  const changed = changeDetector();
  function draw(screen) {
    sources.textContent = screen.sources.join(", ");
    if (!changed(screen.state)) return;
    name.textContent = screen.name;
    origin.textContent = screen.kind === "rule" ? `on ${screen.stream}` : "stream";
    state.textContent = state.dataset.state = screen.state;
    const isPaused = screen.state === "paused";
    pause.replaceChildren(...(isPaused ? [icon("play"), "Resume"] : [icon("pause"), "Pause"]));
    pause.hidden = stop.hidden = !isPaused && screen.state !== "running";
  }
  return { element, draw };
}

function figure(tag, name, attributes) {
  const [value, note] = [h(".wb-live-value"), h(".wb-muted")];
  const label = h(".wb-muted", {}, name);
  const element = h(`${tag}.wb-live-figure`, { "data-name": name, ...attributes }, label, value, note);
  function show(text, detail = "") {
    if (value.textContent !== text) value.textContent = text;
    note.textContent = detail;
  }
  return { element, show };
}

export function figures(view) {
  const [events, rows, watermark] = ["events", "rows", "watermark"].map((name) => figure("div", name));
  const toggle = (name) => view.set({ records: view.get("records") === name ? null : name });
  const buttons = RECORDS.map((name) => figure("button", name, { onclick: () => toggle(name) }));
  const all = [events, rows, watermark].map((it) => it.element);
  const element = h(".wb-live-figures", {}, all, h(".wb-spacer"), buttons.map((it) => it.element));
  function draw({ kind, counts, rates, state, watermark: time }) {
    const rate = (number) => (state === "running" ? `${rounded(Number(number.toFixed(1)))}/s` : "");
    events.show(count(counts.events), rate(rates.events));
    rows.show(count(counts.rows), rate(rates.rows));
    watermark.show(time?.slice(11) ?? "–", time ? `${time.slice(0, 10)} UTC` : "");
    watermark.element.title = `${count(counts.waiting)} events wait for it, and ${count(counts.open)} windows or attempts are open.`;
    RECORDS.forEach((name, at) => {
      // The stream keeps these counts for all its rules together.
      const isShared = kind === "rule" && name !== "late" && counts[name] > 0;
      buttons[at].show(count(counts[name]), isShared ? "whole stream" : "");
      buttons[at].element.ariaPressed = view.get("records") === name;
      buttons[at].element.classList.toggle("wb-live-some", counts[name] > 0);
    });
  }
  return { element, draw };
}

export function problems() {
  const element = h("div", { role: "alert" });
  const changed = changeDetector();
  function draw(screen) {
    if (!changed(screen.problems)) return;
    const line = ({ level, text }) =>
      h(".wb-live-problem", { "data-level": level }, level === "error" ? text : withCode(text));
    element.replaceChildren(...screen.problems.map(line));
  }
  return { element, draw };
}
