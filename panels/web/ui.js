// The controls and frames that tabs are made of.

import { chartOf, chartsIn, saveCsv, saveSvg } from "./download.js";
import { factLines, factsOf, withFacts } from "./facts.js";
import * as format from "./format.js";
import { useSession } from "./server.js";

export const { createElement: h, Fragment, useEffect, useLayoutEffect, useRef, useState } = window.React;
export const mui = window.__mui__;
const {
  Alert,
  Box,
  Button,
  LinearProgress,
  MenuItem,
  Skeleton,
  TextField,
  ToggleButton,
  ToggleButtonGroup,
  Typography,
} = mui;

/** The question that the nearest `Answered` draws the answer to. */
const Asked = window.React.createContext({});

/** The App's colours, and for data an orange and a blue that colour-blind readers can tell apart. */
export function useColours() {
  const { palette } = mui.useTheme();
  const dark = palette.mode === "dark";
  return {
    dark,
    text: palette.text.primary,
    soft: dark ? "#b3b3b3" : "#5c5c5c",
    line: dark ? "#3d3d3d" : "#dedede",
    card: dark ? "#222222" : "#ffffff",
    hover: dark ? "rgba(255,255,255,0.07)" : "rgba(0,0,0,0.05)",
    worse: dark ? "#ff8a3d" : "#c24e00",
    better: dark ? "#5cb3f0" : "#0b6aae",
    plain: dark ? "#d6d6d6" : "#4a4a4a",
    muted: dark ? "#858585" : "#8f8f8f",
  };
}

export function useWidth() {
  const ref = useRef();
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) =>
      requestAnimationFrame(() => setWidth(Math.floor(entry.contentRect.width))),
    );
    observer.observe(ref.current);
    setWidth(ref.current.clientWidth);
    return () => observer.disconnect();
  }, []);
  return [ref, width];
}

/** Props that make any element a button, for the mouse and the keyboard. */
export const pressable = (label, action) => ({
  role: "button",
  tabIndex: 0,
  "aria-label": label,
  className: "fairness-press",
  onClick: action,
  onKeyDown: (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    action();
  },
});

export const Row = ({ children, sx, ...props }) =>
  h(Box, { sx: { display: "flex", flexWrap: "wrap", alignItems: "center", gap: 1, ...sx }, ...props }, children);

export const Column = ({ children, sx, ...props }) =>
  h(Box, { sx: { display: "flex", flexDirection: "column", gap: 1.5, minWidth: 0, ...sx }, ...props }, children);

/** Cards side by side where there is room for it. */
export const Columns = ({ least = 460, children }) =>
  h(
    Box,
    {
      sx: {
        display: "grid",
        gap: 1.5,
        alignItems: "start",
        gridTemplateColumns: `repeat(auto-fit, minmax(min(${least}px, 100%), 1fr))`,
      },
    },
    children,
  );

export function Hint({ children, sx, ...props }) {
  return h(
    Typography,
    { sx: { fontSize: 12.5, color: useColours().soft, overflowWrap: "anywhere", ...sx }, ...props },
    children,
  );
}

export function Small({ children, sx, ...props }) {
  const style = {
    textTransform: "none",
    minWidth: 0,
    px: 1,
    py: 0.25,
    fontSize: 12.5,
    color: useColours().soft,
    ...sx,
  };
  return h(Button, { size: "small", sx: style, ...props }, children);
}

/** A button that leads to a form or to another tab. */
export function Step({ children, sx, ...props }) {
  const style = { color: useColours().text, ...sx };
  return h(Small, { variant: "outlined", color: "inherit", sx: style, ...props }, children);
}

/** A dropdown over `[value, label]` pairs. Values may be of any type; with `multiple`, `value` is a list. */
export function Pick({ label, value, options, onChange, multiple = false, width = 170 }) {
  const position = (wanted) => options.findIndex(([candidate]) => candidate === wanted);
  const chosen = multiple ? value.map(position).filter((i) => i >= 0) : Math.max(position(value), 0);
  return h(
    TextField,
    {
      select: true,
      size: "small",
      label,
      value: options.length ? chosen : "",
      "data-pick": label,
      onChange: ({ target }) => onChange(multiple ? target.value.map((i) => options[i][0]) : options[target.value][0]),
      SelectProps: { multiple, MenuProps: { sx: { zIndex: 2000, maxHeight: 480 } } },
      InputLabelProps: { shrink: true },
      sx: {
        flex: `1 1 ${0.6 * width}px`,
        maxWidth: width,
        minWidth: 100,
        mt: 0.5,
        "& .MuiSelect-select": { fontSize: 13.5, py: 0.9 },
      },
    },
    options.map(([, text], i) => h(MenuItem, { key: i, value: i, dense: true }, text)),
  );
}

export function Toggle({ label, value, options, onChange, disabled }) {
  return h(
    ToggleButtonGroup,
    {
      size: "small",
      exclusive: true,
      disabled,
      value,
      "aria-label": label,
      onChange: (_, next) => next !== null && onChange(next),
    },
    options.map(([option, text]) =>
      h(
        ToggleButton,
        { key: text, value: option, sx: { textTransform: "none", py: 0.2, px: 1, fontSize: 12.5 } },
        text,
      ),
    ),
  );
}

/** A row's Monk colours, if its attribute has any. */
export function swatchOf(audit, attribute, value) {
  const swatches = audit.attributes.find(({ name }) => name === attribute)?.swatches ?? {};
  return Object.hasOwn(swatches, value) ? swatches[value] : undefined;
}

export const metricNamed = (audit, wanted) => audit.metrics.find(({ name }) => name === wanted);

/** The audit with only the attributes and concepts that the metric can be split by. */
export function splittable(audit, metric) {
  return {
    ...audit,
    attributes: audit.attributes.filter(({ name }) => !metric.blind_to.includes(name)),
    concepts: metric.blind_to.includes("concept") ? [] : audit.concepts,
  };
}

export const attributeOptions = (audit) => audit.attributes.map(({ name }) => [name, format.words(name)]);
export const valueOptions = (values) => values.map((value) => [value, format.name(value)]);

/** The attribute to open on: skin tone if there is one. */
export function firstAttribute(audit) {
  const names = audit.attributes.map(({ name }) => name);
  const described = audit.attributes.find(({ derived }) => !derived)?.name;
  return names.includes("skin_tone")
    ? "skin_tone"
    : (described ?? names.find((name) => name === "box_size") ?? names[0]);
}

export function AttributePick({ value, onChange }) {
  return h(Pick, { label: "Attribute", value, onChange, options: attributeOptions(useSession().audit), width: 220 });
}

export function ConceptPick({ value, onChange }) {
  const { concepts } = useSession().audit;
  return (
    concepts.length > 1 &&
    h(Pick, { label: "Concept", value, onChange, options: [[null, "All"], ...valueOptions(concepts)] })
  );
}

/**
 * A titled card. `rows` adds a CSV button. `chart` is a function of the width, and adds an SVG button, as does `svg`,
 * the text of a chart that the server drew. A download states the question that the card answers, and any more `facts`.
 */
export function Card({ name, title, hint, rows, chart, svg, facts, action, children }) {
  const colours = useColours();
  const session = useSession();
  const question = window.React.useContext(Asked);
  const [ref, width] = useWidth();
  const file = () => `${session.audit.synthetic ? "synthetic-" : ""}${session.audit.key}-${name}`;
  const downloadCsv = () => saveCsv(file(), withFacts(rows, { title, ...factsOf(session, question, facts) }));
  function downloadSvg() {
    const charts = svg ? [chartOf(svg)] : chartsIn(ref.current);
    saveSvg(file(), { title, charts, caption: factLines(factsOf(session, question, facts)) }, colours);
  }
  return h(
    Box,
    {
      component: "section",
      "data-card": name,
      sx: { bgcolor: colours.card, border: `1px solid ${colours.line}`, borderRadius: 1.5, p: 1.5, minWidth: 0 },
    },
    h(
      Row,
      { sx: { flexWrap: "nowrap", gap: 0, alignItems: "flex-start" } },
      h(
        Typography,
        { component: "h3", sx: { fontSize: 14.5, fontWeight: 600, flex: 1, overflowWrap: "anywhere" } },
        title,
      ),
      action,
      rows?.length > 0 && h(Small, { "aria-label": `Download ${name} as CSV`, onClick: downloadCsv }, "CSV"),
      (chart || svg) && h(Small, { "aria-label": `Download ${name} as SVG`, onClick: downloadSvg }, "SVG"),
    ),
    hint && h(Hint, { sx: { mb: 1 } }, hint),
    h("div", { ref, style: { overflowX: "auto" } }, chart && width > 0 && chart(width)),
    children,
  );
}

/** How something looks while its replacement is on the way. */
export const FADED = { opacity: 0.45, pointerEvents: "none" };

/** Draws an answer with `children(data, about)`. While a newer one loads, the old one stays, faded. */
export function Answered({ answer, children }) {
  if (answer.error && !answer.loading) {
    return h(Alert, { severity: "error", action: h(Small, { onClick: answer.retry }, "Try again") }, answer.error);
  }
  if (answer.data === undefined) {
    return (
      answer.loading &&
      h(
        Box,
        { "aria-busy": true, "aria-label": "Loading" },
        h(LinearProgress),
        h(Skeleton, { height: 90 }),
        h(Skeleton, { height: 90 }),
      )
    );
  }
  const faded = answer.loading ? FADED : {};
  return h(
    Column,
    { "aria-busy": answer.loading, sx: { transition: "opacity 0.15s", ...faded } },
    h(Asked.Provider, { value: answer.about ?? {} }, children(answer.data, answer.about)),
  );
}
