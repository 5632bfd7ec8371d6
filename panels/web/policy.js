// The form of one check. Its fields come from the server's list of checks.

import * as format from "./format.js";
import { useSession } from "./server.js";
import {
  attributeOptions,
  Card,
  firstAttribute,
  h,
  Hint,
  mui,
  Pick,
  Row,
  Small,
  useState,
  valueOptions,
} from "./ui.js";

const HINTS = { limit: "0.05 is 5%", reference: "0.5, 0.5", labels: "0, 1" };
const LISTS = ["names", "values"];
export const DECISIONS = [
  ["interval", "Intervals"],
  ["point", "Point figures"],
];

/** A check of this kind, with what every such check needs filled in. */
export function newCheck(kind, audit, outputs) {
  const suggested = { attribute: firstAttribute(audit), output: outputs[0] };
  const filled = kind.options
    .filter(({ required, offers }) => required && offers)
    .map(({ name, kind: type, offers }) => [name, type === "names" ? [suggested[offers]] : suggested[offers]]);
  return { check: kind.check, ...Object.fromEntries(filled) };
}

/** An option's value as its text field shows it. */
export function fieldText(value) {
  if (value === null) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** For a check that sums up others, which those are. */
export function checkHint({ sums_up: sumsUp }, entry) {
  if (!sumsUp) return undefined;
  const listed = entry[sumsUp.option];
  if (listed) return `It sums up the ${format.people(listed.length, "tests")} that the file gave it.`;
  return `It sums up the ${sumsUp.checks} checks of this policy.`;
}

function Field({ option, entry, outputs, onChange }) {
  const { audit } = useSession();
  const value = entry[option.name] ?? option.default;
  const multiple = LISTS.includes(option.kind);
  const grouped = audit.attributes.find(({ name }) => name === entry.attribute?.[0]);
  const offered = {
    attribute: attributeOptions(audit),
    output: [...outputs.map((name) => [name, name]), ...attributeOptions(audit)],
    metric: [[null, "Main"], ...audit.metrics.map(({ name, label }) => [name, label])],
    concept: [[null, "All"], ...valueOptions(audit.concepts)],
    group: valueOptions(grouped?.values.filter((group) => group !== "unknown") ?? []),
  };
  const choices = option.choices.map((choice) => [choice, format.words(choice)]);
  const options = offered[option.offers] ?? (choices.length ? choices : null);
  if (options) {
    // A policy file may hold a spelling that the audit's lists do not.
    const chosen = multiple ? (value ?? []) : [value];
    const more = valueOptions(chosen.filter((spelling) => !options.some(([listed]) => listed === spelling)));
    if (options.length + more.length < 2 && !option.required) return null;
    return h(Pick, {
      label: option.label,
      multiple,
      value: multiple ? chosen : value,
      options: [...options, ...more],
      onChange,
    });
  }
  return h(Text, { label: option.label, required: option.required, placeholder: HINTS[option.name], value, onChange });
}

/** A line of text that stands in a row with dropdowns. */
export function Text({ value, onChange, width = 170, ...props }) {
  return h(mui.TextField, {
    size: "small",
    value: fieldText(value ?? null),
    onChange: ({ target }) => onChange(target.value),
    InputLabelProps: { shrink: true },
    sx: { flex: `1 1 ${0.65 * width}px`, maxWidth: width, mt: 0.5, "& input": { fontSize: 13.5, py: 0.95 } },
    ...props,
  });
}

/** Whether the check has a setting that changes its verdict, and so must not be folded away. */
export const hasOwnSettings = (entry, flags) => Boolean(entry.decide) || flags.some(({ name }) => entry[name]);

/** What every kind of check takes: a name, a way to decide, and the flags. */
function CommonFields({ entry, flags, onChange }) {
  const flag = ({ name, label }) =>
    h(mui.FormControlLabel, {
      key: name,
      label: h(Hint, { component: "span" }, label),
      sx: { m: 0 },
      control: h(mui.Checkbox, {
        size: "small",
        sx: { p: 0.5 },
        checked: Boolean(entry[name]),
        onChange: ({ target }) => onChange({ [name]: target.checked || null }),
      }),
    });
  return h(
    Row,
    { sx: { mt: 1 } },
    h(Text, { label: "Name", value: entry.name, onChange: (name) => onChange({ name }) }),
    h(Pick, {
      label: "Decide this check by",
      value: entry.decide ?? null,
      options: [[null, "As the policy"], ...DECISIONS],
      onChange: (decide) => onChange({ decide }),
    }),
    h(Row, { sx: { flexBasis: "100%", rowGap: 0 } }, flags.map(flag)),
  );
}

export function CheckForm({ number, kind, entry, outputs, flags, onChange }) {
  const [unfolded, setUnfolded] = useState(false);
  const showsMore = unfolded || hasOwnSettings(entry, flags);
  const change = (values) => onChange({ ...entry, ...values });
  const changeCommon = (values) => {
    setUnfolded(true); // or clearing the last setting would fold the fields away under the pointer
    change(values);
  };
  const action = h(Small, { "aria-label": `Remove check ${number}`, onClick: () => onChange(null) }, "\u2715");
  const title = entry.name ? `${entry.name}: ${kind.title}` : kind.title;
  return h(
    Card,
    { name: `check-${number}`, title: `${number}. ${title}`, hint: checkHint(kind, entry), action },
    h(
      Row,
      { sx: { mt: 0.75 } },
      kind.options.map((option) =>
        h(Field, { key: option.name, option, entry, outputs, onChange: (value) => change({ [option.name]: value }) }),
      ),
      !showsMore && h(Small, { onClick: () => setUnfolded(true) }, "More options"),
    ),
    showsMore && h(CommonFields, { entry, flags, onChange: changeCommon }),
  );
}
