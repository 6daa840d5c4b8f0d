// The box for the trait `horizon`.

import { h } from "../shared/dom.js";

export function horizonInput(view) {
  function onchange() {
    if (input.value && input.validity.valid) view.set({ horizon: input.valueAsNumber });
    else input.value = view.get("horizon");
  }
  const input = h("input.wb-horizon", { type: "number", min: 1, onchange });
  const element = h("label.wb-select", {}, "Horizon", input);
  return { element, show: () => (input.value = view.get("horizon")) };
}
