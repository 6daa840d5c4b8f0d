// The footer: which rows and columns are shown, and the way to the others.

import { count, h, plural, select } from "../shared/dom.js";
import { lastPage, traitStepper } from "../shared/stepper.js";

const PAGE_SIZES = [10, 25, 50, 100];

/** Move by a number of pages, which may be infinite. */
export function turn(view, pages) {
  const last = lastPage(view.screen.rows.matches, view.get("page_size"));
  const page = Math.max(0, Math.min(last, view.get("page") + pages));
  if (page !== view.get("page")) view.set({ page });
}

export function pager(view) {
  const total = h("span.wb-total.wb-muted");
  const rows = traitStepper(view, "page", "page", { ends: true });
  const columns = traitStepper(view, "column_page", "columns", { prefix: "Columns " });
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
    rows.show({ first, size, total: matches });
    const offered = [...new Set([...PAGE_SIZES, size])].sort((a, b) => a - b);
    sizes.show(matches > Math.min(size, PAGE_SIZES[1]) ? offered : [], size);
    columns.show(wide);
    if (screen.chart) controls.forEach((control) => (control.hidden = true));
  }
  return { element, draw };
}
