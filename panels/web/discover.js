// Where the model fails when nobody has attributes: conditions, slices of look-alikes, and whom to label.

import { Finding, GapBar, reachOf } from "./findings.js";
import { useAnswer, useAuditAnswer, useSession } from "./server.js";
import { Answered, Card, Column, Fragment, h, Hint, metricNamed, mui, pressable, Row, Step, useColours } from "./ui.js";

const { Box, Typography } = mui;
const TEXT = { fontSize: 13.5, overflowWrap: "anywhere" };
const CROP = { height: 84, maxWidth: 110, objectFit: "contain", flex: "none", borderRadius: 4 };

/** The forms that lead on from each state of a label plan. The first is the next step. */
const PLAN_FORMS = {
  offered: [["plan_labels", "Plan whom to label"]],
  planned: [
    ["show_plan", "Show the people to label"],
    ["export_plan", "Write a sheet"],
    ["audit_plan", "Audit the answers"],
    ["extend_plan", "Add a round"],
    ["delete_plan", "Delete the plan"],
  ],
};

/** The answer to a question about the open audit as it is stored, whatever Limit says. */
function useWholeAuditAnswer(what) {
  const { ask, about, revision } = useSession();
  return useAnswer(ask, what, { key: about.key }, revision);
}

function SceneStep({ conditions }) {
  const { openForm, about } = useSession();
  if (conditions.scene_is_audited) return null;
  const [operator, params, label, hint] = conditions.scene_is_measured
    ? ["rerun_audit", { key: about.key }, "Rerun with the scenes", "were measured after this audit ran"]
    : ["measure_conditions", {}, "Measure the scenes", "can be measured from the pixels outside the people"];
  return h(
    Row,
    { sx: { mt: 1 } },
    h(Step, { onClick: () => openForm(operator, params) }, label),
    h(Hint, { sx: { flex: "1 1 200px" } }, `Light, contrast and sharpness ${hint}.`),
  );
}

function ConditionList({ metric, findings }) {
  const reach = reachOf(findings);
  return findings.map((finding, i) =>
    h(Finding, { key: finding.sentence, kind: "condition", metric, finding, rank: i + 1, reach }),
  );
}

/** The conditions of the photos under which the model works worse. It draws nothing for an audit without boxes. */
export function Conditions() {
  const { audit } = useSession();
  const answer = useAuditAnswer("conditions", {});
  if (answer.data === null && !answer.loading) return null;
  return h(Answered, { answer }, (conditions) => {
    if (conditions === null) return null;
    const { sentence, lists } = conditions;
    return h(
      Card,
      { name: "conditions", title: "Conditions", hint: sentence, rows: lists.flatMap(({ findings }) => findings) },
      lists.map(({ metric, findings }) =>
        h(ConditionList, { key: metric, metric: metricNamed(audit, metric), findings }),
      ),
      h(SceneStep, { conditions }),
    );
  });
}

function Slice({ one, metric, reach }) {
  const { show, openForm, about } = useSession();
  const colours = useColours();
  const title = `Slice ${one.slice}`;
  const crop = (jpeg, i) =>
    h("img", { key: i, alt: `Typical of slice ${one.slice}`, src: `data:image/jpeg;base64,${jpeg}`, style: CROP });
  const keep = () => openForm("keep_slice", { key: about.key, slice: String(one.slice) });
  return h(
    Box,
    { sx: { borderTop: `1px solid ${colours.line}` } },
    h(
      Column,
      {
        ...pressable(`Show ${title}`, () => show({ slice: one.slice, metric: metric.name })),
        "data-cy": "slice",
        sx: { gap: 0.5, p: 1 },
      },
      h(Typography, { sx: { fontSize: 14.5, fontWeight: 600 } }, title),
      h(Row, { sx: { flexWrap: "nowrap", gap: 0.5, overflow: "hidden" } }, one.jpegs.map(crop)),
      h(Typography, { "data-cy": "sentence", sx: TEXT }, one.sentence),
      h(GapBar, { metric, label: "", value: one.value, low: one.low, high: one.high, reach, colour: colours.worse }),
      h(Hint, null, one.set_apart_by),
    ),
    h(Step, { sx: { ml: 1, mb: 1 }, onClick: keep }, "Name it and keep it"),
  );
}

function Search({ search }) {
  const reach = Math.max(...search.slices.flatMap(({ value, low, high }) => [value, low, high].map(Math.abs)));
  return h(
    Fragment,
    null,
    search.slices.map((one) => h(Slice, { key: one.slice, one, metric: search.metric, reach })),
    h(Hint, null, search.notes.join(" ")),
  );
}

function Slices() {
  const { openForm, about } = useSession();
  return h(Answered, { answer: useWholeAuditAnswer("slices") }, (search) => {
    const hint = search
      ? `${search.headline}. ${search.qualification}`
      : "A search of the people's looks reports the sets of look-alikes who are missed more than chance explains.";
    const rows = search?.slices.map((one) => ({ ...one, jpegs: undefined, traits: undefined }));
    return h(
      Card,
      { name: "slices", title: "Slices of look-alikes", hint, rows, facts: { subset: null } },
      search && h(Search, { search }),
      h(
        Step,
        { sx: { mt: 1 }, onClick: () => openForm("discover", { key: about.key }) },
        search ? "Search again" : "Discover slices",
      ),
    );
  });
}

function Plan() {
  const { openForm, about } = useSession();
  const hint = "A look is no evidence of who someone is. Only labels can show how the model serves a group of people.";
  return h(Answered, { answer: useWholeAuditAnswer("plan") }, ({ state, text }) =>
    h(
      Card,
      { name: "plan", title: "Label plan", hint },
      h(Typography, { "data-cy": "plan", sx: TEXT }, text),
      h(
        Row,
        { sx: { mt: 1 } },
        (PLAN_FORMS[state] ?? []).map(([operator, label]) =>
          h(Step, { key: operator, onClick: () => openForm(operator, { key: about.key }) }, label),
        ),
      ),
    ),
  );
}

export default function Discover() {
  const { about } = useSession();
  return h(
    Column,
    null,
    h(Conditions),
    about.view !== null && h(Hint, null, "The slices and the plan are of the whole audit, and not only of the view."),
    h(Slices),
    h(Plan),
  );
}
