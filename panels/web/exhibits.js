// Tables of text, and the charts that the server draws.

import { save } from "./download.js";
import { useSession } from "./server.js";
import { Card, Fragment, h, mui, Small, useColours } from "./ui.js";

const { Box } = mui;

/** `rows` are lists of cells. The columns in `left` are aligned left, and the others right. */
export function Table({ columns, rows, left = [0], rowProps = () => ({}) }) {
  const colours = useColours();
  const line = (tag, cells) =>
    cells.map((content, i) => h(tag, { key: i, style: { textAlign: left.includes(i) ? "left" : "right" } }, content));
  const style = {
    width: "100%",
    borderCollapse: "collapse",
    fontSize: 12.5,
    "& :is(td, th)": { px: 0.75, py: 0.4, fontWeight: 400 },
    "& td": { borderTop: `1px solid ${colours.line}` },
    "& th": { color: colours.soft, verticalAlign: "bottom" },
    "& tr.fairness-press:is(:hover, :focus-visible)": { bgcolor: colours.hover },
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
    cells.length > 0 && h(Table, { columns, rows: cells }),
  );
}

export function Exhibit({ exhibit }) {
  const { audit } = useSession();
  const name = exhibit.title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  const file = `${audit.synthetic ? "synthetic-" : ""}${audit.key}-${name}.svg`;
  const action =
    exhibit.svg &&
    h(
      Small,
      { "aria-label": `Download ${name} as SVG`, onClick: () => save(file, "image/svg+xml", exhibit.svg) },
      "SVG",
    );
  return h(Card, { name, title: exhibit.title, hint: exhibit.note, rows: exhibit.rows, action }, h(Drawn, { exhibit }));
}
