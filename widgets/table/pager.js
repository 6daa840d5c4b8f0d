// The footer: which rows and columns are shown, and the way to the others.

import { count, h, iconButton, plural, select } from "../shared/dom.js";

const PAGE_SIZES = [10, 25, 50, 100];

const lastPage = (total, size) => Math.max(0, Math.ceil(total / size) - 1);
const stretch = (first, size, total) =>
  `${count(first + 1)}–${count(Math.min(first + size, total))} of ${count(total)}`;

/** Move by a number of pages, which may be infinite. */
export function turn(view, pages) {
  const last = lastPage(view.screen.rows.matches, view.get("page_size"));
  const page = Math.max(0, Math.min(last, view.get("page") + pages));
  if (page !== view.get("page")) view.set({ page });
}

/** Buttons around a label. Unlike disabled ones, those at an end keep the keyboard's focus. */
function stepper(steps, move) {
  const label = h("span.wb-stretch");
  const buttons = steps.map(([icon, title, by]) =>
    iconButton(icon, title, ({ currentTarget }) => currentTarget.ariaDisabled !== "true" && move(by)),
  );
  const half = buttons.length / 2;
  const element = h(".wb-stepper", {}, buttons.slice(0, half), label, buttons.slice(half));
  function show(text, page, last) {
    label.textContent = text;
    element.hidden = last === 0;
    buttons.forEach((button, at) => (button.ariaDisabled = page === (at < half ? 0 : last)));
  }
  return { element, show };
}

export function pager(view) {
  const total = h("span.wb-total.wb-muted");
  const rows = stepper(
    [
      ["first", "First page", -Infinity],
      ["previous", "Previous page", -1],
      ["next", "Next page", 1],
      ["last", "Last page", Infinity],
    ],
    (pages) => turn(view, pages),
  );
  const columns = stepper(
    [
      ["previous", "Previous columns", -1],
      ["next", "Next columns", 1],
    ],
    (pages) => view.set({ column_page: Math.max(0, view.get("column_page") + pages) }),
  );
  const sizes = select("Rows", (size) =>
    view.set({ page_size: size, page: Math.floor(view.screen.rows.first / size) }),
  );
  const controls = [columns, sizes, rows].map((control) => control.element);
  const element = h(".wb-bar.wb-footer", {}, total, h(".wb-spacer"), controls);

  function draw(screen) {
    const { first, matches } = screen.rows;
    const all = plural(screen.rows.total, "row");
    const found = matches === screen.rows.total ? all : `${count(matches)} of ${all}`;
    const wide = screen.columnPages;
    const sampled = screen.sampled && !screen.chart && "Distributions from a sample";
    const notes = [`${found} × ${plural(wide.total, "column")}`, sampled, screen.caption];
    total.textContent = notes.filter(Boolean).join(" · ");

    const size = view.get("page_size");
    rows.show(stretch(first, size, matches), Math.floor(first / size), lastPage(matches, size));
    const offered = [...new Set([...PAGE_SIZES, size])].sort((a, b) => a - b);
    sizes.show(matches > Math.min(size, PAGE_SIZES[1]) ? offered : [], size);
    const text = `Columns ${stretch(wide.first, wide.size, wide.total)}`;
    columns.show(text, wide.first / wide.size, lastPage(wide.total, wide.size));
    if (screen.chart) controls.forEach((control) => (control.hidden = true));
  }
  return { element, draw };
}
