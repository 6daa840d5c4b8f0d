// The members of a field, to tick. The kernel searches and pages them. A tick applies at once.

import { changeDetector, count, h, icon, obey } from "../shared/dom.js";
import { popUp } from "../shared/menu.js";
import { stepper } from "../shared/stepper.js";

const TYPING_MILLISECONDS = 120;
const MOST_INDENTS = 8;

function filterChip(view, field) {
  const chips = [...view.element.querySelectorAll("[data-shelf=filters] .wb-chip")];
  return chips.find((chip) => chip.dataset.name === field);
}

export function openFilter(view, field) {
  let page = 0;
  let timer;
  let latest;

  async function list(to = page) {
    page = to;
    const request = (latest = view.call("_find_members", { field, search: input.value, page }));
    const found = await request;
    if (request === latest) show(found);
  }
  async function change(action, args) {
    await view.call(action, { field, ...args }).finally(list);
  }
  const keepFound = (keep) => change("_keep_found", { search: input.value, keep });

  function row({ id, label, depth, ticked }) {
    const onchange = () => change("_tick", { member: id, ticked: box.checked });
    const box = h("input", { type: "checkbox", onchange });
    box.checked = ticked;
    const onclick = () => change("_keep_one", { member: id });
    const only = h("button.wb-button", { onclick, tabindex: -1 }, "only");
    const style = { paddingLeft: `${6 + 14 * Math.min(depth, MOST_INDENTS)}px` };
    const name = h("label", { title: label, style }, box, h("span", {}, label));
    return h(".wb-member", {}, name, only);
  }
  const boxes = () => [...members.querySelectorAll("input")];

  const changed = changeDetector();
  function show({ found, pages: stretch, search, kept, total, nested }) {
    // The same members keep their elements, and so the focus and the scroll position.
    if (!changed(found.map(({ id }) => id))) {
      boxes().forEach((box, at) => (box.checked = found[at].ticked));
    } else {
      members.replaceChildren(...found.map(row));
      members.scrollTop = 0;
    }
    keep.textContent = search ? `Only these ${count(stretch.total)}` : "All";
    drop.textContent = search ? "All but these" : "None";
    // The elements of a hierarchy overlap, so they are ticked one by one.
    bulk.hidden = nested;
    tally.textContent = `${kept === total ? "All" : count(kept)} ticked`;
    pages.show(stretch);
    members.style.setProperty("--wb-count", total);
  }

  const input = h("input", {
    type: "search",
    placeholder: `Search ${field}`,
    "aria-label": "Search members",
    autofocus: "",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => list(0), TYPING_MILLISECONDS);
    },
    onkeydown: (event) => obey(event, { Enter: () => bulk.hidden || keepFound(true) }),
  });
  const keep = h("button.wb-button", { onclick: () => keepFound(true) });
  const drop = h("button.wb-button", { onclick: () => keepFound(false) });
  const bulk = h(".wb-bar", {}, keep, drop);
  const tally = h("span.wb-muted.wb-spacer");
  const members = h(".wb-members");
  const pages = stepper({ get: () => page, set: list }, "members");
  pages.element.hidden = true;

  function onkeydown(event) {
    const stops = [input, ...boxes()];
    const move = (by) => () => stops[stops.indexOf(event.target) + by]?.focus();
    obey(event, { ArrowUp: move(-1), ArrowDown: move(1) });
    event.stopPropagation();
  }
  function ontoggle({ newState }) {
    // Ticking redraws the shelves, so the chip that had the focus may be a new element by now.
    const { activeElement, body } = document;
    const isLost = activeElement === body || panel.contains(activeElement);
    if (newState === "closed" && isLost) filterChip(view, field)?.focus({ preventScroll: true });
  }
  const panel = h(
    ".wb-menu.wb-filter",
    { role: "dialog", "aria-label": `Filter ${field}`, onkeydown, ontoggle },
    h("label.wb-search", {}, icon("search"), input),
    bulk,
    members,
    h(".wb-bar.wb-footer", {}, tally, pages.element),
  );
  const anchor = filterChip(view, field);
  anchor.focus({ preventScroll: true });
  popUp(view, anchor, panel);
  list();
}
