// A column's heading: its name, its type and a small picture of its values.

import { count, h, icon } from "../shared/dom.js";

// With fewer rows the cells say it all.
const SUMMARY_ROWS = 6;

function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

function histogram({ bins, range }) {
  const tallest = Math.max(...bins);
  const height = (rows) => (rows ? `max(2px, ${(100 * rows) / tallest}%)` : 0);
  const bars = bins.map((rows) => h("span", { style: { height: height(rows) } }));
  // A timestamp's day is enough under the picture, unless both ends share it.
  const [low, high] = range.map((end) => end.match(/^(\d+-\d\d-\d\d) (.{8})/));
  const ends = low && high ? [low, high].map((end) => end[low[1] === high[1] ? 2 : 1]) : range;
  return {
    picture: h(".wb-histogram", {}, bars),
    labels: range[0] === range[1] ? [ends[0]] : ends,
    lines: [`From ${range[0]} to ${range[1]}`],
  };
}

function shares({ commonest, distinct }, sampled) {
  const parts = commonest.map(([, share], rank) =>
    h("span", { style: { width: `${100 * share}%`, opacity: 0.85 - 0.14 * rank } }),
  );
  return {
    picture: h(".wb-shares", {}, parts),
    labels: [`${count(distinct)}${sampled && distinct > sampled / 100 ? "+" : ""} distinct`],
    lines: commonest.map(([text, share]) => `${percent(share)}  ${text}`),
  };
}

function distribution(summary, sampled) {
  const draw = summary.bins ? histogram : summary.commonest ? shares : null;
  if (!draw) return h(".wb-distribution");
  const { picture, labels, lines } = draw(summary, sampled);
  if (sampled) lines.push(`In a sample of ${count(sampled)} rows`);
  const legend = h(".wb-legend", {}, labels.map((label) => h("span", {}, label)));
  return h(".wb-distribution", { title: lines.join("\n") }, picture, legend);
}

/** Ascending, then descending, then back to the order of the result. */
export function cycleSort(view, key) {
  const same = view.get("sort_by") === key;
  const sort_by = same && view.get("descending") ? null : key;
  view.set({ sort_by, descending: same && sort_by !== null, page: 0 });
}

export function heading(view, column, { rows, sampled }) {
  const direction = view.get("descending") ? "descending" : "ascending";
  const sort = view.get("sort_by") === column.key ? direction : null;
  const { nulls } = column.summary;
  return h(
    "th",
    { scope: "col", "aria-sort": sort },
    h(".wb-name", { title: column.key }, h("span", {}, column.name), icon(sort ?? "ascending")),
    h(".wb-type", {}, column.type, nulls > 0 && ` · ${sampled ? "~" : ""}${percent(nulls)} null`),
    rows.total >= SUMMARY_ROWS && distribution(column.summary, sampled),
  );
}
