// Panels that open under a button. They are popovers, so the edge of a short view cannot cut them.

import { h, icon, obey, save } from "./dom.js";

const MARGIN = 8;
const EXPORT_FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet" };

/** A click outside a popover closes it, and one on its own button must not open it again. */
function closeOnSecondClick(button, panel) {
  const swallow = (event) => event.stopImmediatePropagation();
  const press = () =>
    panel.isConnected && button.addEventListener("click", swallow, { once: true, capture: true });
  button.addEventListener("pointerdown", press, { once: true });
}

/** Show `panel` under `anchor`, inside the window, until it is dismissed. */
export function popUp(view, anchor, panel) {
  panel.popover = "auto";
  panel.addEventListener("toggle", ({ newState }) => newState === "closed" && panel.remove());
  panel.addEventListener("keydown", (event) => obey(event, { Escape: () => panel.hidePopover() }));
  if (anchor.matches("button")) closeOnSecondClick(anchor, panel);
  view.element.append(panel);
  panel.showPopover();
  const { left, bottom } = anchor.getBoundingClientRect();
  const edge = view.element.getBoundingClientRect().right;
  const within = (wanted, most) => `${Math.max(MARGIN, Math.min(wanted, most - MARGIN))}px`;
  panel.style.left = within(left, Math.min(innerWidth, edge) - panel.offsetWidth);
  panel.style.top = within(bottom + 2, innerHeight - panel.offsetHeight);
}

/** Items are `{label, run}`, with perhaps a `shortcut` or `checked`. A string is a heading. */
export function openMenu(view, anchor, items) {
  function entry(item) {
    if (typeof item === "string") return h(".wb-menu-heading.wb-muted", {}, item);
    function onclick() {
      menu.hidePopover();
      item.run();
    }
    const mark = item.checked ? icon("check") : h("kbd", { "aria-hidden": "true" }, item.shortcut);
    return h("button.wb-button", { onclick }, h("span.wb-spacer", {}, item.label), mark);
  }
  function move(by) {
    const at = buttons.indexOf(document.activeElement) + by;
    buttons.at(at % buttons.length).focus();
  }
  const onkeydown = (event) => obey(event, { ArrowUp: () => move(-1), ArrowDown: () => move(1) });
  const menu = h(".wb-menu", { onkeydown }, items.filter(Boolean).map(entry));
  const buttons = [...menu.querySelectorAll("button")];
  buttons[0].autofocus = true;
  popUp(view, anchor, menu);
}

/** A button that downloads what the view's `action` offers, as a file named `stem`. */
export function exportMenu(view, { title, stem, action = "_offer_export" }) {
  const items = Object.entries(EXPORT_FORMATS).map(([format, label]) => ({
    label,
    run: async () => save(await view.fetch(action, { format }), `${stem}.${format}`),
  }));
  const onclick = () => openMenu(view, button, items);
  const button = h("button.wb-button", { title, onclick }, icon("download"), "Export");
  return button;
}
