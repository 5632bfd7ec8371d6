// The open audit against another of the same people.

import { DotPlot } from "./charts.js";
import * as format from "./format.js";
import { toneOf } from "./groups.js";
import { useAuditAnswer, useSession, useSetting } from "./server.js";
import {
  Answered,
  attributeOptions,
  Card,
  Column,
  Columns,
  ConceptPick,
  firstAttribute,
  h,
  mui,
  Pick,
  Row,
  Small,
  useColours,
} from "./ui.js";

const { Alert, Box, Typography } = mui;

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
  const colours = useColours();
  const cell = (tag, content, key, left) =>
    h(
      Box,
      {
        component: tag,
        key,
        sx: {
          textAlign: left ? "left" : "right",
          px: 0.75,
          py: 0.4,
          borderTop: tag === "td" ? `1px solid ${colours.line}` : 0,
          fontWeight: 400,
          color: tag === "th" ? colours.soft : undefined,
        },
      },
      content,
    );
  const line = (tag, cells) => cells.map((content, i) => cell(tag, content, i, i === 0 || i === 3));
  const body = data.rows.map((row, i) => {
    const group = { [about.attribute]: row.group };
    const tone =
      row.verdict === "narrowed"
        ? colours.better
        : /^(no clear|too few|reversed)/.test(row.verdict)
          ? colours.soft
          : colours.worse;
    const nowrap = (content) => h("span", { style: { whiteSpace: "nowrap" } }, content);
    return h(
      "tr",
      { key: i, "data-row": format.name(row.group) },
      line("td", [
        format.name(row.group),
        nowrap(`${format.points(row.gap_baseline)} \u2192 ${format.points(row.gap_candidate)}`),
        nowrap(format.gap(row.gap_change, row.gap_change_low, row.gap_change_high)),
        h("span", { style: { color: tone } }, row.verdict),
        h(Moved, { n: row.gained, changed: "gained", about, group }),
        h(Moved, { n: row.lost, changed: "lost", about, group }),
      ]),
    );
  });
  return h(
    Card,
    {
      name: "gaps",
      title: "Did each gap narrow?",
      hint: "Points against everyone else. Click a count to see the people that only one of the models finds.",
      rows: data.rows,
    },
    h(
      Box,
      { sx: { overflowX: "auto" } },
      h(
        Box,
        { component: "table", sx: { width: "100%", borderCollapse: "collapse", fontSize: 12.5 } },
        h("thead", null, h("tr", null, line("th", ["Group", "Gap", "Change", "Verdict", "Gained", "Lost"]))),
        h("tbody", null, body),
      ),
    ),
  );
}

function Results({ data, about }) {
  const { audit, metric, show } = useSession();
  const swatches = audit.attributes.find(({ name }) => name === about.attribute)?.swatches ?? {};
  const chart = (width) => {
    const roomy = width > 560;
    const rows = data.rows.map((row) => ({
      label: format.name(row.group),
      swatch: Object.hasOwn(swatches, row.group) ? swatches[row.group] : undefined,
      from: row.baseline,
      value: row.candidate,
      tone: row.n < audit.min_people ? "muted" : toneOf(row.change, row.change_low > 0 || row.change_high < 0, metric),
      cells: [
        format.percent(row.baseline),
        format.percent(row.candidate),
        roomy ? format.gap(row.change, row.change_low, row.change_high) : format.points(row.change),
      ],
      onPress: () =>
        show({
          group: { [about.attribute]: row.group },
          concept: about.concept,
          candidate: about.candidate,
          changed: "either",
        }),
    }));
    return h(DotPlot, {
      rows,
      width,
      axis: `${metric.label}, %`,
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
    data.only_baseline + data.only_candidate > 0 &&
      h(
        Alert,
        { severity: "warning" },
        `These audits are of different people. They are compared on the ${format.count(data.n)} that they share.`,
      ),
    h(
      Box,
      null,
      h(
        Typography,
        { sx: { fontSize: 15.5 } },
        `${metric.label} changes by `,
        h("b", { "data-cy": "change" }, format.gap(data.change.value, data.change.low, data.change.high)),
        ` points, over ${format.people(data.change.n)}.`,
      ),
      h(
        Row,
        { sx: { ml: -1, gap: 0 } },
        h(
          Moved,
          { n: data.gained, changed: "gained", about },
          `${format.count(data.gained)} found only by ${about.candidate}`,
        ),
        h(Moved, { n: data.lost, changed: "lost", about }, `${format.count(data.lost)} found only by ${about.key}`),
      ),
    ),
    h(
      Columns,
      { least: 600 },
      h(Card, {
        name: "changes",
        title: `${metric.label} by ${format.words(about.attribute)}`,
        hint: `The ring is ${about.key} and the dot ${about.candidate}.`,
        rows: data.rows,
        chart,
      }),
      h(Gaps, { data, about }),
    ),
  );
}

export default function Compare() {
  const { audit, audits, metric, openForm } = useSession();
  const others = audits.filter(({ key, task }) => key !== audit.key && task === audit.task);
  const [choice, setChoice] = useSetting("compare", { attribute: firstAttribute(audit), concept: null });
  const change = (name) => (value) => setChoice({ ...choice, [name]: value });
  const candidate = (others.find(({ key }) => key === choice.candidate) ?? others[0])?.key;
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
        onChange: change("candidate"),
      }),
      h(Pick, {
        label: "Attribute",
        value: choice.attribute,
        options: attributeOptions(audit),
        width: 200,
        onChange: change("attribute"),
      }),
      h(ConceptPick, { value: choice.concept, onChange: change("concept") }),
    ),
    h(Answered, { answer }, (data, about) => h(Results, { data, about })),
  );
}
