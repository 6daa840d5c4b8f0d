// Building elements. Strings become text nodes, so data can never turn into markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

const ICONS = {
  ascending: "M8 13V3M4 7l4-4 4 4",
  chart: "M3 13V8M8 13V3M13 13V6",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.5 3.5L13 4.5",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  collapse: "M3 3h10v10H3zM5.5 8h5",
  descending: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M5 7l3 3 3-3M3 13h10",
  expand: "M3 3h10v10H3zM5.5 8h5M8 5.5v5",
  filter: "M2.5 3.5h11L9.3 8.5V13l-2.6-1.3V8.5z",
  first: "M4 4v8M11 4L7 8l4 4",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  heat: "M8 2.5S4 7 4 9.7a4 4 0 0 0 8 0C12 7 8 2.5 8 2.5z",
  last: "M12 4v8M5 4l4 4-4 4",
  minus: "M3.5 8h9",
  next: "M6 4l4 4-4 4",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.5v9L12.5 8z",
  plus: "M3.5 8h9M8 3.5v9",
  previous: "M10 4L6 8l4 4",
  redo: "M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 0 0 0 7H9",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
  stop: "M4 4h8v8H4z",
  swap: "M3 5h10M10.5 2.5L13 5l-2.5 2.5M13 11H3M5.5 8.5L3 11l2.5 2.5",
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 3v10",
  trend: "M2 12l4-4 2.5 2.5L14 5M10.5 5H14v3.5",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("class", "wb-icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export function iconButton(name, label, onclick) {
  return h("button.wb-button", { title: label, "aria-label": label, onclick }, icon(name));
}

/** A labelled drop-down. `show(values, chosen)` fills it; the values may be of any type. */
export function select(label, onchoose, describe = String) {
  let values = [];
  const onchange = () => onchoose(values[input.selectedIndex]);
  const input = h("select", { "aria-label": label, onchange });
  const element = h("label.wb-select", {}, label, input);
  function show(given, chosen) {
    values = given;
    input.replaceChildren(...values.map((value) => h("option", {}, describe(value))));
    input.selectedIndex = values.indexOf(chosen);
    element.hidden = values.length === 0;
  }
  return { element, show };
}

/** Run the command for a key, if there is one, and keep the key from the notebook. */
export function obey(event, commands) {
  const command = commands[event.key];
  if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  command();
}

/** A key handler for a whole view that has the actions `undo` and `redo`. */
export function undoKeys(view) {
  return function onkeydown(event) {
    const command = event.ctrlKey || event.metaKey;
    const typing = event.target.matches("input[type=search]");
    if (command && event.key.toLowerCase() === "z" && !typing) {
      event.preventDefault();
      event.stopPropagation();
      view.call(event.shiftKey ? "redo" : "undo");
    } else if (!command && event.key.length === 1) {
      // To the notebook, a stray letter would mean "cut this cell".
      event.stopPropagation();
    }
  };
}

/** A function that says whether its data differs from that of the call before. */
export function changeDetector() {
  let last;
  return function changed(data) {
    const before = last;
    last = JSON.stringify(data);
    return last !== before;
  };
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
