// The list beside the picture: the highest vertices, a search's matches, or a vertex's neighbours.

import { changeDetector, count, h, iconButton } from "../shared/dom.js";

const ARROWS = { "→": "An edge leads there", "←": "An edge comes from there", "↔": "Edges go both ways" };

export function panel(choose, point) {
  const element = h(".wb-graph-panel", { tabindex: -1, onpointerleave: () => point(null) });
  const changed = changeDetector();

  function row({ vertex, label, value, arrow }) {
    const events = {
      onclick: () => choose(vertex),
      onpointerenter: () => point(vertex),
      onfocus: () => point(vertex),
    };
    const direction = arrow && h("span.wb-muted", { title: ARROWS[arrow] }, arrow);
    return h("button.wb-button.wb-graph-row", events, direction, h("span.wb-graph-name", {}, label), h("span.wb-muted", {}, value));
  }

  function about({ name, facts }, selected, around) {
    const close = iconButton("close", "Select nothing", () => choose(null));
    const centre = h("button.wb-button.wb-graph-centre", { onclick: () => choose(selected, true) }, "Show its surroundings");
    centre.hidden = selected === around;
    const fact = ([key, value]) => h(".wb-graph-row", {}, h("span.wb-graph-name.wb-muted", {}, key), value);
    return [h(".wb-graph-row", {}, h("b.wb-graph-name", {}, name), close), ...facts.map(fact), centre];
  }

  function draw({ panel: content, selected, around }) {
    if (!changed([content, around])) return;
    const hadFocus = element.contains(document.activeElement);
    element.replaceChildren(
      ...(content.facts ? about(content, selected, around) : []),
      h(".wb-graph-heading", {}, content.heading),
      ...content.rows.map(row),
      content.more ? h(".wb-graph-row.wb-muted", {}, `and ${count(content.more)} more`) : "",
    );
    element.scrollTop = 0;
    if (hadFocus) element.focus({ preventScroll: true });
  }
  return { element, draw };
}
