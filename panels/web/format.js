// Numbers and names as text. Shares read as percentages, and their gaps as points.

const NONE = "\u2013";
const missing = (x) => x === null || x === undefined;

export const count = (n) => n.toLocaleString("en-US");
export const people = (n, unit = "people") =>
  `${count(n)} ${n !== 1 ? unit : unit === "people" ? "person" : unit.replace(/s$/, "")}`;

/** How a metric's figures are written. The server sends the end of an unbounded interval as null. */
export function of({ scale, digits, bounded, unit, label }) {
  const size = (x, places) => Math.abs(scale * x).toFixed(places);
  const score = (x) => (missing(x) ? NONE : `${x < 0 && Number(size(x, digits)) ? "\u2212" : ""}${size(x, digits)}`);
  function points(x, places = digits) {
    if (missing(x)) return NONE;
    return Number(size(x, places)) === 0 ? size(x, places) : `${x < 0 ? "\u2212" : "+"}${size(x, places)}`;
  }
  const range = (low, high, show = score) =>
    `${missing(low) ? "\u2212\u221e" : show(low)} to ${missing(high) ? "\u221e" : show(high)}`;
  return {
    score,
    points,
    range,
    rough: (x) => points(x, Math.max(digits - 1, 0)),
    gap: (value, low, high) => (missing(value) ? NONE : `${points(value)} (${range(low, high, points)})`),
    tick: (x, signed) => `${x < -1e-12 ? "\u2212" : signed && x > 1e-12 ? "+" : ""}${+size(x, digits + 3)}`,
    counted: (n) => people(n, unit),
    percent: bounded ? "%" : "",
    inPoints: bounded ? " points" : "",
    axis: bounded ? `${label}, %` : label,
    heading: unit === "people" ? "People" : "n",
  };
}

export const SHARE = { scale: 100, digits: 1, bounded: true, margin: 0.05 };
export const percent = of(SHARE).score;
export const name = (value) => (value === true ? "yes" : value === false ? "no" : String(value));
export const words = (attribute) => attribute.replaceAll("_", " ");
export const clip = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 1))}\u2026` : text);
export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
