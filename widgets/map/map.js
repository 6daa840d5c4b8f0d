// Places on a map. Its other half is workbench/extension/spatial/widget.py.

import { count, h, iconButton, obey, select } from "../shared/dom.js";
import { layers, legend, svg, tableRows } from "./layers.js";
import { dragged, transform, zoomed } from "./viewport.js";

const REACH_PIXELS = 9;
const KEY_PIXELS = 80;
const HINT = "Drag to pan. Click, then scroll to zoom.";

/** A label that describes the dot under the pointer. */
function hoverLabel(view) {
  const element = h(".wb-map-label", { role: "tooltip", hidden: "" });
  const ring = svg("circle", { class: "wb-map-ring", r: 0 });
  let wanted = null;
  let asking = false;

  function hide() {
    wanted = null;
    element.hidden = true;
    ring.setAttribute("r", 0);
  }

  function show(at, fields) {
    const { dots, view: { width, height } } = view.screen;
    const [x, y] = [dots.x[at], dots.y[at]];
    const line = ([name, value]) => [h("span.wb-muted", {}, name), h("span", {}, value ?? "null")];
    const heading = dots.count[at] > 1 ? [h("b", {}, `One of ${count(dots.count[at])} here`)] : [];
    element.replaceChildren(...heading, ...fields.flatMap(line));
    element.hidden = false;
    const left = x > width / 2 ? x - element.offsetWidth - 12 : x + 12;
    const top = Math.max(0, Math.min(y - 12, height - element.offsetHeight));
    element.style.translate = `${left}px ${top}px`;
    for (const [name, value] of Object.entries({ cx: x, cy: y, r: 6 })) ring.setAttribute(name, value);
  }

  async function point(x, y) {
    const { dots } = view.screen;
    let [nearest, least] = [null, REACH_PIXELS];
    dots.x.forEach((dotX, at) => {
      const distance = Math.hypot(dotX - x, dots.y[at] - y);
      if (distance < least) [nearest, least] = [at, distance];
    });
    if (nearest === null) return hide();
    if (nearest === wanted) return;
    wanted = nearest;
    if (asking) return;
    asking = true;
    try {
      // One request at a time, until the answer is for the dot that the pointer is on.
      while (wanted !== null) {
        const asked = wanted;
        const fields = await view.call("describe", { row: view.screen.dots.row[asked] });
        if (asked === wanted) return show(asked, fields);
      }
    } finally {
      asking = false;
    }
  }
  return { element, ring, point, hide };
}

export function render(view) {
  const title = h("b");
  const note = h("span.wb-muted");
  const color = select("Colour", (name) => view.set({ color: name }), (name) => name ?? "(density)");
  const content = svg("g");
  const label = hoverLabel(view);
  const scale = h(".wb-map-scale");
  const picture = svg("svg", {}, content, label.ring);
  const canvas = h(".wb-map-canvas", { tabindex: 0, role: "application", "aria-label": "Map" });
  canvas.append(picture, scale, label.element);
  const key = h(".wb-map-legend");
  const rows = h("table");
  const stretch = h("span.wb-muted");
  let drawn = null;
  // Where the user has moved to. Until the kernel has drawn it, the old picture is stretched.
  let moved = null;
  let grip = null;

  const current = () => moved ?? view.screen.view;
  function place() {
    content.setAttribute("transform", transform(view.screen.view, current()));
    scale.hidden = current().span !== view.screen.view.span;
  }
  function move(to) {
    moved = to;
    label.hide();
    place();
    view.set({ center: [to.lat, to.lon], span: to.span });
  }
  function fit() {
    moved = null;
    view.set({ center: null, span: null });
  }
  const zoom = (...how) => move(zoomed(current(), ...how));
  const pan = (right, down) => move(dragged(current(), right, down));
  function pixel(event) {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    grip = pixel(event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [x, y] = pixel(event);
    if (!grip) return moved || label.point(x, y);
    pan(x - grip[0], y - grip[1]);
    grip = [x, y];
  };
  canvas.onlostpointercapture = () => (grip = null);
  canvas.onpointerleave = label.hide;
  canvas.ondblclick = (event) => zoom(2, ...pixel(event));
  // The wheel scrolls the notebook, unless the map has the focus.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !canvas.matches(":focus")) return;
    event.preventDefault();
    zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 240)), ...pixel(event));
  };
  canvas.onkeydown = (event) =>
    obey(event, {
      ArrowLeft: () => pan(KEY_PIXELS, 0),
      ArrowRight: () => pan(-KEY_PIXELS, 0),
      ArrowUp: () => pan(0, KEY_PIXELS),
      ArrowDown: () => pan(0, -KEY_PIXELS),
      "+": () => zoom(2),
      "-": () => zoom(0.5),
      0: fit,
    });
  const resized = new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (width >= 100 && width !== view.get("width")) view.set({ width });
  });
  resized.observe(canvas);
  view.signal.addEventListener("abort", () => resized.disconnect());

  function draw(screen) {
    if (screen === drawn) return;
    drawn = screen;
    if (["lat", "lon", "span"].every((name) => moved?.[name] === screen.view[name])) moved = null;
    title.textContent = screen.title;
    note.textContent = screen.note;
    color.show([null, ...screen.colors], screen.color);
    canvas.style.height = `${screen.view.height}px`;
    content.replaceChildren(...layers(screen));
    scale.textContent = screen.scale.label;
    scale.style.width = `${screen.scale.pixels}px`;
    key.replaceChildren(...legend(screen.legend));
    rows.replaceChildren(...tableRows(screen.table));
    stretch.textContent = screen.stretch;
    label.hide();
    place();
  }

  const controls = [
    color.element,
    iconButton("plus", "Zoom in", () => zoom(2)),
    iconButton("minus", "Zoom out", () => zoom(0.5)),
    iconButton("fit", "Show all", fit),
  ];
  const bar = h(".wb-bar", {}, title, note, h(".wb-spacer"), controls);
  const footer = h(".wb-bar.wb-footer", {}, stretch, h(".wb-spacer"), h("span.wb-muted", {}, HINT));
  return { element: h(".wb-map", {}, bar, canvas, key, h(".wb-map-rows", {}, rows), footer), draw };
}
