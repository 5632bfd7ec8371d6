// Which audit is open, where it came from, and what can be done with it.

import * as format from "./format.js";
import { useSession } from "./server.js";
import { Changes } from "./stale.js";
import { STEPS } from "./start.js";
import { withAuditOpen } from "./state.js";
import { Column, Fragment, h, Hint, mui, Pick, Row, Small, useState } from "./ui.js";

const { Alert, Chip, Divider, FormControlLabel, Menu, MenuItem, Switch } = mui;

export function Actions() {
  const { about, openForm } = useSession();
  const auditKey = about.key;
  const [anchor, setAnchor] = useState(null);
  function item(operator, label, params) {
    const onClick = () => {
      setAnchor(null);
      openForm(operator, params);
    };
    return h(MenuItem, { key: operator, dense: true, onClick }, label);
  }
  return h(
    Fragment,
    null,
    h(
      Small,
      { "aria-haspopup": "menu", onClick: (event) => setAnchor(event.currentTarget), sx: { fontSize: 13.5 } },
      "Actions \u25be",
    ),
    h(
      Menu,
      { anchorEl: anchor, open: Boolean(anchor), onClose: () => setAnchor(null), sx: { zIndex: 2000 } },
      [
        ["rerun_audit", "Rerun"],
        ["rename_audit", "Rename"],
        ["delete_audit", "Delete"],
      ].map(([operator, label]) => item(operator, `${label} this audit`, { key: auditKey })),
      item("compare", "Compare two audits"),
      item("check", "Run a policy file", { audit: auditKey }),
      item("write_report", "Write a report", { audit: auditKey }),
      [...STEPS]
        .reverse()
        .flatMap(({ title, forms }) => [
          h(Divider, { key: title }),
          ...forms.map(([operator, label]) => item(operator, label)),
        ]),
    ),
  );
}

export function Chooser() {
  const { state, update, audit, metric } = useSession();
  const setLimited = (event) => update({ ...state, limited: event.target.checked });
  return h(
    Row,
    null,
    h(Pick, {
      label: "Audit",
      value: state.open.key,
      options: state.audits.map(({ key }) => [key, key]),
      width: 200,
      onChange: (key) => update(withAuditOpen(state, key)),
    }),
    audit?.metrics.length > 1 &&
      h(Pick, {
        label: "Metric",
        value: metric.name,
        options: audit.metrics.map(({ name, label }) => [name, label]),
        width: 200,
        onChange: (name) => update({ ...state, metric: name }),
      }),
    h(FormControlLabel, {
      sx: { m: 0, flex: 1, whiteSpace: "nowrap" },
      control: h(Switch, { size: "small", checked: state.limited, onChange: setLimited }),
      label: h(Hint, { component: "span" }, "Limit to current view"),
    }),
  );
}

/** The line that stands above every tab, so that no figure shows without its threshold. */
export function provenanceText(audit) {
  const facts = [
    audit.model?.model ?? audit.parameters.pred_field ?? audit.source,
    audit.parameters.use_masks && "masks",
    audit.threshold,
    audit.size,
    !audit.left_out_text && "nobody left out",
    format.date(audit.created),
  ];
  return facts.filter(Boolean).join(" \u00b7 ");
}

export function Provenance() {
  const { audit, metric, state, update } = useSession();
  const [open, setOpen] = useState(false);
  return h(
    Column,
    { sx: { gap: 0.5 } },
    h(
      Row,
      { sx: { rowGap: 0 } },
      audit.synthetic &&
        h(Chip, {
          label: "Synthetic data",
          size: "small",
          variant: "outlined",
          sx: { height: 20, fontSize: 11.5, borderColor: "currentColor" },
        }),
      h(Hint, { "data-cy": "provenance", sx: { flex: "1 1 240px" } }, provenanceText(audit)),
      audit.notes.length > 0 &&
        h(
          Small,
          { "aria-expanded": open, onClick: () => setOpen(!open) },
          `${audit.notes.length} ${audit.notes.length === 1 ? "note" : "notes"} ${open ? "\u25b4" : "\u25be"}`,
        ),
    ),
    audit.subset && h(Hint, { "data-cy": "subset" }, audit.subset),
    audit.left_out_text && h(Hint, { "data-cy": "left-out" }, audit.left_out_text),
    open && audit.notes.map((note, i) => h(Hint, { key: i }, note)),
    [...audit.cautions, metric.caution]
      .filter(Boolean)
      .map((text, i) => h(Alert, { key: i, severity: "warning", sx: { py: 0 } }, text)),
    state.gone !== null &&
      h(
        Alert,
        { severity: "info", "data-cy": "gone", sx: { py: 0 }, onClose: () => update({ ...state, gone: null }) },
        `The audit ${state.gone} is gone, so ${audit.key} is open.`,
      ),
    h(Changes),
  );
}
