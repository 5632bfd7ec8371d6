// One attribute: each group's score, why it loses recall, and how that depends on the thresholds.

import { Curves, DotPlot, StackedBars } from "./charts.js";
import * as format from "./format.js";
import { useAuditAnswer, useSession, useSetting } from "./server.js";
import {
  Answered,
  AttributePick,
  Card,
  Column,
  Columns,
  ConceptPick,
  firstAttribute,
  h,
  Pick,
  Row,
  swatchOf,
  valueOptions,
} from "./ui.js";

const MOST_CAUSES = 5;
const CURVES = {
  confidence: ["Recall by confidence threshold", "Confidence threshold"],
  iou: ["Recall by IoU", "IoU that a match needs"],
};

/** The name of the colour for a gap. It has none without evidence, or where neither direction is the better one. */
export function toneOf(value, evidence, metric) {
  if (!evidence || metric.best_at_zero) return undefined;
  const lower = value < 0;
  return lower === metric.higher_is_better ? "worse" : "better";
}

function Scores({ data, rows, attribute, against }) {
  const { metric } = useSession();
  const said = format.of(metric);
  const chart = (width) => {
    const roomy = width > 560;
    const gapText = ({ hollow, gap }) => {
      if (hollow) return "too few";
      return roomy ? said.gap(gap.value, gap.low, gap.high) : said.points(gap.value);
    };
    const drawn = rows.map((row) => ({
      ...row,
      tone: row.hollow || row.group === "unknown" ? "muted" : toneOf(row.gap.value, row.gap.evidence, metric),
      tip: `${row.label}: ${said.score(row.value)} (${said.range(row.low, row.high)}), ${said.counted(row.n)}. Gap ${said.gap(row.gap.value, row.gap.low, row.gap.high)}`,
      cells: [said.score(row.value), format.count(row.n), gapText(row)],
    }));
    const line = { value: data.reference.value, label: format.clip(against ?? "everyone", 16) };
    return h(DotPlot, {
      rows: drawn,
      width,
      line,
      columns: [
        ["Score", 44],
        [said.heading, 54],
        ["Gap", roomy ? 150 : 56],
      ],
    });
  };
  const table = data.rows.map(({ group, value, low, high, n, gap }) => ({
    group,
    value,
    low,
    high,
    n,
    gap: gap.value,
    gap_low: gap.low,
    gap_high: gap.high,
    p_value: gap.p_value,
    evidence: gap.evidence,
  }));
  const hint = `Lines are 95% intervals. Gaps are against ${against ?? "everyone else"}${metric.best_at_zero ? "" : ": orange is clearly worse, blue clearly better"}.`;
  const title = `${metric.label} by ${format.words(attribute)}`;
  const facts = against === undefined ? { reference: "everyone else" } : {};
  return h(Card, { name: "groups", title, hint, rows: table, chart, facts });
}

function Causes({ rows }) {
  const explained = rows.filter((row) => row.causes && row.n > 0);
  const totals = new Map();
  explained.forEach((row) => row.causes.forEach(({ cause, n }) => totals.set(cause, (totals.get(cause) ?? 0) + n)));
  const all = [...totals.keys()];
  const named =
    all.length > MOST_CAUSES ? all.sort((a, b) => totals.get(b) - totals.get(a)).slice(0, MOST_CAUSES) : all;
  const drawn = explained.map((row) => {
    const parts = Object.create(null);
    row.causes.forEach(({ cause, lost }) => {
      const part = named.includes(cause) ? cause : "other";
      parts[part] = (parts[part] ?? 0) + lost;
    });
    return { ...row, parts };
  });
  return h(Card, {
    name: "causes",
    title: "Why they were missed",
    facts: { reference: null },
    hint: all.length ? undefined : "Nobody was missed.",
    rows: explained.flatMap(({ group, causes }) => causes.map((cause) => ({ group, ...cause }))),
    chart:
      all.length > 0 &&
      ((width) =>
        h(StackedBars, {
          rows: drawn,
          width,
          causes: all.length > MOST_CAUSES ? [...named, "other"] : named,
          axis: "Recall lost, points",
        })),
  });
}

function OperatingPoint({ group, concept, reference, against }) {
  const { audit } = useSession();
  const answer = useAuditAnswer("curves", { group, concept, reference });
  return h(Answered, { answer }, (data, about) =>
    h(
      Columns,
      { least: 300 },
      Object.entries(data).map(([kind, lines]) => {
        const [[attribute, value]] = Object.entries(about.group);
        const series = [
          { label: against ?? "everyone", tone: "plain", points: lines.reference },
          { label: `${format.words(attribute)}: ${format.name(value)}`, tone: "worse", points: lines.group },
        ];
        const mark = kind === "confidence" ? audit.parameters.min_confidence : 0;
        return h(Card, {
          key: kind,
          name: `${kind}-curve`,
          title: CURVES[kind][0],
          rows: series.flatMap(({ label, points }) => points.map((point) => ({ group: label, ...point }))),
          chart: (width) =>
            h(Curves, { series, width, mark, axis: CURVES[kind][1] + (mark ? " (dashed: this audit's)" : "") }),
        });
      }),
    ),
  );
}

function Results({ data, about, focus, setFocus }) {
  const { audit, metric, show } = useSession();
  const { attribute, concept, reference } = about;
  const against = reference ? format.name(reference[attribute]) : undefined;
  const judged = data.rows.filter((row) => row.n >= audit.min_people && row.group !== "unknown");
  const lowest =
    judged.sort((a, b) => (a.value - b.value) * (metric.higher_is_better ? 1 : -1))[0] ??
    data.rows.find((row) => row.n > 0);
  const chosen = data.rows.find((row) => row.group === focus) ?? lowest;
  const rows = data.rows.map((row) => ({
    ...row,
    label: format.name(row.group),
    swatch: swatchOf(audit, attribute, row.group),
    hollow: row.n < audit.min_people,
    selected: row === chosen,
    onPress: () => {
      setFocus(row.group);
      show({ group: { [attribute]: row.group }, concept });
    },
  }));
  return h(
    Column,
    null,
    h(Columns, { least: 560 }, h(Scores, { data, rows, attribute, against }), audit.explains && h(Causes, { rows })),
    chosen &&
      audit.curves.length > 0 &&
      h(OperatingPoint, { group: { [attribute]: chosen.group }, concept, reference, against }),
  );
}

export default function Groups() {
  const { audit, metric } = useSession();
  const [choice, setChoice] = useSetting("groups", {
    attribute: firstAttribute(audit),
    concept: null,
    reference: null,
  });
  const { attribute, concept, reference, focus } = choice;
  const change = (name) => (value) => setChoice({ ...choice, [name]: value });
  const values = audit.attributes.find(({ name }) => name === attribute).values.filter((value) => value !== "unknown");
  const answer = useAuditAnswer("groups", {
    attribute,
    concept,
    metric: metric.name,
    reference: reference === null ? null : { [attribute]: reference },
  });
  return h(
    Column,
    null,
    h(
      Row,
      null,
      h(AttributePick, {
        value: attribute,
        onChange: (next) => setChoice({ attribute: next, concept, reference: null }),
      }),
      h(Pick, {
        label: "Reference",
        value: reference,
        options: [[null, "Everyone else"], ...valueOptions(values)],
        onChange: change("reference"),
      }),
      h(ConceptPick, { value: concept, onChange: change("concept") }),
    ),
    h(Answered, { answer }, (data, about) => h(Results, { data, about, focus, setFocus: change("focus") })),
  );
}
