// What would help a group that is worse served: another threshold, the causes of its misses, and images to train on.

import * as format from "./format.js";
import { useAuditAnswer, useSession } from "./server.js";
import { Answered, Column, h, Hint, mui, pressable, Row, Small, Step, useColours, useState } from "./ui.js";

const { Box, Typography } = mui;
const TEXT = { fontSize: 13.5, overflowWrap: "anywhere" };
const LINE = { display: "grid", gridTemplateColumns: "minmax(70px, 2fr) 3fr minmax(120px, 3fr)", columnGap: 1 };

function Heading({ children }) {
  return h(Typography, { component: "h4", sx: { fontSize: 13, fontWeight: 600 } }, children);
}

/** A labelled bar from 0 to `most`, with its figure. */
function Bar({ name, label, value, most, colour, text }) {
  const colours = useColours();
  const share = most > 0 ? (value ?? 0) / most : 0;
  return h(
    Box,
    { sx: { ...LINE, alignItems: "center" } },
    h(Typography, { sx: TEXT }, label),
    h(
      Box,
      { "aria-hidden": true, sx: { height: 8, borderRadius: 1, bgcolor: colours.line } },
      h(Box, { sx: { height: 8, borderRadius: 1, bgcolor: colour, width: `${100 * share}%` } }),
    ),
    h(Hint, { "data-figure": name, sx: { color: colours.text } }, text),
  );
}

function figureOf(metric, { value, low, high, n }) {
  const said = format.of(metric);
  if (value === null) return `undefined, ${said.counted(n)}`;
  return `${said.level(value)} (${said.range(low, high)}), ${said.counted(n)}`;
}

/** Every group's recall and the second error, at the threshold that the slider is on. */
function Thresholds({ prices, group }) {
  const colours = useColours();
  const { attribute, recall, second_error: secondError, steps, current } = prices;
  const [position, setPosition] = useState(current ?? 0);
  const step = steps[position];
  const threshold = Number(step.threshold.toPrecision(4));
  const isOfTheFinding = (value) => [group[attribute]].flat().includes(value);
  return h(
    Column,
    { sx: { gap: 0.5 } },
    h(
      Row,
      { sx: { flexWrap: "nowrap" } },
      h(Hint, null, "Lenient"),
      h("input", {
        type: "range",
        min: 0,
        max: steps.length - 1,
        value: position,
        "aria-label": "Threshold",
        "aria-valuetext": String(threshold),
        onChange: ({ target }) => setPosition(Number(target.value)),
        style: { flex: 1, minWidth: 0, accentColor: colours.better },
      }),
      h(Hint, null, "Strict"),
    ),
    h(
      Typography,
      { "data-cy": "threshold", sx: TEXT },
      `At ${threshold}${position === current ? ", the audit's own threshold" : ""}, `,
      `${recall.noun} by ${format.words(attribute)}:`,
    ),
    step.groups.map((row) =>
      h(Bar, {
        key: String(row.group),
        name: "recall",
        label: format.name(row.group),
        value: row.value,
        most: 1,
        colour: isOfTheFinding(row.group) ? colours.worse : colours.muted,
        text: figureOf(recall, row),
      }),
    ),
    h(Bar, {
      name: "cost",
      label: secondError.label,
      value: step.cost.value,
      most: steps[0].cost.value,
      colour: colours.better,
      text: figureOf(secondError, step.cost),
    }),
  );
}

function Causes({ causes, finding }) {
  const { show, audit } = useSession();
  const [metric] = audit.metrics;
  const { group, concept } = finding;
  return causes.map(({ cause, lost, n }) =>
    h(
      Box,
      {
        key: cause,
        ...pressable(`Show: ${cause}`, () => show({ group, concept, cause, metric: metric.name })),
        sx: { px: 1, py: 0.25, borderRadius: 1 },
      },
      h(Typography, { sx: TEXT }, `${format.opening(cause)}: ${format.percent(lost)} points, in ${format.people(n)}`),
    ),
  );
}

function Actions({ finding, attribute }) {
  const { openForm, about } = useSession();
  const concept = finding.concept === null ? undefined : String(finding.concept);
  const people = { audit: about.key, group: finding.group, concept };
  const action = (label, operator, params) => h(Step, { onClick: () => openForm(operator, params) }, label);
  return h(
    Column,
    { sx: { gap: 0.5 } },
    h(
      Row,
      null,
      attribute && action("Choose a threshold", "choose_threshold", { audit: about.key, attribute, concept }),
      action("Export the misses", "export", { ...people, missed: true }),
      action("Find similar images", "similar", people),
    ),
    about.view !== null && h(Hint, null, "These forms take the whole audit, and not only the view of Limit."),
  );
}

function Remedies({ finding }) {
  const { audit } = useSession();
  const answer = useAuditAnswer("remedies", { group: finding.group, concept: finding.concept });
  return h(Answered, { answer }, ({ prices, about_thresholds: aboutThresholds, causes }) => [
    h(
      Column,
      { key: "thresholds", sx: { gap: 0.5 } },
      h(Heading, null, "Another threshold, for everyone"),
      h(Hint, null, aboutThresholds),
      prices && h(Thresholds, { key: `${prices.steps.length}/${prices.current}`, prices, group: finding.group }),
    ),
    causes?.length > 0 &&
      h(
        Column,
        { key: "causes", sx: { gap: 0.25 } },
        h(Heading, null, `Where this group's ${audit.metrics[0].label} is lost`),
        h(Causes, { causes, finding }),
      ),
    h(Actions, { key: "actions", finding, attribute: prices?.attribute }),
  ]);
}

export function WhatWouldHelp({ finding }) {
  const [isOpen, setOpen] = useState(false);
  const toggle = { "aria-expanded": isOpen, sx: { px: 0.5, py: 0, ml: -0.5 }, onClick: () => setOpen(!isOpen) };
  return h(
    Box,
    { "data-cy": "what-would-help", sx: { pl: 4.5, pr: 1, pb: 1, mt: -0.75 } },
    h(Small, toggle, `What would help ${isOpen ? "\u25b4" : "\u25be"}`),
    isOpen && h(Remedies, { finding }),
  );
}
