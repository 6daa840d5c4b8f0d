// The box for the trait `horizon`.

import { h } from "../shared/dom.js";

export function horizonInput(view) {
  let shown;
  // As it is typed: Lab keeps Enter from firing `change`.
  function oninput() {
    if (!input.value || !input.validity.valid) return;
    shown = input.valueAsNumber;
    view.set({ horizon: shown });
  }
  function restore() {
    input.value = shown = view.get("horizon");
  }
  // An answer to an earlier change must not wipe out what is being typed.
  const show = () => shown === view.get("horizon") || restore();
  const input = h("input.wb-horizon", { type: "number", min: 1, oninput, onblur: restore });
  return { element: h("label.wb-select", {}, "Horizon", input), show };
}
