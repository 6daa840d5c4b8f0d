// Moving a view of `lat`, `lon` and `span`. The projection is that of extension/spatial/viewport.py.

const RADIAN = 180 / Math.PI;
const BEND = 70;
const STRETCH = 1 / Math.cos(BEND / RADIAN);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const wrap = (lon) => lon - 360 * Math.round(lon / 360);

function northing(lat) {
  const inner = clamp(lat, -BEND, BEND);
  return Math.asinh(Math.tan(inner / RADIAN)) * RADIAN + (lat - inner) * STRETCH;
}

function latitude(y) {
  const inner = clamp(y, -northing(BEND), northing(BEND));
  return clamp(Math.atan(Math.sinh(inner / RADIAN)) * RADIAN + (y - inner) / STRETCH, -90, 90);
}

/** The view after its content is dragged by some pixels. */
export function dragged(view, right, down) {
  const degrees = view.span / view.width;
  const lat = latitude(northing(view.lat) + down * degrees);
  return { ...view, lat, lon: wrap(view.lon - right * degrees) };
}

/** The view magnified around a pixel, which stays where it is. */
export function zoomed(view, factor, x = view.width / 2, y = view.height / 2) {
  const span = clamp(view.span / factor, view.narrowest, view.widest);
  const shift = 1 - view.span / span;
  return dragged({ ...view, span }, (x - view.width / 2) * shift, (y - view.height / 2) * shift);
}

/** The SVG transform that shows what was drawn for one view in another. */
export function transform(drawn, wanted) {
  const factor = drawn.span / wanted.span;
  const pixels = wanted.width / wanted.span;
  const x = wrap(drawn.lon - wanted.lon) * pixels + (wanted.width / 2) * (1 - factor);
  const up = northing(wanted.lat) - northing(drawn.lat);
  const y = up * pixels + (wanted.height / 2) * (1 - factor);
  return `translate(${x} ${y}) scale(${factor})`;
}
