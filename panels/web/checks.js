// Building a policy by form, running it, and taking it or the report away.

import { save } from "./download.js";
import { Drawn } from "./exhibits.js";
import { useKept } from "./kept.js";
import { CheckForm, DECISIONS, newCheck, Text } from "./policy.js";
import { useAuditAnswer, usePickedAudits, useSession } from "./server.js";
import { StaleNotices } from "./stale.js";
import {
  Answered,
  Card,
  Column,
  FADED,
  Fragment,
  h,
  Hint,
  mui,
  Pick,
  Row,
  Small,
  useColours,
  useRef,
  useState,
} from "./ui.js";

const { Alert, Button, Chip, LinearProgress, Typography } = mui;
const SEVERITIES = { pass: "success", inconclusive: "warning", fail: "error" };

function Result({ result, number }) {
  const [all, setAll] = useState(false);
  const action = h(Chip, {
    label: result.verdict,
    size: "small",
    color: SEVERITIES[result.verdict],
    "data-cy": "verdict",
  });
  return h(
    Card,
    { name: `result-${number}`, title: `${number}. ${result.title}`, action },
    h(Typography, { "data-cy": "result", sx: { fontSize: 13.5, mb: 1, overflowWrap: "anywhere" } }, result.summary),
    result.exhibits
      .slice(0, all ? undefined : 1)
      .map((exhibit, i) =>
        h(
          Fragment,
          { key: i },
          i > 0 && h(Hint, { sx: { mt: 1.5 } }, h("b", null, exhibit.title), ` ${exhibit.note}`),
          h(Drawn, { exhibit }),
        ),
      ),
    !all && result.exhibits.length > 1 && h(Small, { onClick: () => setAll(true) }, "More"),
  );
}

function Results({ report }) {
  return h(
    Column,
    null,
    h(
      Alert,
      { severity: SEVERITIES[report.verdict], "data-cy": "policy-verdict" },
      h("b", null, `${report.verdict.toUpperCase()}. `),
      `${report.summary}.`,
    ),
    report.notes.map((note, i) => h(Hint, { key: i }, note)),
    report.results.map((result, i) => h(Result, { key: i, result, number: i + 1 })),
  );
}

// A result holds charts, so it is kept while the user looks at other tabs, but not across a reload.
let lastRun = null;

function Builder({ kinds, outputs, flags }) {
  const { ask, about, audit, baseline, dataset, others, revision, setBaseline } = useSession();
  const { dark } = useColours();
  const [policy, setPolicy] = useKept("policy", { name: null, decide: "interval", entries: [] });
  const [weightsByAudit, setWeightsByAudit] = useKept("weights", {});
  const [picked, setPicked] = usePickedAudits("report models");
  const [status, setStatus] = useState({});
  const chooser = useRef();
  const alike = others.map(({ key }) => [key, key]);
  // The report compares with the baseline already, and must not check it against itself.
  const companions = alike.filter(([key]) => key !== baseline);
  const alsoReported = (picked ?? []).filter((key) => companions.some(([offered]) => offered === key));
  const setEntries = (entries) => setPolicy({ ...policy, entries });
  const kindOf = (check) => kinds.find((kind) => kind.check === check);
  const runsModel = policy.entries.some(({ check }) => kindOf(check).runs_model);
  const weights = runsModel && Object.hasOwn(weightsByAudit, audit.key) ? weightsByAudit[audit.key] : null;
  const question = { ...about, ...policy, baseline, weights };
  const asked = JSON.stringify([dataset, question]);

  const attempt = (work) => async (event) => {
    setStatus({ busy: true });
    setStatus(
      await work(event).then(
        () => ({}),
        (error) => ({ error: error.message }),
      ),
    );
  };
  const run = attempt(async () => {
    lastRun = null;
    const checked = await ask("check", { ...question, dark });
    lastRun = { asked, revision, report: checked };
  });
  const savePolicy = attempt(async () => save("policy.yml", "text/yaml", await ask("policy_yaml", policy)));
  const report = attempt(async () =>
    save(
      `${audit.synthetic ? "synthetic-" : ""}${audit.key}-report.html`,
      "text/html",
      await ask("report", { ...question, others: alsoReported }),
    ),
  );
  const open = attempt(async ({ target }) => {
    // The file's policy replaces the one on show, so a check that was added meanwhile would be lost.
    setStatus({ busy: true, opening: true });
    const [file] = target.files;
    const text = await file.text();
    target.value = "";
    setPolicy(await ask("policy_form", { text, name: file.name }));
  });
  const button = (label, onClick, variant, disabled) =>
    h(
      Button,
      {
        size: "small",
        variant,
        color: variant === "outlined" ? "inherit" : "primary",
        onClick,
        disabled: disabled || status.busy,
        sx: { textTransform: "none" },
      },
      label,
    );
  const empty = policy.entries.length === 0;
  const isAnswered = lastRun?.asked === asked;
  const isCurrent = lastRun?.revision === revision;

  return h(
    Column,
    { sx: status.opening ? FADED : {} },
    empty &&
      h(
        Alert,
        { severity: "info" },
        "A policy is a list of checks. Build one here, and save it as a file to gate a release in CI.",
      ),
    policy.entries.map((entry, i) =>
      h(CheckForm, {
        key: i,
        number: i + 1,
        kind: kindOf(entry.check),
        entry,
        outputs,
        flags,
        onChange: (next) => setEntries(policy.entries.map((old, j) => (i === j ? next : old)).filter(Boolean)),
      }),
    ),
    h(
      Row,
      null,
      h(Pick, {
        label: "Add a check",
        value: null,
        options: [[null, "Choose\u2026"], ...kinds.map(({ check, title }) => [check, title])],
        onChange: (check) => check && setEntries([...policy.entries, newCheck(kindOf(check), audit, outputs)]),
      }),
      h(Text, { label: "Policy name", value: policy.name, onChange: (name) => setPolicy({ ...policy, name }) }),
      h(Pick, {
        label: "Decide by",
        value: policy.decide,
        options: DECISIONS,
        onChange: (decide) => setPolicy({ ...policy, decide }),
      }),
      alike.length > 0 &&
        h(Pick, { label: "Baseline", value: baseline, options: [[null, "None"], ...alike], onChange: setBaseline }),
      companions.length > 0 &&
        h(Pick, {
          label: "Also in the report",
          multiple: true,
          value: alsoReported,
          options: companions,
          onChange: setPicked,
        }),
      runsModel &&
        h(Text, {
          label: "Weights file",
          placeholder: "On the server. By default, where the audit found it",
          width: 350,
          value: weights,
          onChange: (path) => setWeightsByAudit({ ...weightsByAudit, [audit.key]: path }),
        }),
    ),
    h(StaleNotices, { keys: baseline ? [baseline] : [], role: "baseline" }),
    h(StaleNotices, { keys: alsoReported, role: "model" }),
    h(
      Row,
      null,
      button("Run checks", run, "contained", empty),
      button("Download report", report, "outlined"),
      h(Small, { onClick: savePolicy, disabled: empty }, "Save policy"),
      h(Small, { onClick: () => chooser.current.click() }, "Open policy"),
      h("input", { ref: chooser, type: "file", accept: ".yml,.yaml", hidden: true, onChange: open }),
    ),
    status.busy && h(LinearProgress, { "aria-label": "Loading" }),
    status.error && h(Alert, { severity: "error" }, status.error),
    isAnswered && isCurrent && h(Results, { report: lastRun.report }),
    isAnswered &&
      !isCurrent &&
      h(
        Alert,
        { severity: "info", "data-cy": "outdated-checks" },
        "The data or an audit has changed since these checks ran. Run them again.",
      ),
  );
}

export default function Checks() {
  return h(Answered, { answer: useAuditAnswer("check_kinds", {}) }, (offered) => h(Builder, offered));
}
