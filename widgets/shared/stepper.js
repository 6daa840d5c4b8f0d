// Buttons that turn pages, around a label that says which stretch is shown.

import { count, h, iconButton } from "./dom.js";

const STEPS = [
  ["first", "First", -Infinity],
  ["previous", "Previous", -1],
  ["next", "Next", 1],
  ["last", "Last", Infinity],
];

export const lastPage = (total, size) => Math.max(0, Math.ceil(total / size) - 1);

/** `page` has `get()` and `set(page)`. Unlike disabled buttons, those at an end keep the focus. */
export function stepper(page, noun, { ends = false, prefix = "" } = {}) {
  let last = 0;
  function move(by) {
    const to = Math.max(0, Math.min(last, page.get() + by));
    if (to !== page.get()) page.set(to);
  }
  const steps = ends ? STEPS : STEPS.slice(1, -1);
  const buttons = steps.map(([icon, word, by]) =>
    iconButton(icon, `${word} ${noun}`, () => move(by)),
  );
  const half = buttons.length / 2;
  const label = h("span.wb-stretch");
  const element = h(".wb-stepper", {}, buttons.slice(0, half), label, buttons.slice(half));
  function show({ first, size, total }) {
    last = lastPage(total, size);
    const end = Math.min(first + size, total);
    label.textContent = `${prefix}${count(first + 1)}–${count(end)} of ${count(total)}`;
    element.hidden = last === 0;
    const isAtEnd = (at) => (at < half ? first === 0 : end === total);
    buttons.forEach((button, at) => (button.ariaDisabled = isAtEnd(at)));
  }
  return { element, show, move };
}

/** A stepper for the page number in a trait. */
export function traitStepper(view, trait, noun, options) {
  const page = { get: () => view.get(trait), set: (to) => view.set({ [trait]: to }) };
  return stepper(page, noun, options);
}
