// Saying that an audit no longer matches the dataset, with the button that mends it.

import * as format from "./format.js";
import { useSession } from "./server.js";
import { h, mui, Small } from "./ui.js";

function Notice({ name, severity, button, onPress, children }) {
  const action = h(Small, { onClick: onPress, sx: { color: "inherit", fontWeight: 600 } }, button);
  return h(mui.Alert, { severity, "data-cy": name, sx: { py: 0, alignItems: "center" }, action }, children);
}

function Stale({ auditKey, subject }) {
  const { openForm } = useSession();
  return h(
    Notice,
    { name: "stale", severity: "warning", button: "Rerun", onPress: () => openForm("rerun_audit", { key: auditKey }) },
    `${subject} is stale: labels or predictions have changed since it ran.`,
  );
}

/** A warning for each of these audits that is stale. That of the open audit is in the header. */
export function StaleNotices({ keys, role }) {
  const { audits, about } = useSession();
  return audits
    .filter(({ key, stale }) => stale && key !== about.key && keys.includes(key))
    .map(({ key }) => h(Stale, { key, auditKey: key, subject: `The ${role} ${key}` }));
}

/** What has happened to the dataset since the open audit ran. */
export function Changes() {
  const { about, changes, openForm } = useSession();
  if (changes?.stale) return h(Stale, { auditKey: about.key, subject: "This audit" });
  if (!changes?.new_attributes.length) return null;
  const names = format.clip(changes.new_attributes.map(format.words).join(", "), 120);
  // A rerun keeps the list of attributes that the audit was given, if it was given one.
  const [button, operator, params] = changes.rerun_adds_them
    ? ["Rerun", "rerun_audit", { key: about.key }]
    : ["Evaluate", "evaluate"];
  return h(
    Notice,
    { name: "new-attributes", severity: "info", button, onPress: () => openForm(operator, params) },
    `The dataset has attributes that are newer than this audit: ${names}.`,
  );
}
