// The kernel draws the graph. This shows it, and lights up a vertex and its neighbours.

import { h, obey } from "../shared/dom.js";
import { viewport } from "../shared/viewport.js";

const HELP = "Arrows pan, + and - zoom, 0 fits. The list beside it selects vertices.";
const TIP_OFFSET = 14;

function vertexOf({ target }) {
  const vertex = target.closest("circle")?.dataset.vertex;
  return vertex === undefined ? null : Number(vertex);
}

export function picture(view, choose) {
  const port = viewport(view);
  const { svg, element } = port;
  const tip = element.appendChild(h(".wb-graph-tip", { role: "tooltip", hidden: "" }));
  const dotOf = (vertex) => svg.querySelector(`circle[data-vertex="${vertex}"]`);

  /** Light up a vertex, or with null the selected one. */
  function point(pointed) {
    const vertex = String(dotOf(pointed) ? pointed : view.screen.selected);
    const near = new Set([vertex]);
    for (const link of svg.querySelectorAll("[data-ends]")) {
      const ends = link.dataset.ends.split(" ");
      if (link.classList.toggle("wb-near", ends.includes(vertex))) ends.forEach((end) => near.add(end));
    }
    for (const part of svg.querySelectorAll("[data-vertex]")) {
      part.classList.toggle("wb-near", near.has(part.dataset.vertex));
      part.classList.toggle("wb-selected", part.dataset.vertex === vertex);
    }
    svg.classList.toggle("wb-lit", Boolean(dotOf(vertex)));
    svg.classList.toggle("wb-few", near.size <= 25);
  }

  function hover(event) {
    const vertex = event.type === "pointerleave" ? null : vertexOf(event);
    point(vertex);
    tip.hidden = vertex === null;
    if (tip.hidden) return;
    const [label, ...values] = view.screen.tips[vertex];
    const facts = values.map((value, at) => h("div", {}, `${view.screen.tip_names[at]}: ${value}`));
    tip.replaceChildren(h("b", {}, label), ...facts);
    const box = element.getBoundingClientRect();
    const beside = (at, size, room) => (at + TIP_OFFSET + size < room ? at + TIP_OFFSET : at - TIP_OFFSET - size);
    tip.style.left = `${beside(event.clientX - box.x, tip.offsetWidth, box.width)}px`;
    tip.style.top = `${beside(event.clientY - box.y, tip.offsetHeight, box.height)}px`;
  }
  svg.tabIndex = 0;
  svg.role = "application";
  svg.addEventListener("pointerover", hover);
  svg.addEventListener("pointerleave", hover);
  svg.addEventListener("click", (event) => port.dragged() || choose(vertexOf(event)));
  svg.addEventListener("dblclick", (event) => vertexOf(event) === null || choose(vertexOf(event), true));
  svg.addEventListener("keydown", (event) => obey(event, { Escape: () => choose(null) }));

  let shown = {};
  function draw(screen) {
    if (screen.svg !== shown.svg) {
      const parsed = new DOMParser().parseFromString(screen.svg, "image/svg+xml");
      port.show(parsed.documentElement, screen.frame, { afresh: screen.note !== shown.note });
      svg.ariaLabel = `${screen.title}. ${HELP}`;
      tip.hidden = true;
    }
    const selected = dotOf(screen.selected);
    if (selected && screen.selected !== shown.selected) port.reveal(selected);
    point(null);
    shown = screen;
  }
  return { element, draw, point };
}
