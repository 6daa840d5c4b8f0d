// Panning and zooming. The wheel zooms only with Ctrl or a pinch, so that the notebook scrolls.

import { h, iconButton, obey } from "./dom.js";

const PADDING = 10;
const ZOOM_STEP = 1.3;
const PAN_STEP = 60;
const CLICK_SLOP = 4;
const [SMALLEST, SMALLEST_OVERVIEW, LEGIBLE, LARGEST_FIT, LARGEST] = [0.02, 0.42, 0.8, 1.1, 4];

export function viewport(view) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const layer = svg.appendChild(document.createElementNS(svg.namespaceURI, "g"));
  let [x, y, scale] = [0, 0, 1];
  let size = [1, 1];
  let moved = false; // by the user, whose view then outlasts a change of the picture

  const apply = () => layer.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  function pan(dx, dy) {
    [x, y, moved] = [x + dx, y + dy, true];
    apply();
  }
  function zoom(factor, atX = element.clientWidth / 2, atY = element.clientHeight / 2) {
    factor = Math.min(LARGEST, Math.max(Math.min(SMALLEST, scale), scale * factor)) / scale;
    scale *= factor;
    pan((atX - x) * (1 - factor), (atY - y) * (1 - factor));
  }
  /** Show a box. One that would be too small to read is shown from the picture's start. */
  function frame(box, smallest) {
    const room = [element.clientWidth - 2 * PADDING, element.clientHeight - 2 * PADDING];
    if (room[0] <= 0) return;
    scale = Math.min(LARGEST_FIT, room[0] / box.width, room[1] / box.height);
    if (scale < smallest) scale = LEGIBLE;
    const start = layer.querySelector(".wb-shape")?.transform.baseVal[0].matrix ?? { e: 0, f: 0 };
    function offset(space, from, length, anchor) {
      const spare = space - length * scale;
      const centred = space / 2 - (anchor - from) * scale;
      return PADDING - from * scale + (spare >= 0 ? spare / 2 : Math.max(spare, Math.min(0, centred)));
    }
    [x, y] = [offset(room[0], box.x, box.width, start.e), offset(room[1], box.y, box.height, start.f)];
    apply();
  }
  const settle = () => moved || frame({ x: 0, y: 0, width: size[0], height: size[1] }, SMALLEST_OVERVIEW);
  function fit() {
    frame(layer.getBBox(), 0);
    moved = scale < SMALLEST_OVERVIEW;
  }
  /** Bring the middle of a part into view. */
  function reveal(part) {
    const [inner, outer] = [part, element].map((it) => it.getBoundingClientRect());
    const [across, down] = [inner.x + inner.width / 2 - outer.x, inner.y + inner.height / 2 - outer.y];
    const shift = (at, length) => (at < 0 || at > length ? length / 2 - at : 0);
    const [dx, dy] = [shift(across, outer.width), shift(down, outer.height)];
    if (dx || dy) pan(dx, dy);
  }

  function onwheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = element.getBoundingClientRect();
    const amount = Math.max(-30, Math.min(30, event.deltaY));
    zoom(Math.exp(-amount / 120), event.clientX - left, event.clientY - top);
  }
  let pointer = null;
  function onpointermove(event) {
    if (!pointer || event.buttons !== 1) return;
    const [dx, dy] = [event.clientX - pointer.clientX, event.clientY - pointer.clientY];
    if (!svg.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < CLICK_SLOP) return;
    svg.setPointerCapture(event.pointerId);
    pointer = event;
    pan(dx, dy);
  }
  svg.addEventListener("pointerdown", (event) => (pointer = event));
  svg.addEventListener("pointermove", onpointermove);
  /** Whether the click that is being handled ended a drag. */
  const dragged = () => pointer?.type === "pointermove";

  const keys = {
    "+": () => zoom(ZOOM_STEP),
    "=": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
    0: fit,
    ArrowLeft: () => pan(PAN_STEP, 0),
    ArrowRight: () => pan(-PAN_STEP, 0),
    ArrowUp: () => pan(0, PAN_STEP),
    ArrowDown: () => pan(0, -PAN_STEP),
  };
  const buttons = [
    iconButton("plus", "Zoom in (or Ctrl and the wheel)", keys["+"]),
    iconButton("minus", "Zoom out", keys["-"]),
    iconButton("fit", "Fit", fit),
  ];
  const onkeydown = (event) => obey(event, keys);
  const element = h(".wb-viewport", { onwheel, onkeydown }, svg, h(".wb-zoom", {}, buttons));

  const resizes = new ResizeObserver(settle);
  resizes.observe(element);
  view.signal.addEventListener("abort", () => resizes.disconnect());

  function show(picture, layoutSize, { afresh }) {
    const isSame = String(size) === String(layoutSize);
    // A point of the picture that was in the middle stays there, in proportion.
    if (moved && !afresh && !isSame) {
      const middle = [element.clientWidth / 2, element.clientHeight / 2];
      [x, y] = [x, y].map((at, axis) => middle[axis] - ((middle[axis] - at) * layoutSize[axis]) / size[axis]);
      apply();
    }
    size = layoutSize;
    layer.setAttribute("font-family", picture.getAttribute("font-family"));
    layer.replaceChildren(...picture.children);
    if (afresh) moved = false;
    if (afresh || !isSame) settle();
  }
  return { element, svg, show, reveal, dragged };
}
