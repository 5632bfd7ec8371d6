// The panel's frame: the header, the tabs, and the bar under them.

import Ask from "./ask.js";
import Checks from "./checks.js";
import Compare from "./compare.js";
import Details from "./details.js";
import Discover from "./discover.js";
import Grid from "./grid.js";
import Groups from "./groups.js";
import { Actions, Chooser, Provenance } from "./header.js";
import Overview from "./overview.js";
import Pairs from "./pairs.js";
import { Session, useAnswer, useAsk, useSession } from "./server.js";
import { useSessionOf } from "./session.js";
import { ShowingBar } from "./showing.js";
import Start from "./start.js";
import { usePanelState } from "./state.js";
import Suites from "./suites.js";
import { Answered, Column, FADED, h, Hint, mui, Row, splittable, useColours } from "./ui.js";

const { Alert, Box, Tab, Tabs } = mui;
const { useRecoilValue } = window.recoil;
const app = window.__fos__;

/**
 * What each tab draws. One that `needsAttribute` has nothing to show without any, one that `splits` the chosen metric
 * sees only the attributes that it can be split by, and for one that `usesOthers` the other audits are watched too.
 */
const TABS = {
  Overview: { content: Overview },
  Groups: { content: Groups, needsAttribute: true, splits: true },
  Grid: { content: Grid, needsAttribute: true, splits: true },
  Details: { content: Details, needsAttribute: true },
  Ask: { content: Ask, needsAttribute: true, splits: true },
  Discover: { content: Discover },
  Compare: { content: Compare, splits: true, usesOthers: true },
  Suites: { content: Suites, usesOthers: true },
  Checks: { content: Checks, usesOthers: true },
};

function TabContent({ content, needsAttribute, splits }) {
  const session = useSession();
  const { metric, version } = session;
  if (session.audit.n === 0) return h(Alert, { severity: "info" }, "Nobody in the current view is in this audit.");
  const audit = splits ? splittable(session.audit, metric) : session.audit;
  const hidden = splits ? metric.blind_to : [];
  const why = audit.attributes.length < session.audit.attributes.length && metric.because;
  if (audit.attributes.length === 0 && needsAttribute) {
    return h(Alert, { severity: "info" }, why || "This audit has no attributes to group by.");
  }
  return h(
    Session.Provider,
    { value: { ...session, audit, hidden } },
    why && h(Hint, { "data-cy": "fewer-attributes" }, why),
    h(content, { key: `${version}/${audit.vocabulary}/${hidden}` }),
  );
}

function Opened(props) {
  const colours = useColours();
  const { state, update } = props;
  const tab = Object.hasOwn(TABS, state.tab) ? state.tab : "Overview";
  const { session, described, showing } = useSessionOf({ ...props, usesOthers: TABS[tab].usesOthers });
  const { audit } = session;
  const target = showing.selection?.target;
  const tabStyle = {
    textTransform: "none",
    minHeight: 38,
    minWidth: 0,
    px: 1,
    fontSize: 14,
    "&.Mui-selected": { color: colours.text, fontWeight: 600 },
  };
  return h(
    Session.Provider,
    { value: session },
    h(
      Column,
      { sx: { px: 2, pt: 2, gap: 0.75, borderBottom: `1px solid ${colours.line}` } },
      h(Chooser),
      audit && h(Provenance),
      h(
        Row,
        { sx: { flexWrap: "nowrap", whiteSpace: "nowrap" } },
        h(
          Tabs,
          {
            value: tab,
            onChange: (_, next) => update({ ...state, tab: next }),
            variant: "scrollable",
            scrollButtons: "auto",
            sx: { minHeight: 38, flex: 1 },
          },
          Object.keys(TABS).map((name) => h(Tab, { key: name, value: name, label: name, sx: tabStyle })),
        ),
        h(Actions),
      ),
    ),
    h(
      Box,
      { role: "tabpanel", "aria-label": tab, sx: { flex: 1, overflowY: "auto", p: 2, minHeight: 0 } },
      h(Answered, { answer: described }, () => h(TabContent, TABS[tab])),
    ),
    audit?.has_pairs && target && !target.saved_view && !target.changed && h(Pairs, { target }),
    h(ShowingBar, showing),
  );
}

function DatasetPanel({ schema, dataset }) {
  const colours = useColours();
  const ask = useAsk(schema.view.ask, dataset);
  const refreshes = useRecoilValue(app.refresher);
  const start = useAnswer(ask, "start", {}, refreshes);
  const { state, update, isCurrent, isLoaded } = usePanelState(ask, start, refreshes);
  const openForm = (operator, params) => ask("form", { operator, params });
  const style = {
    height: "100%",
    display: "flex",
    flexDirection: "column",
    overflowY: "auto",
    fontVariantNumeric: "tabular-nums",
    "& .fairness-press": { cursor: "pointer", outline: "none" },
    "& div.fairness-press:hover": { bgcolor: colours.hover },
    "& div.fairness-press:focus-visible": { outline: `2px solid ${colours.better}`, outlineOffset: -2 },
    "& .fairness-press:hover .fairness-band": { fill: colours.hover },
    "& .fairness-press:hover .fairness-cell": { stroke: colours.text },
    "& .fairness-press:focus-visible :is(.fairness-band, .fairness-cell)": { stroke: colours.better, strokeWidth: 2 },
  };
  function content() {
    if (start.error || !isLoaded) {
      return h(Box, { sx: { p: 2 } }, h(Answered, { answer: { ...start, data: undefined, loading: !start.error } }));
    }
    if (state.open) return h(Opened, { ask, state, update, dataset, refreshes, openForm });
    return h(Start, { ask, state: start.data, dataset, openForm });
  }
  const outdated = isLoaded && !isCurrent && !start.error;
  return h(Box, { "data-cy": "disparity", "aria-busy": outdated, sx: { ...style, ...(outdated && FADED) } }, content());
}

export default function Shell({ schema }) {
  const dataset = useRecoilValue(app.datasetName);
  return h(DatasetPanel, { key: useRecoilValue(app.datasetId), schema, dataset });
}
