// The headings of the pivot. A heading's `id` is what the kernel knows it by.

import { h, icon } from "../shared/dom.js";

/** The attribute `data-expands` names the axis of a heading that can be opened or closed. */
function heading(tag, axis, { id, label, expandable, expanded }, attributes, ...extra) {
  const opener = expandable && h("span.wb-opener", {}, icon("next"));
  const state = expandable && { "data-expands": axis, "aria-expanded": String(expanded) };
  const name = h(".wb-name", {}, opener, h("span", { title: label }, label), extra);
  return h(tag, { "data-id": id, tabindex: -1, ...state, ...attributes }, name);
}

export function rowHeading(row, nested, forecasts) {
  const indent = 18 * (row.depth + (nested && !row.expandable && !row.total));
  const style = { paddingLeft: `${10 + indent}px` };
  // The keyboard has F for it, so it need not be read out with every heading.
  const hint = { title: "Forecast this (F)", "aria-hidden": "true" };
  const forecast = forecasts && h("span.wb-forecast-this", hint, icon("trend"));
  return heading("th", "rows", row, { scope: "row", style }, forecast);
}

/** One row for each level of the columns, and one for the measures if there are several. */
export function headerRows({ corner, columns, measures, sort }) {
  const several = measures.length > 1;
  const depths = Math.max(...columns.map(({ depth }) => depth)) + 1;
  const measuresOnly = columns.length === 1 && columns[0].total;
  const levels = measuresOnly ? [] : Array.from({ length: depths }, () => []);
  const measureRow = several || measuresOnly ? [] : null;

  function sorter(column, measure, shown, attributes) {
    const sorted = sort?.column === column.id && sort.measure === measure && sort.direction;
    const sorts = { scope: "col", "data-sorts": measure, "aria-sort": sorted, ...attributes };
    return heading("th.wb-right", "columns", shown, sorts, icon(sorted || "descending"));
  }
  function lowest(column, shown, level) {
    const span = { colspan: measures.length, rowspan: depths - level };
    const cell = several
      ? heading("th.wb-span", "columns", shown, { scope: "colgroup", ...span })
      : sorter(column, measures[0], shown, span);
    levels[level].push(cell);
  }
  columns.forEach((column, at) => {
    const { id, depth } = column;
    measureRow?.push(...measures.map((label) => sorter(column, label, { id, label })));
    if (measuresOnly) return;
    const after = columns.findIndex((other, next) => next > at && other.depth <= depth);
    const width = (after < 0 ? columns.length : after) - at;
    if (width === 1) return lowest(column, column, depth);
    const span = { scope: "colgroup", colspan: width * measures.length };
    levels[depth].push(heading("th.wb-span", "columns", column, span));
    lowest(column, { id, label: "Total" }, depth + 1);
  });

  const rows = measureRow ? [...levels, measureRow] : levels;
  rows[0].unshift(h("td.wb-corner", { rowspan: rows.length, title: corner }, corner));
  rows[0].push(h("td.wb-filler", { rowspan: rows.length }));
  return rows.map((cells) => h("tr", {}, cells));
}
