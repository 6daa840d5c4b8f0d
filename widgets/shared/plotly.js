// plotly.js, fetched from the kernel by the first chart of a page, and dressed in Lab's theme.

export const COLORWAY = [
  "#3b82d9", "#f08c2e", "#2fa37c", "#dd5560", "#9170d6", "#35b3c9", "#d3ad1c", "#d670b0",
];
const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  responsive: true,
  typesetMath: false,
};

let library;

async function load(view) {
  const source = await view.fetch("_offer_plotly");
  // The file exports itself to a CommonJS `module` if it finds one.
  const parts = ["const module = { exports: {} };\n", source, "\nexport default module.exports;"];
  const url = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
  return (await import(url).finally(() => URL.revokeObjectURL(url))).default;
}

function themed(element, layout) {
  const style = getComputedStyle(element);
  const color = (name) => style.getPropertyValue(`--wb-${name}`);
  const axis = { automargin: true, gridcolor: color("line"), zerolinecolor: color("border") };
  const defaults = {
    colorway: COLORWAY,
    font: { family: style.fontFamily, size: 12, color: color("muted") },
    margin: { t: 24, r: 16, b: 40, l: 56 },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: color("muted"), activecolor: color("accent") },
    paper_bgcolor: color("background"),
    plot_bgcolor: color("background"),
    xaxis: { ...axis, showgrid: false, title: { standoff: 10 } },
    yaxis: { ...axis, title: { standoff: 10 } },
  };
  return { ...layout, template: { layout: defaults } };
}

/** A function that draws a figure in `element`, and keeps it in step with its size and theme. */
export function plotter(view, element, onpoint, onzoom) {
  let figure;
  async function draw() {
    if (!figure || !element.offsetWidth) return;
    // Not the promise: a view whose kernel is busy or gone must not hold up the others.
    library ??= await load(view);
    // plotly writes into what it is given.
    const { data, layout } = structuredClone(figure);
    await library.react(element, data, themed(element, layout), CONFIG);
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", ({ points, event }) => onpoint?.(points[0], event));
    element.removeListener("plotly_relayout", zoomed);
    element.on("plotly_relayout", zoomed);
  }
  /** `onzoom` gets the new range of the x axis, or null where it was reset. */
  function zoomed(change) {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) {
      onzoom?.([...element.layout.xaxis.range]);
    } else if (change["xaxis.autorange"] || change["xaxis.range"]) onzoom?.(null);
  }
  let drawing = Promise.resolve();
  const redraw = () => (drawing = drawing.catch(() => {}).then(draw));

  const resizes = new ResizeObserver(() => library && redraw());
  resizes.observe(element);
  const themes = new MutationObserver(redraw);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  view.signal.addEventListener("abort", () => {
    resizes.disconnect();
    themes.disconnect();
    library?.purge(element);
  });
  return (next) => {
    figure = next;
    redraw();
  };
}
