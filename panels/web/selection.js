// What is in the App's grid: the user's own view, or the people that a click in the panel selected.

import { useKept } from "./kept.js";

const { useEffect, useMemo, useState } = window.React;
const NO_SELECTION = { shown: null, coming: [] };
// Quick clicks can have several selections on their way to the grid at once.
const MOST_COMING = 8;
// What narrows the grid besides its stages: the sidebar's filters, and a lasso in another panel.
const NARROWING = ["filters", "extendedSelection", "extendedSelectionOverrideStage"];

let isFirstOpening = true;

/** A short text that tells one long text from another. */
export function digest(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i += 1) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return `${text.length}:${hash}`;
}

/** Tells stages apart by what they do. Their ids, and arguments such as `_state`, can change in a reload. */
export function signatureOf(stages) {
  const meant = stages.map(({ _cls: kind, kwargs }) => [kind, kwargs.filter(([name]) => !name.startsWith("_"))]);
  return digest(JSON.stringify(meant));
}

/**
 * The selection that the grid's stages begin with, or null. Those that were sent to the App and are still `coming` are
 * known by the id of their first stage, as the App may write the rest in its own way.
 */
export function selectionIn(stages, { shown, coming }) {
  const arrived = coming.find(({ id }) => id === stages[0]?._uuid);
  if (arrived) return { ...arrived, length: stages.length, signature: signatureOf(stages) };
  if (shown && signatureOf(stages.slice(0, shown.length)) === shown.signature) return shown;
  return null;
}

const isEmpty = (object) => Object.values(object ?? {}).every((value) => value === undefined);

/** A view as the server takes it, or null for the whole dataset. */
export function viewText({ stages, filters, extended }) {
  if (stages.length === 0 && isEmpty(filters) && isEmpty(extended)) return null;
  return JSON.stringify({ stages: stages.map(({ _cls, kwargs }) => ({ _cls, kwargs })), filters, extended });
}

function useAppView() {
  const { useRecoilValue } = window.recoil;
  const app = window.__fos__;
  const view = {
    stages: useRecoilValue(app.view),
    savedAs: useRecoilValue(app.viewName),
    extended: useRecoilValue(app.extendedStages),
    filters: useRecoilValue(app.filters),
    extendedSelection: useRecoilValue(app.extendedSelection),
    extendedSelectionOverrideStage: useRecoilValue(app.extendedSelectionOverrideStage),
  };
  return useMemo(() => view, Object.values(view));
}

function isNarrowed(view) {
  const hasLasso = view.extendedSelection?.selection?.length > 0 || Boolean(view.extendedSelectionOverrideStage);
  return hasLasso || !isEmpty(view.filters);
}

/** Whether a reload of the page has just cost the user's view its filters. The App keeps only the stages. */
function lostFilters(before, now) {
  return isNarrowed(before) && !isNarrowed(now) && signatureOf(before.stages) === signatureOf(now.stages);
}

/**
 * Follows the grid. `selection` is null unless the grid holds one, whatever has happened to the view since the click.
 * `userView` is the view that the user made: the one in the grid, or else the one that `goBack` restores.
 */
export function useGrid(limited) {
  const appView = useAppView();
  const { stages } = appView;
  const [selections, setSelections] = useKept("selection", NO_SELECTION);
  const [keptView, keepView] = useKept("user view", appView);
  const [isReturning, setReturning] = useState(() => isFirstOpening && limited && lostFilters(keptView, appView));
  const setStages = window.__fos__.useSetView();
  const narrowAs = window.recoil.useRecoilCallback(
    ({ set }) =>
      (view) =>
        NARROWING.forEach((name) => set(window.__fos__[name], view[name])),
    [],
  );
  const selection = useMemo(() => selectionIn(stages, selections), [stages, selections]);

  useEffect(() => {
    isFirstOpening = false;
    if (selection === selections.shown) return;
    setSelections({ shown: selection, coming: selections.coming.filter(({ id }) => id !== selection?.id) });
  }, [selection, selections]);

  // The App clears its filters with every change of stages, so they are put back once the stages are.
  useEffect(() => {
    if (selection) return;
    if (!isReturning) return keepView(appView);
    if (isNarrowed(keptView)) narrowAs(keptView);
    setReturning(false);
  }, [selection, appView, isReturning]);

  /** Puts these stages in the grid. Once they are there, `selection` holds the `facts`. */
  function select(selected, facts) {
    const id = `fairness-${Date.now()}`;
    setReturning(false);
    setSelections((before) => ({ ...before, coming: [...before.coming, { ...facts, id }].slice(-MOST_COMING) }));
    setStages(selected.map((stage, i) => ({ ...stage, _uuid: i === 0 ? id : `${id}-${i}` })));
  }

  function goBack() {
    setReturning(true);
    if (keptView.savedAs) window.__foo__.executeOperator("set_view", { name: keptView.savedAs });
    else setStages(keptView.stages);
  }

  return {
    selection,
    userView: selection || isReturning ? keptView : appView,
    hasUserFilters: selection !== null && (stages.length > selection.length || isNarrowed(appView)),
    select,
    goBack,
  };
}
