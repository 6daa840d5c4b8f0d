// The process widget. Its other half is workbench/extension/process/widget.py.

import { h, undoKeys } from "../shared/dom.js";
import { mapControls, modelControls } from "./controls.js";
import { detail } from "./detail.js";
import { dots } from "./dots.js";
import { chips, header, toolbar } from "./frame.js";
import { list } from "./lists.js";
import { picture } from "./picture.js";

export function render(view) {
  const build = (...makers) => makers.map((make) => make(view));
  const elements = (parts) => parts.map((part) => part.element);
  const top = build(header, toolbar, chips);
  const main = build(picture, list, dots);
  const [chosen, ...controls] = build(detail, mapControls, modelControls);
  const settings = controls.map((part) => part.settings);
  const side = h(".wb-side", {}, h("div", {}, settings), chosen.element, elements(controls));
  const body = h(".wb-process-body", {}, h(".wb-stage", {}, elements(main)), side);
  const element = h(".wb-process", { onkeydown: undoKeys(view) }, elements(top), body);

  function draw(screen) {
    const hadFocus = element.contains(document.activeElement);
    side.hidden = !screen.picture || !(screen.filters || screen.content.fit || screen.view === "map");
    for (const part of [...top, chosen, ...controls, ...main]) part.draw(screen);
    // A button that has done its work is gone, and the next key must not reach the notebook.
    const focused = document.activeElement;
    if (hadFocus && !(element.contains(focused) && focused.checkVisibility())) {
      element.querySelector(".wb-tabs [aria-pressed=true]").focus({ preventScroll: true });
    }
  }
  return { element, draw };
}
