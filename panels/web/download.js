// Saving tables as CSV and charts as SVG.

const MARGIN = 12;
const LEAST_WIDTH = 480;
const PIXELS_PER_POINT = 4 / 3;

export function save(name, type, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name.replace(/[^\w.-]+/g, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10000);
}

function cell(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  // A spreadsheet would run text that starts like a formula.
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

/** Objects as CSV text, with a column for every key. The byte order mark tells Excel that it is UTF-8. */
export function toCsv(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return `\ufeff${lines.map((line) => line.map(cell).join(",")).join("\r\n")}\r\n`;
}

export function saveCsv(name, rows) {
  save(`${name}.csv`, "text/csv", toCsv(rows));
}

/** The text in lines of at most about `most` characters. */
export function wrapped(text, most) {
  const lines = [];
  for (const word of text.split(" ")) {
    const fits = lines.length > 0 && lines.at(-1).length + word.length < most;
    if (fits) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

/** The charts that are drawn in an element, to be saved. */
export const chartsIn = (element) => [...element.querySelectorAll("svg[data-chart]")].map((svg) => svg.cloneNode(true));

/** A chart that the server drew, to be saved. Its size is given in points. */
export function chartOf(text) {
  const chart = new window.DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const [, , width, height] = chart.getAttribute("viewBox").split(" ").map(Number);
  chart.setAttribute("width", Math.round(PIXELS_PER_POINT * width));
  chart.setAttribute("height", Math.round(PIXELS_PER_POINT * height));
  return chart;
}

/** Save charts one under another, with a title above them and the lines of a caption below. */
export function saveSvg(name, { title, charts, caption }, colours) {
  const make = (tag, attributes) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([key, value]) => node.setAttribute(key, value));
    return node;
  };
  const width = Math.max(LEAST_WIDTH, ...charts.map((chart) => Number(chart.getAttribute("width"))));
  const parts = [];
  let height = MARGIN;
  function addText(text, size, style) {
    // A character is at most about 0.6 as wide as the font is high.
    for (const line of wrapped(text, width / (0.6 * size))) {
      const node = make("text", { x: MARGIN, y: height + size, "font-size": size, ...style });
      node.textContent = line;
      parts.push(node);
      height += size + 5;
    }
  }
  addText(title, 14, { fill: colours.text, "font-weight": 600 });
  for (const chart of charts) {
    chart.setAttribute("x", MARGIN);
    chart.setAttribute("y", height + 4);
    parts.push(chart);
    height += Number(chart.getAttribute("height")) + 4;
  }
  caption.forEach((text) => addText(text, 11.5, { fill: colours.soft }));
  const whole = make("svg", { width: width + 2 * MARGIN, height: height + MARGIN, "font-family": "sans-serif" });
  whole.append(make("rect", { width: "100%", height: "100%", fill: colours.card }), ...parts);
  save(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(whole));
}
