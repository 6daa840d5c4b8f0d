// The map or the model. The kernel draws it, and this shows it and lets its parts be chosen.

import { h, obey } from "../shared/dom.js";
import { viewport } from "../shared/viewport.js";

const [SHORTEST, TALLEST] = [440, 820];
const HELP = "N and P go through the parts, Enter selects, arrows pan, + and - zoom, 0 fits.";

const choiceOf = (part) => JSON.parse(part.dataset.choice);

function key([text, colour]) {
  return h("span", {}, colour && h("i", { style: { background: colour } }), text);
}

export function picture(view) {
  const port = viewport(view);
  const { svg } = port;
  const legend = h(".wb-bar.wb-keys.wb-muted");
  const empty = h(".wb-empty.wb-muted", {}, "No cases");
  const spoken = h(".wb-unseen", { role: "status" });
  const element = h(".wb-picture.wb-content", {}, empty, port.element, legend, spoken);
  const parts = (kind = "") => [...svg.querySelectorAll(`${kind}[data-choice]`)];

  /** Fade all but a part and what it touches. */
  function spotlight(choice) {
    const activity = choice?.activity ?? choice?.deviation?.[0];
    const ends = choice?.path ?? [activity];
    let any = false;
    for (const part of parts()) {
      const own = choiceOf(part);
      const isIt = own.path ? JSON.stringify(own) === JSON.stringify(choice) : own.activity === activity;
      const touches = own.path ? activity != null && own.path.includes(activity) : ends.includes(own.activity);
      part.classList.toggle("wb-selected", isIt);
      part.classList.toggle("wb-near", isIt || touches);
      if (isIt) any = part;
    }
    svg.classList.toggle("wb-spotlit", Boolean(any) && view.screen.view === "map");
    return any;
  }

  let cursor = null;
  function step(by) {
    const all = [...parts(".wb-shape"), ...parts(".wb-link").reverse()];
    const at = all.findIndex((part) => part.dataset.choice === cursor);
    const part = all.at(at < 0 ? Math.min(by, 0) : (at + by) % all.length);
    if (!part) return;
    cursor = part.dataset.choice;
    spoken.textContent = part.querySelector("title").textContent;
    spotlight(choiceOf(part));
    port.reveal(part);
  }
  const choose = (choice) => view.set({ selected: choice ? JSON.parse(choice) : null });
  svg.tabIndex = 0;
  svg.role = "application";
  svg.addEventListener("keydown", (event) =>
    obey(event, {
      n: () => step(1),
      p: () => step(-1),
      Enter: () => choose(cursor),
      Escape: () => choose(null),
    }),
  );
  svg.addEventListener("click", ({ target }) => {
    if (!port.dragged()) choose(target.closest("[data-choice]")?.dataset.choice);
  });

  let shown = {};
  function draw({ picture, view: name, content, filters }) {
    element.hidden = !picture;
    if (!picture) return;
    empty.hidden = content.activities?.total !== 0;
    const selected = JSON.stringify(view.get("selected"));
    if (picture.svg !== shown.svg) {
      // The height is settled when a view opens, so that a slider never moves under the pointer.
      const afresh = name !== shown.name || filters?.length !== shown.filters;
      if (name !== shown.name) {
        const [width, height] = picture.size;
        const shortest = filters || content.fit ? SHORTEST : 120;
        const fitted = `min(${height}px, ${(100 * height) / width}cqw) + 30px`;
        port.element.style.minHeight = `clamp(${shortest}px, ${fitted}, ${TALLEST}px)`;
      }
      const parsed = new DOMParser().parseFromString(picture.svg, "image/svg+xml");
      port.show(parsed.documentElement, picture.size, { afresh });
      svg.ariaLabel = `${picture.title}. ${HELP}`;
      legend.replaceChildren(...picture.legend.map(key), h("span.wb-help", {}, HELP));
    }
    const part = spotlight(view.get("selected"));
    if (part && selected !== shown.selected) port.reveal(part);
    shown = { svg: picture.svg, name, selected, filters: filters?.length };
  }
  return { element, draw };
}
