// What stands above every view: the log's size and quality, the tabs, and the filters.

import { openCode } from "../shared/code.js";
import { changeDetector, count, h, icon, iconButton, plural, save } from "../shared/dom.js";
import { openMenu, popUp } from "../shared/menu.js";

const VIEWS = {
  map: "Map",
  variants: "Variants",
  cases: "Cases",
  dots: "Dotted chart",
  petri: "Petri net",
  bpmn: "BPMN",
};

function openFindings(view, anchor, findings) {
  const rows = findings.map(({ check, rows, effect }) =>
    h("tr", {}, h("th", {}, check), h("td.wb-right", {}, count(rows)), h("td", {}, effect)),
  );
  const hint = h(".wb-muted", {}, 'log.quality("check") lists the rows behind a check.');
  const attributes = { role: "dialog", "aria-label": "Quality", tabindex: -1, autofocus: "" };
  popUp(view, anchor, h(".wb-menu.wb-findings", attributes, h("table", {}, rows), hint));
}

function findingsButton(view, findings) {
  const aside = findings.reduce((sum, { aside, rows }) => sum + (aside ? rows : 0), 0);
  const label = aside ? `${plural(aside, "row")} set aside` : plural(findings.length, "finding");
  const onclick = () => openFindings(view, button, findings);
  const title = "What is doubtful in the log";
  const button = h(`button.wb-button.wb-quality`, { onclick, title }, label);
  button.classList.toggle("wb-warning", aside > 0);
  return button;
}

export function header(view) {
  const title = h("strong");
  const { columns = {}, findings = [] } = view.screen.header ?? {};
  const roles = Object.entries(columns).map(([role, name]) => `${role} = ${name}`);
  const guessed = h("span.wb-muted.wb-columns", { title: roles.join("\n") }, roles.join(" · "));
  const quality = findings.length > 0 && findingsButton(view, findings);
  const element = h(".wb-bar.wb-process-header", {}, title, guessed, quality);
  return { element, draw: (screen) => (title.textContent = screen.title) };
}

function exports(view) {
  const { view: name, picture, filters } = view.screen;
  const download = (label, action, args, file) => ({
    label,
    run: async () => save(await view.fetch(action, args), file),
  });
  const cases = (label, format) => download(label, "_offer_export", { format }, `cases.${format}`);
  return [
    download(picture ? "Picture as SVG" : "Map as SVG", "_offer_svg", {}, `${name}.svg`),
    filters && cases("Cases as CSV", "csv"),
    filters && cases("Cases as Excel", "xlsx"),
  ];
}

export function toolbar(view) {
  const { views, filters } = view.screen;
  const tabs = views.map((name) => {
    const onclick = () => view.set({ view: name, page: 0 });
    return h("button.wb-button", { onclick }, VIEWS[name]);
  });
  const undo = iconButton("undo", "Undo", () => view.call("undo"));
  const redo = iconButton("redo", "Redo", () => view.call("redo"));
  const showCode = () => openCode(view, code, { python: "Python" });
  const code = h("button.wb-button", { onclick: showCode }, icon("code"), "Code");
  const showExports = () => openMenu(view, download, exports(view));
  const download = h("button.wb-button", { onclick: showExports }, icon("download"), "Export");
  const enlarge = () => (document.fullscreenElement ? document.exitFullscreen() : view.element.requestFullscreen());
  const fullScreen = document.fullscreenEnabled && h("button.wb-button", { onclick: enlarge }, "Full screen");
  const element = h(
    ".wb-bar.wb-toolbar",
    {},
    h(".wb-group.wb-tabs", {}, tabs),
    h(".wb-spacer"),
    h(".wb-group", {}, filters && [undo, redo, code], download, fullScreen),
  );
  function draw({ history, view: shown }) {
    tabs.forEach((tab, at) => (tab.ariaPressed = views[at] === shown));
    undo.ariaDisabled = !history.undo;
    redo.ariaDisabled = !history.redo;
  }
  return { element, draw };
}

export function chips(view) {
  const element = h(".wb-bar.wb-filters");
  function chip({ text, exclude, note }, position) {
    const label = `${exclude ? "Without" : "With"} ${text}`;
    const remove = () => view.call("_remove_filter", { position });
    const parts = [icon("filter"), h("span", {}, label), h("span.wb-muted", {}, note)];
    return h(".wb-chip", { title: label }, parts, iconButton("close", `Remove: ${label}`, remove));
  }
  const changed = changeDetector();
  function draw({ filters }) {
    element.hidden = !filters?.length;
    if (changed(filters)) element.replaceChildren(...(filters ?? []).map(chip));
  }
  return { element, draw };
}
