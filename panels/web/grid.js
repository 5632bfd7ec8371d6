// Gaps as a heat map: concept by attribute, or attribute by attribute.

import * as format from "./format.js";
import { useAuditAnswer, useSession, useSetting } from "./server.js";
import { CHARACTER, labelWidth, rowLabel, Svg, swatch, text } from "./svg.js";
import {
  Answered,
  attributeOptions,
  Card,
  Column,
  firstAttribute,
  h,
  mui,
  Pick,
  pressable,
  Row,
  swatchOf,
  useColours,
} from "./ui.js";

// The deepest colour, in gaps that matter.
const FULL_COLOUR = 6;
const WORSE = { pale: [253, 219, 178], deep: [166, 54, 3] };
const BETTER = { pale: [198, 219, 239], deep: [8, 69, 148] };
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** The fill and the ink for a gap in those, where negative is worse. */
export function paint(gap) {
  const depth = Math.min(Math.abs(gap) / FULL_COLOUR, 1);
  const { pale, deep } = gap < 0 ? WORSE : BETTER;
  return [
    `rgb(${pale.map((start, i) => Math.round(start + (deep[i] - start) * depth))})`,
    depth > 0.55 ? "#ffffff" : "#1a1a1a",
  ];
}

function Key({ width, sign }) {
  const colours = useColours();
  const { metric } = useSession();
  const gaps = [-6, -4, -2, 2, 4, 6];
  const [low, high] = metric.best_at_zero ? ["higher", "lower"] : ["worse", "better"];
  return h(
    Svg,
    { width: Math.max(width, 400), height: 28, label: "Colour key" },
    text(4, 11, low, colours.soft, { fontSize: 11.5 }),
    gaps.map((gap, i) =>
      h(
        "g",
        { key: gap },
        h("rect", { x: 42 + i * 32, y: 2, width: 32, height: 18, fill: paint(gap)[0] }),
        text(58 + i * 32, 11, format.of(metric).tick(gap * sign * metric.margin, true), paint(gap)[1], {
          textAnchor: "middle",
          fontSize: 11,
        }),
      ),
    ),
    text(240, 11, high, colours.soft, { fontSize: 11.5 }),
    h("rect", { x: 290, y: 2, width: 24, height: 18, rx: 2, fill: colours.muted, opacity: 0.14 }),
    text(320, 11, "no evidence", colours.soft, { fontSize: 11.5 }),
  );
}

/** Arrow keys move between cells, so that the whole grid is one stop for the Tab key. */
function move(event) {
  const step = STEPS[event.key];
  if (!step || !event.target.dataset.at) return;
  event.preventDefault();
  event.stopPropagation();
  let at = event.target.dataset.at.split(",").map(Number);
  for (let tries = 0; tries < 60; tries += 1) {
    at = [at[0] + step[0], at[1] + step[1]];
    const next = event.currentTarget.querySelector(`[data-at="${at}"]`);
    if (next) return next.focus();
  }
}

function cellNote(cell, few) {
  if (few) return "too few to judge";
  return cell.evidence ? "clear" : "no evidence";
}

function HeatMap({ cells, about, width }) {
  const { audit, metric, show } = useSession();
  const said = format.of(metric);
  const colours = useColours();
  const sign = metric.higher_is_better ? 1 : -1;
  const axis = (side, attribute) => {
    const values = [...new Set(cells.map((cell) => cell[side]))];
    return values.map((value) => ({
      value,
      label: format.name(value),
      swatch: swatchOf(audit, attribute, value),
    }));
  };
  const rows = axis("row", about.rows);
  const columns = axis("column", about.columns);
  const left = labelWidth(rows, 170);
  const size = Math.max(Math.min((width - left - 2) / columns.length, 120), metric.digits > 1 ? 48 : 32);
  const tall = rows.length > 20 ? 20 : 28;
  const longest = Math.max(...columns.filter(({ value }) => value !== "unknown").map(({ label }) => label.length), 1);
  const turned = longest * CHARACTER > size - 2;
  const top =
    (turned ? Math.min(longest, 18) * CHARACTER + 12 : 20) + (columns.some((column) => column.swatch) ? 18 : 0);
  const whole = left + columns.length * size + 2;
  const first = cells.findIndex((cell) => cell.n > 0);

  const heading = ({ label, swatch: tones, value }, j) => {
    const [x, y] = [left + (j + 0.5) * size, top - (columns.some((column) => column.swatch) ? 28 : 10)];
    const shown = value === "unknown" && !turned && size < 56 ? "?" : format.clip(label, 18);
    const placing = turned ? { transform: `rotate(-90 ${x} ${y + 4})` } : { textAnchor: "middle" };
    return h(
      "g",
      { key: j },
      h("title", null, label),
      tones && swatch(tones, x - 12, top - 11, colours),
      text(x, turned ? y + 4 : y, shown, colours.text, placing),
    );
  };
  const square = (cell, k) => {
    const [i, j] = [Math.floor(k / columns.length), k % columns.length];
    const [x, y] = [left + j * size, i * tall];
    const [fill, ink] = cell.evidence ? paint((cell.value * sign) / metric.margin) : [colours.muted, colours.muted];
    const few = Math.min(cell.n, cell.n_reference) < audit.min_people;
    const note = cellNote(cell, few);
    const reading = `${rows[i].label}, ${columns[j].label}: ${said.gap(cell.value, cell.low, cell.high)}, ${said.counted(cell.n)}, ${note}`;
    const target =
      about.rows === "concept"
        ? { concept: cell.row, group: { [about.columns]: cell.column } }
        : { group: { [about.rows]: cell.row, [about.columns]: cell.column } };
    return h(
      "g",
      {
        key: k,
        ...pressable(reading, () => show(target)),
        tabIndex: k === first ? 0 : -1,
        "data-at": `${i},${j}`,
        "data-evidence": cell.evidence,
      },
      h("title", null, reading),
      h("rect", {
        className: "fairness-cell",
        x: x + 1,
        y: y + 1,
        width: size - 2,
        height: tall - 2,
        rx: 2,
        fill,
        fillOpacity: cell.evidence ? 1 : 0.14,
      }),
      text(x + size / 2, y + tall / 2, few ? "\u00b7" : said.rough(cell.value), ink, {
        textAnchor: "middle",
        fontSize: 11.5,
        fontWeight: cell.evidence ? 700 : 400,
      }),
    );
  };
  return h(
    "div",
    { onKeyDown: move },
    h(Key, { width, sign }),
    h(
      "div",
      { style: { maxHeight: "max(100vh - 440px, 260px)", overflow: "auto", scrollbarGutter: "stable" } },
      h(
        "div",
        { style: { position: "sticky", top: 0, background: colours.card, width: whole } },
        h(Svg, { width: whole, height: top, label: about.columns }, columns.map(heading)),
      ),
      h(
        Svg,
        { width: whole, height: rows.length * tall, label: "Gaps" },
        rows.map((row, i) =>
          h("g", { key: i }, h("title", null, row.label), rowLabel(row, (i + 0.5) * tall, left, colours)),
        ),
        cells.map((cell, k) => cell.n > 0 && square(cell, k)),
      ),
    ),
  );
}

export default function Grid() {
  const { audit, metric } = useSession();
  const start = firstAttribute(audit);
  const options = attributeOptions(audit);
  const down = [...(audit.concepts.length > 1 ? [["concept", "concept"]] : []), ...options];
  const [choice, setChoice] = useSetting("grid", {
    rows: down.find(([name]) => name !== start && name !== "label")?.[0],
    columns: start,
  });
  const answer = useAuditAnswer("grid", choice.rows ? { ...choice, metric: metric.name } : null);
  if (!choice.rows)
    return h(mui.Alert, { severity: "info" }, "A grid needs two attributes, or an attribute and several concepts.");
  const except = (list, taken) => list.filter(([name]) => name !== taken);
  return h(
    Column,
    null,
    h(
      Row,
      null,
      h(Pick, {
        label: "Rows",
        value: choice.rows,
        options: except(down, choice.columns),
        width: 220,
        onChange: (rows) => setChoice({ ...choice, rows }),
      }),
      h(Pick, {
        label: "Columns",
        value: choice.columns,
        options: except(options, choice.rows),
        width: 220,
        onChange: (columns) => setChoice({ ...choice, columns }),
      }),
    ),
    h(Answered, { answer }, ({ cells }, about) =>
      h(Card, {
        name: "grid",
        title: `Gap in ${metric.label}: ${format.words(about.rows)} by ${format.words(about.columns)}`,
        hint: `${metric.bounded ? "Points" : "Gaps"} against everyone else${about.rows === "concept" ? " of that concept" : ""}. Colour needs evidence, corrected for the number of cells. A dot is too few ${metric.unit}, and a blank is none.`,
        rows: cells,
        facts: { reference: about.rows === "concept" ? "everyone else of that concept" : "everyone else" },
        chart: (width) => h(HeatMap, { cells, about, width: width - 16 }),
      }),
    ),
  );
}
