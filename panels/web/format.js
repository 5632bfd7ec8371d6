// Numbers and names as text. Shares read as percentages, and their gaps as points.

const NONE = "\u2013";
const MINUS = "\u2212";
const INFINITY = "\u221e";
// A tick this close to zero is zero, but for the rounding of floats.
const NOISE = 1e-12;
const missing = (x) => x === null || x === undefined;

export const opening = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const count = (n) => n.toLocaleString("en-US");

/** A count with its unit, which is given in the plural. */
export function people(n, unit = "people") {
  if (n !== 1) return `${count(n)} ${unit}`;
  return unit === "people" ? "1 person" : `1 ${unit.replace(/s$/, "")}`;
}

/** How a metric's figures are written. The server sends the end of an unbounded interval as null. */
export function of({ scale, digits, bounded, unit = "people", label }) {
  const size = (x, places) => Math.abs(scale * x).toFixed(places);

  function score(x, places = digits) {
    if (missing(x)) return NONE;
    const shown = size(x, places);
    return x < 0 && Number(shown) !== 0 ? `${MINUS}${shown}` : shown;
  }

  function points(x, places = digits) {
    if (missing(x)) return NONE;
    const shown = size(x, places);
    if (Number(shown) === 0) return shown;
    return x < 0 ? `${MINUS}${shown}` : `+${shown}`;
  }

  function range(low, high, show = score) {
    // Ends that round to the same text would read as certainty.
    const places = low !== high && show(low) === show(high) ? digits + 2 : digits;
    const from = missing(low) ? `${MINUS}${INFINITY}` : show(low, places);
    const to = missing(high) ? INFINITY : show(high, places);
    return `${from} to ${to}`;
  }

  function tick(x, signed) {
    const shown = Number(size(x, digits + 3));
    if (x < -NOISE) return `${MINUS}${shown}`;
    return signed && x > NOISE ? `+${shown}` : `${shown}`;
  }

  const sign = bounded ? "%" : "";
  return {
    score,
    points,
    range,
    tick,
    rough: (x) => points(x, Math.max(digits - 1, 0)),
    gap: (value, low, high) => (missing(value) ? NONE : `${points(value)} (${range(low, high, points)})`),
    counted: (n) => people(n, unit),
    level: (x) => (missing(x) ? "undefined" : `${score(x)}${sign}`),
    inPoints: bounded ? " points" : "",
    axis: bounded ? `${label}, %` : label,
    heading: opening(unit),
  };
}

/** An attribute's value as text. */
export function name(value) {
  if (value === true) return "yes";
  if (value === false) return "no";
  return String(value);
}

/** Such as "hairtype: curly, in the class gymnast". */
export function groupName(group, concept = null) {
  const anyOf = (values) => [values].flat().map(name).join(" or ");
  const parts = Object.entries(group).map(([attribute, values]) => `${words(attribute)}: ${anyOf(values)}`);
  if (concept !== null) parts.push(`in the class ${name(concept)}`);
  return parts.join(", ");
}

export const SHARE = { scale: 100, digits: 1, bounded: true, margin: 0.05 };
export const percent = of(SHARE).score;
export const pValue = (p) => (p < 0.001 ? "p < 0.001" : `p = ${p.toPrecision(2)}`);
export const words = (attribute) => attribute.replaceAll("_", " ");
export const clip = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 1))}\u2026` : text);
export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
