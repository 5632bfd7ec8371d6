// A test suite's cases against several models.

import { Exhibit, Table } from "./exhibits.js";
import * as format from "./format.js";
import { useKept } from "./kept.js";
import { useAnswer, usePickedAudits, useSession } from "./server.js";
import { StaleNotices } from "./stale.js";
import { Answered, Card, Column, h, Hint, mui, Pick, pressable, Row, Small, useColours } from "./ui.js";

/** A case's figure. `left_out` counts people, so it is not given beside a count of images. */
export function cellText({ value, text, n, left_out: leftOut }, metric) {
  if (value === null && n === 0 && !leftOut) return text;
  const counted = `${text}, n=${format.count(n)}`;
  return leftOut && !metric.per_image ? `${counted}, ${format.count(leftOut)} left out` : counted;
}

/** The metric to rank cases by. A second error that some cases cannot have stays in the second table. */
export function rankingMetric(audit, metric) {
  return metric.name === audit.other_error && metric.blind_to.length > 0 ? audit.metrics[0] : metric;
}

/** Cases by models. With `ranked`, each model's worst case is marked, and named below. */
function Scores({ name, metric, cells, summary, cases, unscored, ranked }) {
  const { audit, audits, show } = useSession();
  const colours = useColours();
  const said = format.of(metric);
  const names = [...new Set(cells.map((cell) => cell.case))];
  const cell = (caseName, { model, worst_case: worst }) => {
    if (unscored.includes(caseName)) return h("span", { style: { color: colours.worse } }, "not scored");
    const scored = cells.find((candidate) => candidate.case === caseName && candidate.model === model);
    let colour;
    if (scored.n < audit.min_people) colour = colours.muted;
    else if (ranked && caseName === worst) colour = colours.worse;
    return h("span", { style: { color: colour } }, cellText(scored, metric));
  };
  const rows = names.map((caseName) => [caseName, ...summary.map((model) => cell(caseName, model))]);
  let hint = "With 95% intervals.";
  if (ranked) {
    rows.push(
      [h("b", null, "Worst case"), ...summary.map((model) => model.worst_case ?? "\u2013")],
      [h("b", null, "Spread"), ...summary.map((model) => said.score(model.spread))],
    );
    hint += ` Cases of under ${audit.min_people} take no part in the worst case and the spread, which are point figures.`;
  }
  const rowProps = (i) => {
    const isScored = cells.some((scored) => scored.case === names[i] && scored.n > 0);
    if (!isScored) return {};
    const what = cases[names[i]];
    const target = typeof what === "string" ? { saved_view: what } : { group: what };
    const label = ranked ? `Show ${names[i]}` : `Show ${names[i]}, for ${metric.label}`;
    return pressable(label, () => show({ ...target, metric: metric.name }));
  };
  const heading = ({ model }) => (audits.some(({ key, stale }) => key === model && stale) ? `${model} (stale)` : model);
  return h(
    Card,
    { name, title: said.axis, hint, rows: cells },
    h(Table, { columns: ["Case", ...summary.map(heading)], rows, rowProps }),
  );
}

function Results({ data, cases }) {
  const { metric, summary, other } = data;
  const unscored = Object.keys(data.unscored);
  const reasons = Object.values(data.unscored);
  const notes = data.notes.filter((note) => !reasons.includes(note));
  return [
    ...reasons.map((reason) => h(mui.Alert, { key: reason, severity: "warning", "data-cy": "unscored" }, reason)),
    h(Scores, { key: "suite", name: "suite", metric, cells: data.cells, summary, cases, unscored, ranked: true }),
    other && h(Scores, { key: "other", name: "suite-other-error", ...other, summary, cases, unscored }),
    ...notes.map((note) => h(Hint, { key: note, "data-cy": "suite-note" }, note)),
    ...data.exhibits.map((exhibit, i) => h(Exhibit, { key: i, exhibit })),
  ];
}

export default function Suites() {
  const { ask, about, audit, audits, metric, openForm, refreshes, revision } = useSession();
  const { dark } = useColours();
  const stored = useAnswer(ask, "suites", {}, [refreshes, revision]);
  const [chosen, setChosen] = useKept("suite", null);
  const [picked, setPicked] = usePickedAudits("suite models");
  const names = Object.keys(stored.data ?? {});
  const name = names.includes(chosen) ? chosen : names[0];
  const alike = audits.filter(({ task }) => task === audit.task).map(({ key }) => key);
  const pickedAlike = (picked ?? []).filter((key) => alike.includes(key));
  const models = pickedAlike.length > 0 ? pickedAlike : alike;
  const asked = name && { name, models, metric: rankingMetric(audit, metric).name, view: about.view, dark };
  const answer = useAnswer(ask, "suite", asked, [revision, refreshes]);
  const create = h(Small, { onClick: () => openForm("save_suite") }, "New suite");
  const edit = (cases) => openForm("save_suite", { name, _edits: name, _kept: Object.keys(cases) });
  const pairs = (list) => list.map((key) => [key, key]);
  return h(Answered, { answer: stored }, (suites) =>
    name
      ? h(
          Column,
          null,
          h(
            Row,
            null,
            h(Pick, {
              label: "Suite",
              value: name,
              options: pairs(names),
              onChange: setChosen,
            }),
            h(Pick, {
              label: "Models",
              multiple: true,
              value: models,
              options: pairs(alike),
              width: 300,
              onChange: setPicked,
            }),
            create,
            h(Small, { onClick: () => edit(suites[name]) }, "Edit"),
            h(Small, { onClick: () => openForm("delete_suite", { name }) }, "Delete"),
          ),
          h(StaleNotices, { keys: models, role: "model" }),
          h(Answered, { answer }, (data, question) => h(Results, { data, cases: suites[question.name] ?? {} })),
        )
      : h(
          mui.Alert,
          { severity: "info", action: create },
          "A test suite is a set of named groups and saved views, on which every model is scored.",
        ),
  );
}
