// Is there a problem, and for whom?

import { Conditions } from "./discover.js";
import { Finding, reachOf } from "./findings.js";
import * as format from "./format.js";
import { WhatWouldHelp } from "./remedies.js";
import { useAuditAnswer, useSession } from "./server.js";
import {
  Answered,
  Card,
  Column,
  Columns,
  Fragment,
  h,
  Hint,
  metricNamed,
  mui,
  pressable,
  Row,
  Small,
  Step,
  useColours,
  useEffect,
  useState,
} from "./ui.js";

const { Box, Typography } = mui;
const FIRST_FINDINGS = 8;
const FIRST_BLIND_SPOTS = 6;
const FURTHER_METRICS = 3;
const FIRST_RESTATEMENTS = 2;
const SEARCHED_AHEAD = 3;

/** The chosen metric and those of the two errors, which are always on show. */
export function leadingMetrics(audit, metric) {
  const names = [audit.metrics[0].name, audit.other_error, metric.name];
  return audit.metrics.filter(({ name }) => names.includes(name));
}

/** A list of findings for each metric that has any to show. One in which a group is worse served comes first. */
export function findingLists(audit, metric, data) {
  const chosen = { name: "findings", metric, findings: data.findings, tested: data.tested };
  const others = data.other_findings.map((other) => ({
    name: `findings-${other.metric}`,
    metric: metricNamed(audit, other.metric),
    findings: other.findings,
    tested: true,
  }));
  return data.findings.some((finding) => finding.worse) ? [chosen, ...others] : [...others, chosen];
}

export function findingsHint({ metric, findings, tested }) {
  if (!tested) return `No group could be tested for a gap in ${metric.noun}. That does not show that there is none.`;
  if (findings.length === 0) {
    return `No gap in ${metric.noun} survives correction for the search. That does not show that there is none.`;
  }
  const units = metric.bounded ? "in points, " : "";
  return `The bars are gaps against the rest, ${units}with 95% intervals. Click a finding to see its ${metric.unit}.`;
}

/** A blind spot's size, why it is one, and what would settle it. */
export function blindSpotText(spot, metric) {
  const facts = `${format.people(spot.n, metric.unit)}: ${spot.reason}.`;
  // A need of one stands for a doubt that more data would not remove.
  if (!(spot.more_needed > 1)) return facts;
  return `${facts} It needs about ${format.count(Number(spot.more_needed.toPrecision(2)))} more.`;
}

function Overall({ metric, estimate }) {
  const { show, metric: chosen } = useSession();
  const said = format.of(metric);
  const known = estimate.value !== null;
  return h(
    Box,
    {
      ...pressable(`Show everyone behind ${metric.label}`, () => show({ metric: metric.name })),
      sx: { px: 1, borderRadius: 1 },
    },
    h(Hint, null, metric.label),
    h(
      Typography,
      {
        "data-overall": metric.name,
        "data-cy": metric.name === chosen.name ? "overall" : undefined,
        sx: { fontSize: 24, fontWeight: 600, lineHeight: 1.15 },
      },
      said.level(estimate.value),
    ),
    known && h(Hint, null, `${said.range(estimate.low, estimate.high)}, ${said.counted(estimate.n)}`),
  );
}

function Headline({ metric, data }) {
  const { audit } = useSession();
  const colours = useColours();
  const leading = leadingMetrics(audit, metric);
  const further = audit.metrics.filter((other) => !leading.includes(other)).slice(0, FURTHER_METRICS);
  return h(
    Column,
    {
      sx: {
        bgcolor: colours.card,
        border: `1px solid ${colours.line}`,
        borderLeft: `4px solid ${data.worse ? colours.worse : colours.muted}`,
        borderRadius: 1.5,
        p: 1.5,
        gap: 1,
      },
    },
    h(
      Box,
      null,
      h(Typography, { component: "h2", "data-cy": "headline", sx: { fontSize: 19, fontWeight: 600 } }, data.headline),
      h(Hint, { "data-cy": "notes" }, data.notes.join(" ")),
    ),
    h(
      Row,
      { sx: { ml: -1, columnGap: 2 } },
      leading.map((shown) => h(Overall, { key: shown.name, metric: shown, estimate: data.overall[shown.name] })),
      h(
        Box,
        { sx: { px: 1 } },
        further.map((other) => {
          const { level } = format.of(other);
          return h(Hint, { key: other.name }, `${other.label}: ${level(data.overall[other.name].value)}`);
        }),
      ),
    ),
    data.statements.length > 0 && h(Hint, { "data-cy": "statements" }, data.statements.join(" ")),
  );
}

/** The weaker findings that are about much the same people. Each shows its own. */
function AlsoSeenAs({ metric, slices }) {
  const { show } = useSession();
  const [isOpen, setOpen] = useState(false);
  const more = slices.length - FIRST_RESTATEMENTS;
  const style = { px: 0.5, py: 0, textAlign: "left", textDecoration: "underline dotted", fontWeight: 400 };
  const link = ({ group, concept }, i) =>
    h(
      Small,
      { key: i, "data-cy": "restatement", sx: style, onClick: () => show({ group, concept, metric: metric.name }) },
      format.groupName(group, concept),
    );
  const toggle = { "aria-expanded": isOpen, sx: { px: 0.5, py: 0 }, onClick: () => setOpen(!isOpen) };
  return h(
    Row,
    { "data-cy": "also-seen-as", sx: { pl: 4.5, pb: 1, mt: -0.75, rowGap: 0, columnGap: 0.5 } },
    h(Hint, null, "Also seen as"),
    slices.slice(0, FIRST_RESTATEMENTS).map(link),
    more > 0 && h(Small, toggle, `and ${more} more ${isOpen ? "\u25b4" : "\u25be"}`),
    isOpen &&
      h(
        Column,
        { sx: { gap: 0, width: "100%", alignItems: "flex-start", maxHeight: 220, overflowY: "auto" } },
        slices.slice(FIRST_RESTATEMENTS).map(link),
      ),
  );
}

function More({ total, shown, onPress }) {
  return total > shown && h(Small, { onClick: onPress }, `Show all ${total}`);
}

function Findings({ name, metric, findings, tested, slices }) {
  const [shown, setShown] = useState(FIRST_FINDINGS);
  const reach = reachOf(findings.slice(0, shown));
  return h(
    Card,
    { name, title: `Findings: ${metric.label}`, hint: findingsHint({ metric, findings, tested }), rows: findings },
    findings
      .slice(0, shown)
      .map((finding, i) =>
        h(
          Fragment,
          { key: i },
          h(Finding, { metric, finding, rank: i + 1, reach }),
          finding.restates.length > 0 &&
            h(AlsoSeenAs, { metric, slices: finding.restates.map((label) => slices[label]) }),
          finding.worse && h(WhatWouldHelp, { key: finding.sentence, finding }),
        ),
      ),
    h(More, { total: findings.length, shown, onPress: () => setShown(Infinity) }),
  );
}

function BlindSpotList({ metric, title, kind, spots }) {
  const { show } = useSession();
  const colours = useColours();
  const [shown, setShown] = useState(FIRST_BLIND_SPOTS);
  if (spots.length === 0) return null;
  return h(
    Box,
    { "data-cy": kind },
    h(Typography, { component: "h4", sx: { fontSize: 13, fontWeight: 600, px: 1, py: 0.5 } }, title),
    spots.slice(0, shown).map((spot) =>
      h(
        Box,
        {
          key: spot.label,
          ...pressable(`Show ${spot.label}`, () => show({ group: spot.group, metric: metric.name })),
          "data-cy": "blind-spot",
          sx: { px: 1, py: 0.6, borderTop: `1px solid ${colours.line}` },
        },
        h(Typography, { sx: { fontSize: 13.5, overflowWrap: "anywhere" } }, format.groupName(spot.group)),
        h(Hint, null, blindSpotText(spot, metric)),
      ),
    ),
    h(More, { total: spots.length, shown, onPress: () => setShown(Infinity) }),
  );
}

function BlindSpots({ metric, spots, tested }) {
  // With nothing to list and nothing tested, an empty card would read as good news.
  if (spots.length === 0 && !tested) return null;
  const hint = spots.length
    ? "For these groups, the data neither shows a gap nor rules one out."
    : "There are none among single attributes. Smaller slices may still hide a gap.";
  return h(
    Card,
    { name: "blind-spots", title: `Blind spots: ${metric.label}`, hint, rows: spots },
    h(BlindSpotList, {
      metric,
      title: "Too few to judge",
      kind: "too-few",
      spots: spots.filter((spot) => spot.too_few),
    }),
    h(BlindSpotList, {
      metric,
      title: "Not settled",
      kind: "not-settled",
      spots: spots.filter((spot) => !spot.too_few),
    }),
  );
}

/** With no attributes there are no groups to list, so the conditions come first, and then the way on. */
function WithoutAttributes() {
  const { state, update, openForm } = useSession();
  const hint = "Look for sets of look-alikes who are missed, and plan whose attributes are worth labelling.";
  return h(
    Column,
    null,
    h(Conditions),
    h(
      Card,
      { name: "next", title: "What next", hint },
      h(
        Row,
        null,
        h(Step, { onClick: () => update({ ...state, tab: "Discover" }) }, "Go on to Discover"),
        h(Step, { onClick: () => openForm("add_attributes") }, "Add attributes from a table"),
      ),
    ),
  );
}

function Results({ data, metric }) {
  const lists = findingLists(useSession().audit, metric, data);
  if (!data.has_attributes)
    return [h(Headline, { key: "headline", metric, data }), h(WithoutAttributes, { key: "next" })];
  return [
    h(Headline, { key: "headline", metric, data }),
    h(
      Columns,
      { key: "cards", least: 560 },
      h(
        Column,
        null,
        lists.map((list) => h(Findings, { key: list.name, ...list, slices: data.slices })),
      ),
      h(Column, null, h(BlindSpots, { metric, spots: data.blind_spots, tested: data.tested }), h(Conditions)),
    ),
  ];
}

export default function Overview() {
  const { ask, about, audit, metric, version } = useSession();
  const answer = useAuditAnswer("overview", { metric: metric.name });
  // Searching takes seconds on a large audit, so the next metrics are searched while this one is being read.
  const ready = Boolean(answer.data) && about.view === null;
  useEffect(() => {
    if (ready)
      audit.metrics
        .slice(0, SEARCHED_AHEAD)
        .reduce((before, { name }) => before.then(() => ask("overview", { ...about, metric: name })), Promise.resolve())
        .catch(() => {});
  }, [ready, version]);
  return h(Answered, { answer }, (data, question) => h(Results, { data, metric: metricNamed(audit, question.metric) }));
}
