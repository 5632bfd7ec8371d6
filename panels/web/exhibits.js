// Tables of text, and the charts that the server draws.

import { Card, Fragment, h, mui, useColours } from "./ui.js";

const { Box } = mui;
// A cell up to this length is a figure with its interval, and is never broken.
const LONGEST_FIGURE = 48;

/**
 * `rows` are lists of cells. The columns in `left` are aligned left, and the others right. `ruled` is for wide
 * tables of text: it draws lines between the columns, and keeps the first in sight.
 */
export function Table({ columns, rows, left = [0], ruled = false, rowProps = () => ({}) }) {
  const colours = useColours();
  const cellStyle = (tag, content, i) => ({
    textAlign: left.includes(i) ? "left" : "right",
    whiteSpace: ruled && tag === "td" && content.length <= LONGEST_FIGURE ? "nowrap" : undefined,
  });
  const line = (tag, cells) =>
    cells.map((content, i) => h(tag, { key: i, style: cellStyle(tag, content, i) }, content));
  const style = {
    width: "100%",
    borderCollapse: "collapse",
    fontSize: 12.5,
    "& :is(td, th)": { px: 0.75, py: 0.4, fontWeight: 400 },
    "& td": { borderTop: `1px solid ${colours.line}` },
    "& th": { color: colours.soft, verticalAlign: "bottom" },
    "& tr.fairness-press:is(:hover, :focus-visible)": { bgcolor: colours.hover },
    ...(ruled && {
      "& :is(td, th) + :is(td, th)": { px: 1.25, borderLeft: `1px solid ${colours.line}` },
      "& :is(td, th):first-of-type": { position: "sticky", left: 0, bgcolor: colours.card },
    }),
  };
  return h(
    Box,
    { sx: { overflowX: "auto" } },
    h(
      Box,
      { component: "table", sx: style },
      h("thead", null, h("tr", null, line("th", columns))),
      h(
        "tbody",
        null,
        rows.map((cells, i) => h("tr", { key: i, ...rowProps(i) }, line("td", cells))),
      ),
    ),
  );
}

/** An exhibit's chart and table. As an image, the chart can run nothing. */
export function Drawn({ exhibit: { title, svg, columns, cells } }) {
  const source = svg && `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return h(
    Fragment,
    null,
    svg && h("img", { src: source, alt: title, style: { display: "block", width: "100%", maxWidth: 720 } }),
    cells.length > 0 && h(Table, { columns, rows: cells, ruled: true }),
  );
}

/** `facts` are what a download says beyond the question that the exhibit answers. */
export function Exhibit({ exhibit, facts }) {
  const { title, note, rows, svg } = exhibit;
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return h(Card, { name, title, hint: note, rows, svg, facts: { ...facts, note } }, h(Drawn, { exhibit }));
}
