// The panel's one state, and how it follows the dataset's audits. What is in the grid is in `selection.js`.

import { useKept } from "./kept.js";

const { useEffect, useState } = window.React;
const SECONDS_BETWEEN_LOOKS = 10;

/**
 * An audit is remembered by a mark: its `key`, which outlasts a rerun, and its `version`, which outlasts a rename.
 *
 * - `audits` and `stamp` are the server's last word on the dataset. The stamp changes whenever a sample is written.
 * - `open` marks the open audit, and `gone` is the key of one that was deleted while it was open.
 * - `picked` holds the marks of other audits that were chosen, by their purpose, such as "baseline".
 * - `known` marks the audits that there were when the App last reloaded the dataset.
 */
export const INITIAL = {
  audits: [],
  stamp: null,
  open: null,
  gone: null,
  picked: {},
  known: [],
  metric: null,
  tab: "Overview",
  limited: false,
};

export const markOf = ({ key, version }) => ({ key, version });

/** The audit that a mark stands for, or undefined if it was deleted. */
export function follow(mark, audits) {
  return audits.find(({ version }) => version === mark.version) ?? audits.find(({ key }) => key === mark.key);
}

function followAll(marks, audits) {
  const followed = marks.map((mark) => follow(mark, audits));
  return [...new Set(followed)].filter(Boolean).map(markOf);
}

const newest = (audits) => [...audits].sort((a, b) => b.sequence - a.sequence)[0];

/** The state once the server has listed the audits: every mark has followed its audit. */
export function withListing(state, { audits, stamp }) {
  const stillOpen = state.open && follow(state.open, audits);
  const open = stillOpen ?? newest(audits);
  const gone = state.open && !stillOpen ? state.open.key : state.gone;
  const picked = Object.entries(state.picked).map(([purpose, marks]) => [purpose, followAll(marks, audits)]);
  return {
    ...state,
    audits,
    stamp,
    open: open ? markOf(open) : null,
    gone: open ? gone : null,
    picked: Object.fromEntries(picked),
    known: followAll(state.known, audits),
  };
}

/** The state with the audit open that a form has just made, if there is one. A rerun or a rename makes none. */
export function withNewAuditOpen(state) {
  const added = newest(state.audits.filter((audit) => !state.known.some(({ key }) => key === audit.key)));
  return added ? withAuditOpen(state, added.key) : state;
}

export function withAuditOpen(state, key) {
  return { ...state, open: markOf(state.audits.find((audit) => audit.key === key)), gone: null };
}

export function withPicked(state, purpose, keys) {
  const marks = keys.flatMap((key) => state.audits.filter((audit) => audit.key === key)).map(markOf);
  return { ...state, picked: { ...state.picked, [purpose]: marks } };
}

/** The keys of the audits that were chosen for a purpose, or null until a choice has been made. */
export function pickedKeys(state, purpose) {
  return state.picked[purpose]?.map(({ key }) => key) ?? null;
}

/** Text that changes whenever an answer from the server could. */
export function revisionOf({ audits, stamp }) {
  return JSON.stringify([stamp, audits]);
}

/** Calls `look` at each click in the App, when its window gets the focus, and every few seconds. */
function watch(look) {
  const timer = setInterval(() => !document.hidden && look(), 1000 * SECONDS_BETWEEN_LOOKS);
  document.addEventListener("click", look, true);
  window.addEventListener("focus", look);
  return () => {
    clearInterval(timer);
    document.removeEventListener("click", look, true);
    window.removeEventListener("focus", look);
  };
}

/**
 * Keeps the state's list of audits up to date. The App tells of no change that is made in Annotate or from Python, so
 * the server is asked. A failure is passed over: the next look tries again, and any other question shows the error.
 */
function useLooking(ask, update, enabled) {
  useEffect(() => {
    if (!enabled) return undefined;
    let stopped = false;
    let isLooking = false;
    let isWantedAgain = false;
    async function look() {
      isWantedAgain = isLooking;
      if (isLooking) return;
      isLooking = true;
      const listing = await ask("listing").catch(() => null);
      isLooking = false;
      if (stopped) return;
      if (listing) update((state) => (revisionOf(state) === revisionOf(listing) ? state : withListing(state, listing)));
      if (isWantedAgain) look();
    }
    const stopWatching = watch(look);
    return () => {
      stopped = true;
      stopWatching();
    };
  }, [enabled, update]);
}

/**
 * The state and its setter. `start` is the server's answer from when the App last reloaded the dataset, which it does
 * after every form. Until `isCurrent`, the state may name an audit that the form has renamed or deleted.
 */
export function usePanelState(ask, start, refreshes) {
  const [state, update] = useKept("state", INITIAL);
  const [applied, setApplied] = useState(null);
  useEffect(() => {
    if (!start.data) return;
    update((before) => {
      const listed = withListing(before, start.data);
      // With no refresh yet, the page has just been loaded, and shows what it showed before.
      const next = refreshes > 0 ? withNewAuditOpen(listed) : listed;
      return { ...next, known: next.audits.map(markOf) };
    });
    setApplied(start.data);
  }, [start.data]);
  const isCurrent = !start.loading && applied === start.data;
  useLooking(ask, update, isCurrent);
  return { state, update, isCurrent, isLoaded: applied !== null };
}
