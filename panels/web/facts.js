// What a download says of its source, as it no longer has the panel's header and controls above it.

import * as format from "./format.js";

const HEADINGS = { adjusted_for: "Among people alike in" };

/** The audits that a question draws on. A suite names its own, and a comparison adds one. */
function sourcesOf(question, audit) {
  if (question.models) return { audits: question.models.join(", ") };
  // Of models side by side, only the answer can tell which are shown, and at what thresholds.
  if (question.beside) return {};
  return {
    audit: audit.key,
    threshold: audit.threshold,
    candidate: question.candidate,
    baseline: question.baseline,
  };
}

/** The facts that apply, by name. `question` is what the server was asked, and `more` what only the card knows. */
export function factsOf({ audit, audits }, question, more) {
  const used = question.models ?? [audit.key, question.candidate, question.baseline, ...(question.beside ?? [])];
  const stale = audits.filter((listed) => listed.stale && used.includes(listed.key)).map(({ key }) => key);
  const hasConcept = question.concept !== null && question.concept !== undefined;
  const facts = {
    ...sourcesOf(question, audit),
    data: audit.synthetic && "synthetic",
    stale: stale.join(", "),
    subset: audit.subset,
    concept: hasConcept && format.name(question.concept),
    attribute: question.attribute && format.words(question.attribute),
    group: question.group && format.groupName(question.group),
    reference: question.reference && format.groupName(question.reference),
    adjusted_for: question.adjust?.map(format.words).join(", "),
    ...more,
  };
  return Object.fromEntries(Object.entries(facts).filter(([, text]) => text));
}

/** A line for each fact, for a chart's caption. */
export function factLines(facts) {
  return Object.entries(facts).map(([name, text]) => `${HEADINGS[name] ?? format.opening(name)}: ${text}`);
}

/** The rows with a column for each fact, so that a row still says what it is once it is pasted elsewhere. */
export function withFacts(rows, facts) {
  const columns = Object.fromEntries(Object.entries(facts).map(([name, text]) => [`about_${name}`, text]));
  return rows.map((row) => ({ ...row, ...columns }));
}
