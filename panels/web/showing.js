// Showing the people behind a click, and the bar that says who they are.

import * as format from "./format.js";
import { useKept } from "./kept.js";
import PrintedPredictions from "./patches.js";
import { digest } from "./selection.js";
import { useSession } from "./server.js";
import { follow, markOf } from "./state.js";
import { Fragment, h, Hint, metricNamed, mui, Row, Toggle, useColours, useEffect, useRef, useState } from "./ui.js";

const { Button, CircularProgress } = mui;

function nobodyIn({ unit, which, label }) {
  const nobody = [unit, which].filter(Boolean).join(" ");
  return `There are no ${nobody} to show for ${label}.`;
}

/**
 * `show(target)` selects the people behind a figure. The selection then follows the state: after a change of audit or
 * of Limit, or a rerun, the same target is selected again. `audit` is undefined until the open audit is described.
 */
export function useShowing({ ask, about, state, audit, grid }) {
  const [mode, setMode] = useKept("mode", { patches: true, missed: false });
  const [status, setStatus] = useState({});
  const latest = useRef(0);
  const { selection } = grid;

  /** What the people behind a target depend on. */
  function basisOf(candidate) {
    const other = candidate && follow(candidate, state.audits);
    return digest(JSON.stringify([state.open.version, other?.version, about.view]));
  }

  /** Calls `otherwise` with the reason if there is nobody to select. A later call overtakes an earlier one. */
  async function select({ target, candidate, how }, otherwise) {
    latest.current += 1;
    const turn = latest.current;
    setStatus({ busy: true });
    const other = candidate && (follow(candidate, state.audits) ?? candidate);
    const metric = metricNamed(audit, target.metric)?.name;
    const reply = await ask("show", { ...about, ...target, ...how, metric, candidate: other?.key }).catch((error) => ({
      error: error.message,
    }));
    if (turn !== latest.current) return;
    if (reply.error) return otherwise(reply.error);
    const { stages, ...said } = reply;
    if (said.n === 0) return otherwise(nobodyIn(said));
    setMode(how);
    setStatus({});
    const facts = { said, target, candidate, how, audit: state.open, basis: basisOf(candidate) };
    grid.select(JSON.parse(stages), facts);
  }

  const leaveAsItIs = (reason) => setStatus({ message: `${reason} The grid is as it was.`, until: selection?.id });

  function show({ candidate: key, ...target }) {
    const candidate = key && markOf(state.audits.find((listed) => listed.key === key));
    select({ target, candidate, how: mode }, leaveAsItIs);
  }

  function changeMode(change) {
    if (selection) select({ ...selection, how: { ...selection.how, ...change } }, leaveAsItIs);
    else setMode({ ...mode, ...change });
  }

  function goBack(message) {
    latest.current += 1;
    setStatus({ message });
    grid.goBack();
  }

  const basis = basisOf(selection?.candidate);
  const isOutdated = Boolean(audit) && selection !== null && selection.basis !== basis;
  useEffect(() => {
    if (isOutdated) select(selection, (reason) => goBack(`${reason} Your own view is back.`));
  }, [isOutdated, basis]);

  // A message is about the grid as it was then.
  const message = status.until === selection?.id ? status.message : undefined;
  return { selection, mode, busy: status.busy, message, show, goBack, changeMode, hasUserFilters: grid.hasUserFilters };
}

/** Who is in the grid, in words. */
export function describeGrid(selection, audits, hasUserFilters) {
  if (!selection) return "Click any finding, dot or cell to see its people.";
  const { n, unit, which, label } = selection.said;
  const keyOf = (mark) => (follow(mark, audits) ?? mark).key;
  const who = [format.people(n, unit), which].filter(Boolean).join(" ");
  const source = selection.candidate
    ? `from ${keyOf(selection.audit)} to ${keyOf(selection.candidate)}`
    : `audit ${keyOf(selection.audit)}`;
  const place = hasUserFilters ? "In the grid, before your own filters" : "In the grid";
  return `${place}: ${who} \u00b7 ${label} \u00b7 ${source}`;
}

function legendOf({ attributes }) {
  return `Each label gives the true class, then the prediction in ${attributes.join(", then that in ")}.`;
}

/** With a selection, the toggles say what the grid holds. The server gives null for one that does not apply to it. */
function Toggles({ selection, mode, changeMode }) {
  const { missed, patches, video } = selection?.said ?? mode;
  return h(
    Fragment,
    null,
    h(Toggle, {
      label: "Who to show",
      value: missed,
      disabled: missed === null,
      options: [
        [false, "All"],
        [true, "Missed"],
      ],
      onChange: (next) => changeMode({ missed: next }),
    }),
    h(Toggle, {
      label: "How to show them",
      value: patches ?? false,
      disabled: patches === null,
      options: [
        [true, video ? "Clips" : "Patches"],
        [false, video ? "Videos" : "Images"],
      ],
      onChange: (next) => changeMode({ patches: next }),
    }),
  );
}

export function ShowingBar({ selection, mode, busy, message, goBack, changeMode, hasUserFilters }) {
  const colours = useColours();
  const { audits } = useSession();
  const described = describeGrid(selection, audits, hasUserFilters);
  const printed = selection?.said.printed;
  return h(
    Row,
    { sx: { px: 2, py: 0.75, borderTop: `1px solid ${colours.line}`, bgcolor: colours.card } },
    selection &&
      h(
        Button,
        { size: "small", variant: "contained", onClick: () => goBack(), sx: { textTransform: "none", py: 0.2 } },
        "\u2190 Back",
      ),
    busy && h(CircularProgress, { size: 14, "aria-label": "Loading" }),
    h(
      Hint,
      {
        role: "status",
        "data-cy": "showing",
        sx: { flex: "1 1 160px", ...(selection || message ? { color: colours.text } : {}) },
      },
      message && h("span", { style: { display: "block", color: colours.worse } }, message),
      (selection || !message) && described,
      printed && h("span", { style: { display: "block", color: colours.soft } }, legendOf(printed)),
    ),
    h(Toggles, { selection, mode, changeMode }),
    printed && h(PrintedPredictions, { ...printed, patches: selection.said.patches === true }),
  );
}
