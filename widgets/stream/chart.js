// The rolling chart. Plain SVG: plotly.js comes from the kernel, which may be busy pushing events.

import { changeDetector, h, select } from "../shared/dom.js";
import { COLORWAY } from "../shared/plotly.js";
import { rounded } from "./figures.js";

const HEIGHT = 132;
const MARGIN = { top: 8, right: 56, bottom: 20, left: 56 };
const SHORTEST_MILLISECONDS = 10_000;
const DAY = 86_400_000;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** Round ends around the values, an even number of steps apart so that the middle is round too. */
function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const half = (high - low) / 2 || Math.abs(high) / 2 || 1;
  const power = 10 ** Math.floor(Math.log10(half));
  const ends = (step) => [Math.floor(low / step) * step, (Math.floor(low / step) + 2) * step];
  const options = [1, 2, 2.5, 5, 10, 20].map((factor) => ends(factor * power));
  return options.find(([, end]) => end >= high) ?? [low, high];
}

const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

function timeLabel(time, span) {
  const text = new Date(time).toISOString();
  return span > DAY ? `${text.slice(5, 10)} ${text.slice(11, 16)}` : text.slice(11, 19);
}

/** Enough digits to tell the ticks of an axis apart. */
function tickLabels(ticks) {
  const short = ticks.map(rounded);
  const isExact = ticks.every((it) => Number(it.toPrecision(3)) === Number(it.toPrecision(12)));
  return isExact ? short : ticks.map((it) => String(Number(it.toPrecision(7))));
}

function picture({ kind, series }, width) {
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const times = series.flatMap((it) => it.x);
  const last = Math.max(...times);
  const period = [Math.min(...times, kind === "rates" ? last - SHORTEST_MILLISECONDS : last), last];
  const x = scale(period, left, right);
  // Rows are far fewer than events, so each rate has an axis of its own.
  const extents = kind === "rates" ? series.map((it) => extent([0, ...it.y])) : [extent(series.flatMap((it) => it.y))];
  const parts = [0, 0.5, 1];
  const level = scale([0, 1], bottom, MARGIN.top);
  const text = (x, y, anchor, label, fill = "currentcolor") => svg("text", { x, y, fill, "text-anchor": anchor }, label);

  const rules = parts.map((part) => svg("line", { x1: left, x2: right, y1: level(part), y2: level(part) }));
  const values = extents.flatMap(([low, high], side) =>
    tickLabels(parts.map((part) => low + part * (high - low))).map((label, at) => {
      const fill = kind === "rates" ? COLORWAY[side] : undefined;
      return text(side ? right + 6 : left - 6, level(parts[at]) + 4, side ? "start" : "end", label, fill);
    }),
  );
  const length = period[1] - period[0];
  const moments = parts.map((part, at) => {
    const label = timeLabel(period[0] + part * length, length);
    return text(left + part * (right - left), HEIGHT - 4, ["start", "middle", "end"][at], label);
  });
  const marks = series.map((it, at) => {
    const y = scale(extents[at] ?? extents[0], bottom, MARGIN.top);
    const points = it.x.map((time, i) => `${x(time).toFixed(1)} ${y(it.y[i]).toFixed(1)}`);
    const isDots = kind === "dots" || points.length === 1;
    const d = isDots ? points.map((point) => `M${point}h0`).join("") : `M${points.join("L")}`;
    return svg("path", { d, stroke: COLORWAY[at], "stroke-width": isDots ? 5 : 1.6 });
  });
  const label = `Chart of ${series.map((it) => it.name).join(", ")}`;
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": label }, ...rules, ...values, ...moments, ...marks);
}

export function chart(view) {
  const chooser = select("Chart", (chart) => view.set({ chart }), (name) => name ?? "rates");
  const legend = h(".wb-live-legend.wb-muted");
  const canvas = h(".wb-live-canvas.wb-muted", { style: { height: `${HEIGHT}px` } });
  const element = h("div", {}, h(".wb-bar", {}, chooser.element, h(".wb-spacer"), legend), canvas);
  const [choicesChanged, chartChanged] = [changeDetector(), changeDetector()];

  function draw({ chart, numeric }) {
    const chosen = numeric.includes(view.get("chart")) ? view.get("chart") : null;
    if (choicesChanged([numeric, chosen])) chooser.show([null, ...numeric], chosen);
    if (!chartChanged([chart, canvas.clientWidth])) return;
    const key = ({ name }, at) => h("span", {}, h("i", { style: { background: COLORWAY[at] } }), name);
    legend.replaceChildren(...chart.series.map(key));
    const hasPoints = chart.series.some((it) => it.x.length);
    canvas.replaceChildren(hasPoints ? picture(chart, canvas.clientWidth) : "Nothing has come in while this view was open.");
  }
  const resizes = new ResizeObserver(() => draw(view.screen));
  resizes.observe(canvas);
  view.signal.addEventListener("abort", () => resizes.disconnect());
  return { element, draw };
}
