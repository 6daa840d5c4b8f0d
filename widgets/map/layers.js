// What the kernel sends, as SVG and HTML.

import { h } from "../shared/dom.js";

const PATHS = ["land", "states", "borders", "grid", "areas", "circle"];

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** One path a colour: a line of no length with round ends is a dot. */
function dotPaths({ dots, palette }) {
  const byShade = Map.groupBy(dots.shade.keys(), (at) => dots.shade[at]);
  return [...byShade]
    .sort(([one], [other]) => one - other)
    .map(([shade, members]) =>
      svg("path", {
        class: "wb-map-dots",
        d: members.map((at) => `M${dots.x[at]} ${dots.y[at]}h0`).join(""),
        stroke: palette.at(shade),
        "stroke-width": dots.size,
      }),
    );
}

export function layers(screen) {
  return [
    ...PATHS.map((name) => svg("path", { class: `wb-map-${name}`, d: screen.paths[name] ?? "" })),
    ...dotPaths(screen),
    svg("path", { class: "wb-map-marks", d: screen.marks }),
    ...screen.labels.map(([x, y, text]) => svg("text", { x, y }, text)),
  ];
}

export function legend({ items = [], ramp, ends }) {
  const swatch = (background) => background && h("i", { style: { background } });
  if (ramp) return [h("span", {}, ends[0], h("span.wb-map-ramp", {}, ramp.map(swatch)), ends[1])];
  return items.map(([colour, text]) => h("span", {}, swatch(colour), text));
}

export function tableRows(columns) {
  const cell = (tag, right, text) =>
    h(tag, { style: { textAlign: right ? "right" : "left" } }, text ?? h("i.wb-muted", {}, "null"));
  const row = (at) => h("tr", {}, columns.map(([, right, cells]) => cell("td", right, cells[at])));
  const headings = columns.map(([name, right]) => cell("th", right, name));
  return [h("tr", {}, headings), ...columns[0][2].map((_, at) => row(at))];
}
