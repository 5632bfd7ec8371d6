// The open audit beside the other audits of its task, group by group.

import { Exhibit } from "./exhibits.js";
import { useAuditAnswer, useSession } from "./server.js";
import { StaleNotices } from "./stale.js";
import { Answered, Column, h, Hint, useColours } from "./ui.js";

// More columns than this would not fit, and each is an audit to open.
const MOST_OTHERS = 5;

export function SideBySide({ candidate, attribute, concept }) {
  const { others, metric } = useSession();
  const rest = others.map(({ key }) => key).filter((key) => key !== candidate);
  const beside = [candidate, ...rest].slice(0, MOST_OTHERS);
  const question = { beside, attribute, concept, metric: metric.name, dark: useColours().dark };
  const answer = useAuditAnswer("side_by_side", question);
  const nHidden = others.length - beside.length;
  return h(
    Column,
    null,
    h(StaleNotices, { keys: beside.slice(1), role: "audit" }),
    h(Answered, { answer }, ({ tables, gaps, notes, sources }) =>
      h(
        Column,
        null,
        tables.map((exhibit) => h(Exhibit, { key: exhibit.title, exhibit, facts: sources })),
        notes.map((note) => h(Hint, { key: note }, note)),
        nHidden > 0 && h(Hint, null, `Audits not shown: ${nHidden}. Choose one as the candidate to see it here.`),
        h(Exhibit, { exhibit: gaps, facts: sources }),
      ),
    ),
  );
}
