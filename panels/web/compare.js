// The open audit against another of the same people.

import { DotPlot } from "./charts.js";
import { Table } from "./exhibits.js";
import * as format from "./format.js";
import { toneOf } from "./groups.js";
import { useAuditAnswer, usePickedAudits, useSession, useSetting } from "./server.js";
import { StaleNotices } from "./stale.js";
import {
  Answered,
  AttributePick,
  Card,
  Column,
  Columns,
  ConceptPick,
  firstAttribute,
  h,
  Hint,
  mui,
  Pick,
  Row,
  Small,
  swatchOf,
  useColours,
} from "./ui.js";
import { SideBySide } from "./versions.js";

const { Alert, Typography } = mui;

function Moved({ n, changed, about, group, children }) {
  const { show } = useSession();
  const colour = useColours()[changed === "gained" ? "better" : "worse"];
  const target = { group, concept: about.concept, candidate: about.candidate, changed };
  return h(
    Small,
    {
      disabled: n === 0,
      "data-cy": changed,
      onClick: () => show(target),
      sx: { color: colour, fontSize: 13, textDecoration: "underline" },
    },
    children ?? format.count(n),
  );
}

function Gaps({ data, about }) {
  const { metric } = useSession();
  const said = format.of(metric);
  const colours = useColours();
  const body = data.rows.map((row, i) => {
    const group = { [about.attribute]: row.group };
    const tone = colours[data.tones[i]];
    const nowrap = (content) => h("span", { style: { whiteSpace: "nowrap" } }, content);
    const cells = [
      format.name(row.group),
      nowrap(`${said.points(row.gap_baseline)} \u2192 ${said.points(row.gap_candidate)}`),
      nowrap(said.gap(row.gap_change, row.gap_change_low, row.gap_change_high)),
      h("span", { style: { color: tone } }, row.verdict),
    ];
    if (metric.per_image) return cells;
    return [...cells, ...["gained", "lost"].map((changed) => h(Moved, { n: row[changed], changed, about, group }))];
  });
  const columns = ["Group", "Gap", "Change", "Verdict"];
  let hint = "Gaps are against the rest.";
  // People are gained and lost, and a figure of images has none.
  if (!metric.per_image) {
    columns.push("Gained", "Lost");
    hint += " Click a count to see those that only one of the models gets right.";
  }
  return h(
    Card,
    {
      name: "gaps",
      title: "Did each gap narrow?",
      hint,
      rows: data.rows,
      facts: { metric: metric.label, caution: data.differences.join(" ") },
    },
    h(Table, {
      columns,
      rows: body,
      left: [0, 3],
      rowProps: (i) => ({ "data-row": format.name(data.rows[i].group) }),
    }),
  );
}

/** Everyone's change in both errors, and in whatever else is chosen. */
function Overall({ data, about }) {
  const { audit, metric } = useSession();
  const said = format.of(metric);
  const isInBothErrors = about.concept === null && [audit.metrics[0].name, audit.other_error].includes(metric.name);
  const who = about.concept === null ? "For everyone" : `In the class ${format.name(about.concept)}`;
  const { value, low, high, n } = data.change;
  const sentence = (content, props) => h(Typography, { sx: { fontSize: 14.5, mt: 0.5 }, ...props }, content);
  const moved = (changed, model) =>
    h(
      Moved,
      { n: data[changed], changed, about },
      `${format.people(data[changed], audit.unit)} that only ${model} gets right`,
    );
  return h(
    Card,
    { name: "both-errors", title: data.title },
    data.both_errors.map((text) => sentence(text, { key: text, "data-cy": "error-change" })),
    !isInBothErrors &&
      sentence(
        `${who}, ${metric.noun} changes by ${said.gap(value, low, high)}${said.inPoints}, over ${said.counted(n)}.`,
        { "data-cy": "change" },
      ),
    h(Row, { sx: { ml: -1, gap: 0 } }, moved("gained", about.candidate), moved("lost", about.key)),
    data.notes.map((note) => h(Hint, { key: note }, note)),
  );
}

function Results({ data, about }) {
  const { audit, metric, show } = useSession();
  const said = format.of(metric);
  const chart = (width) => {
    const roomy = width > 560;
    const rows = data.rows.map((row) => ({
      label: format.name(row.group),
      swatch: swatchOf(audit, about.attribute, row.group),
      from: row.baseline,
      value: row.candidate,
      tone: row.n < audit.min_people ? "muted" : toneOf(row.change, row.change_low > 0 || row.change_high < 0, metric),
      cells: [
        said.score(row.baseline),
        said.score(row.candidate),
        roomy ? said.gap(row.change, row.change_low, row.change_high) : said.points(row.change),
      ],
      onPress: () =>
        show({
          group: { [about.attribute]: row.group },
          concept: about.concept,
          ...(metric.per_image ? {} : { candidate: about.candidate, changed: "either" }),
        }),
    }));
    return h(DotPlot, {
      rows,
      width,
      columns: [
        ["Before", 50],
        ["After", 46],
        ["Change", roomy ? 150 : 56],
      ],
    });
  };
  return h(
    Column,
    null,
    data.differences.map((text) => h(Alert, { key: text, severity: "warning", "data-cy": "difference" }, text)),
    h(Overall, { data, about }),
    about.attribute &&
      h(
        Columns,
        { least: 600 },
        h(Card, {
          name: "changes",
          title: `${metric.label} by ${format.words(about.attribute)}`,
          hint: `The ring is ${about.key} and the dot ${about.candidate}.`,
          facts: {
            marks: `the ring is ${about.key}, and the dot ${about.candidate}`,
            caution: data.differences.join(" "),
          },
          rows: data.rows,
          chart,
        }),
        h(Gaps, { data, about }),
      ),
  );
}

export default function Compare() {
  const { audit, others, metric, openForm } = useSession();
  const [picked, setPicked] = usePickedAudits("candidate");
  const [choice, setChoice] = useSetting("compare", { attribute: firstAttribute(audit), concept: null });
  const change = (name) => (value) => setChoice({ ...choice, [name]: value });
  const candidate = (others.find(({ key }) => picked?.includes(key)) ?? others[0])?.key;
  const answer = useAuditAnswer("compare", candidate && { ...choice, candidate, metric: metric.name });
  if (!candidate) {
    return h(
      Alert,
      { severity: "info", action: h(Small, { onClick: () => openForm("evaluate") }, "Evaluate") },
      "To compare, evaluate a second model of the same task on this dataset.",
    );
  }
  return h(
    Column,
    null,
    h(
      Row,
      null,
      h(Pick, {
        label: "Candidate",
        value: candidate,
        options: others.map(({ key }) => [key, key]),
        width: 200,
        onChange: (key) => setPicked([key]),
      }),
      choice.attribute && h(AttributePick, { value: choice.attribute, onChange: change("attribute") }),
      h(ConceptPick, { value: choice.concept, onChange: change("concept") }),
    ),
    h(StaleNotices, { keys: [candidate], role: "candidate" }),
    h(Answered, { answer }, (data, about) => h(Results, { data, about })),
    choice.attribute && h(SideBySide, { candidate, attribute: choice.attribute, concept: choice.concept }),
  );
}
