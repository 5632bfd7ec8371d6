// Any two groups against each other, with the Python call that gives the same answer.

import { DotPlot } from "./charts.js";
import * as format from "./format.js";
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
  Hint,
  mui,
  Pick,
  Row,
  Small,
  useColours,
  valueOptions,
} from "./ui.js";

const { Alert, Box, Typography } = mui;

/** Conditions (`[attribute, values]`) as a group, or null if there are none. */
export function toGroup(conditions) {
  const filled = conditions.filter(([, values]) => values.length);
  if (filled.length === 0) return null;
  return Object.fromEntries(filled.map(([name, values]) => [name, values.length === 1 ? values[0] : values]));
}

function Builder({ name, title, conditions, onChange, empty, suggested }) {
  const { audit } = useSession();
  const values = (attribute) =>
    audit.attributes
      .find((described) => described.name === attribute)
      .values.filter((value) => name === "group" || value !== "unknown");
  // An attribute can be in one condition only.
  const free = (current) =>
    attributeOptions(audit).filter(
      ([attribute]) => attribute === current || !conditions.some(([taken]) => taken === attribute),
    );
  const replace = (i, condition) => onChange(conditions.map((old, j) => (i === j ? condition : old)).filter(Boolean));
  const next = free().find(([attribute]) => attribute === suggested) ?? free()[0];
  return h(
    Card,
    { name, title, hint: conditions.length ? undefined : empty },
    conditions.map(([attribute, chosen], i) =>
      h(
        Row,
        { key: i, sx: { mt: 1.25, flexWrap: "nowrap" } },
        h(Pick, {
          label: i ? "And" : "Attribute",
          value: attribute,
          options: free(attribute),
          width: 200,
          onChange: (other) => replace(i, [other, []]),
        }),
        h(Pick, {
          label: "Is any of",
          multiple: true,
          value: chosen,
          options: valueOptions(values(attribute)),
          width: 200,
          onChange: (list) => replace(i, [attribute, list]),
        }),
        h(Small, { "aria-label": `Remove ${attribute}`, onClick: () => replace(i, null) }, "\u2715"),
      ),
    ),
    next && h(Small, { sx: { mt: 0.5 }, onClick: () => onChange([...conditions, [next[0], []]]) }, "+ Add a condition"),
  );
}

function Result({ data, about }) {
  const { audit, metric, show } = useSession();
  const said = format.of(metric);
  const colours = useColours();
  const { gap, raw } = data;
  const { group, reference, concept } = about;
  const side = (label, estimate, target) => ({
    ...estimate,
    label,
    hollow: estimate.n < audit.min_people,
    cells: [said.score(estimate.value), format.count(estimate.n)],
    onPress: () => show({ ...target, concept }),
  });
  const rows = [
    side("Group", data.group, { group }),
    side("Reference", data.reference, reference ? { group: reference } : { group, others: true }),
  ];
  const adjusted = about.adjust.length > 0;
  return h(
    Column,
    null,
    data.overlap && h(Alert, { severity: "warning", "data-cy": "overlap" }, data.overlap),
    h(
      Card,
      {
        name: "answer",
        title: data.sentence,
        facts: { metric: metric.label, note: data.overlap, ...(reference ? {} : { reference: "everyone else" }) },
        rows: [
          { side: "group", ...data.group },
          { side: "reference", ...data.reference },
          { side: "gap", ...gap },
        ],
        chart: (width) =>
          h(DotPlot, {
            rows,
            width,
            columns: [
              ["Score", 48],
              [said.heading, 58],
            ],
          }),
      },
      h(
        Typography,
        { sx: { fontSize: 14 } },
        adjusted ? "Adjusted gap " : "Gap ",
        h("b", { "data-cy": "gap" }, said.gap(gap.value, gap.low, gap.high)),
        gap.p_value !== null && `${said.inPoints}, ${format.pValue(gap.p_value)}`,
      ),
      adjusted &&
        h(
          Hint,
          null,
          `Raw gap ${said.gap(raw.value, raw.low, raw.high)}. ${said.counted(gap.n_dropped)} had nobody alike on the other side, and are left out.`,
        ),
      h(
        Hint,
        null,
        "This is not corrected for other questions that you have tried. Ask enough, and one will look clear by chance.",
      ),
    ),
    h(
      Card,
      { name: "code", title: "In Python" },
      h(
        Box,
        {
          component: "pre",
          "data-cy": "code",
          sx: {
            m: 0,
            mt: 0.5,
            p: 1,
            borderRadius: 1,
            bgcolor: colours.hover,
            fontSize: 12.5,
            maxHeight: 260,
            overflowY: "auto",
            whiteSpace: "pre-wrap",
            overflowWrap: "anywhere",
          },
        },
        data.code,
      ),
      h(Small, { onClick: () => navigator.clipboard?.writeText(data.code) }, "Copy"),
    ),
  );
}

export default function Ask() {
  const { audit, metric } = useSession();
  const [choice, setChoice] = useSetting("ask", {
    group: [[firstAttribute(audit), []]],
    reference: [],
    concept: null,
    adjust: [],
  });
  const change = (name) => (value) => setChoice({ ...choice, [name]: value });
  const group = toGroup(choice.group);
  const covariates = [
    ...(audit.concepts.length > 1 ? [["concept", "concept"]] : []),
    ...attributeOptions(audit),
  ].filter(([name]) => metric.is_mean && !(group && name in group));
  const adjust = choice.adjust.filter((name) => covariates.some(([covariate]) => covariate === name));
  const answer = useAuditAnswer(
    "question",
    group && { group, reference: toGroup(choice.reference), concept: choice.concept, adjust, metric: metric.name },
  );
  return h(
    Column,
    null,
    h(
      Columns,
      { least: 360 },
      h(Builder, {
        name: "group",
        title: "Group",
        conditions: choice.group,
        onChange: change("group"),
        empty: "Add a condition.",
      }),
      h(Builder, {
        name: "reference",
        title: "Reference",
        conditions: choice.reference,
        onChange: change("reference"),
        empty: "Everyone else whose value is known.",
        suggested: choice.group[choice.reference.length]?.[0],
      }),
    ),
    h(
      Row,
      null,
      h(ConceptPick, { value: choice.concept, onChange: change("concept") }),
      metric.is_mean &&
        h(Pick, {
          label: "Compare people alike in",
          multiple: true,
          value: adjust,
          options: covariates,
          width: 260,
          onChange: change("adjust"),
        }),
    ),
    group
      ? h(Answered, { answer }, (data, about) => h(Result, { data, about }))
      : h(Hint, null, "Choose at least one value for the group."),
  );
}
