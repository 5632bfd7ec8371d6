// A finding, with its sentence and its gaps as bars.

import * as format from "./format.js";
import { useSession } from "./server.js";
import { Column, h, Hint, mui, pressable, Row, useColours } from "./ui.js";

const { Typography } = mui;

/** How far from zero the bars of these findings reach. */
export function reachOf(findings) {
  const ends = (f) => [f.raw, f.adjusted, f.raw_low, f.raw_high, f.adjusted_low, f.adjusted_high];
  return Math.max(...findings.flatMap(ends).map(Math.abs));
}

/** A gap and its interval against a line at zero, on the scale that all findings share. */
export function GapBar({ metric, label, value, low, high, reach, colour }) {
  const said = format.of(metric);
  const colours = useColours();
  const x = (gap) => 70 + (64 * gap) / reach;
  return h(
    Row,
    { sx: { flexWrap: "nowrap" } },
    h(
      "svg",
      { width: 140, height: 16, "aria-hidden": true, style: { flex: "none" } },
      h("line", { x1: 4, x2: 136, y1: 8, y2: 8, stroke: colours.line }),
      h("line", { x1: 70, x2: 70, y1: 0, y2: 16, stroke: colours.muted }),
      value !== null &&
        h("line", {
          x1: x(low ?? -reach),
          x2: x(high ?? reach),
          y1: 8,
          y2: 8,
          stroke: colour,
          strokeWidth: 2.5,
          strokeLinecap: "round",
        }),
      value !== null && h("circle", { cx: x(value), cy: 8, r: 4, fill: colour }),
    ),
    h(
      Hint,
      null,
      h(
        "span",
        { style: { color: colours.text }, "data-gap": true },
        value === null ? "nobody comparable" : said.gap(value, low, high),
      ),
      ` ${label}`,
    ),
  );
}

export function Finding({ kind = "finding", metric, finding, rank, reach }) {
  const { show } = useSession();
  const colours = useColours();
  const colour = finding.worse ? colours.worse : colours.better;
  const alike = finding.adjusted_for.map((name) => (name === "concept" ? "class" : format.words(name))).join(", ");
  const fades = finding.adjusted !== null && finding.adjusted_low <= 0 && finding.adjusted_high >= 0;
  return h(
    Row,
    {
      ...pressable(`Show: ${finding.sentence}`, () =>
        show({ group: finding.group, concept: finding.concept, metric: metric.name }),
      ),
      "data-cy": kind,
      sx: { flexWrap: "nowrap", alignItems: "flex-start", p: 1, borderTop: `1px solid ${colours.line}` },
    },
    h(Typography, { sx: { color: colour, fontWeight: 700, fontSize: 14.5, minWidth: 16 } }, rank),
    h(
      Column,
      { sx: { gap: 0.25, flex: 1 } },
      h(
        Typography,
        { sx: { fontSize: 14.5, fontWeight: 600, overflowWrap: "anywhere" } },
        format.groupName(finding.group, finding.concept),
      ),
      h(Typography, { "data-cy": "sentence", sx: { fontSize: 13.5, overflowWrap: "anywhere" } }, finding.sentence),
      h(GapBar, {
        metric,
        label: "raw",
        value: finding.raw,
        low: finding.raw_low,
        high: finding.raw_high,
        reach,
        colour,
      }),
      alike &&
        h(GapBar, {
          metric,
          label: `with the same ${alike}`,
          value: finding.adjusted,
          low: finding.adjusted_low,
          high: finding.adjusted_high,
          reach,
          colour: fades ? colours.muted : colour,
        }),
      alike &&
        fades &&
        h(
          Hint,
          { sx: { fontStyle: "italic" } },
          finding.why_it_fades || "Among people who are alike in those ways, the gap is no longer clear.",
        ),
      finding.family === "exploratory" &&
        h(Hint, null, "Exploratory: one of many small slices. Confirm it on new data."),
    ),
  );
}
