// Numbers and names as text. Scores read as percentages, and gaps as points.

const NONE = "\u2013";
const missing = (x) => x === null || x === undefined;

export const count = (n) => n.toLocaleString("en-US");
export const people = (n) => `${count(n)} ${n === 1 ? "person" : "people"}`;
export const percent = (x) => (missing(x) ? NONE : (100 * x).toFixed(1));

export function points(x, digits = 1) {
  if (missing(x)) return NONE;
  const size = Math.abs(100 * x).toFixed(digits);
  return Number(size) === 0 ? size : `${x < 0 ? "\u2212" : "+"}${size}`;
}

export const range = (low, high, show = percent) => (missing(low) ? "" : `${show(low)} to ${show(high)}`);
export const gap = (value, low, high) => (missing(value) ? NONE : `${points(value)} (${range(low, high, points)})`);
export const name = (value) => (value === true ? "yes" : value === false ? "no" : String(value));
export const words = (attribute) => attribute.replaceAll("_", " ");
export const clip = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 1))}\u2026` : text);
export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
