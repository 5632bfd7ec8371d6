// Everything that the tabs derive from the panel's state.

import { useGrid, viewText } from "./selection.js";
import { useAnswer } from "./server.js";
import { useShowing } from "./showing.js";
import { pickedKeys, revisionOf, withPicked } from "./state.js";
import { metricNamed } from "./ui.js";

const { useMemo } = window.React;

/**
 * What has changed in the dataset since each of these audits ran, by version. Finding out can mean reading every label,
 * so the figures do not wait for it.
 */
function useChanges(ask, audits, revision) {
  const keys = audits.map(({ key }) => key);
  return useAnswer(ask, "changes", keys.length ? { keys } : null, revision).data ?? {};
}

/**
 * The `session` that tabs read with `useSession`, the answer that `described` the open audit, and what `showing` needs.
 * `usesOthers` says that the tab on show draws on other audits than the open one.
 */
export function useSessionOf({ ask, state, update, dataset, refreshes, openForm, usesOthers }) {
  const { key, version } = state.open;
  const revision = revisionOf(state);
  const grid = useGrid(state.limited);
  const view = useMemo(() => (state.limited ? viewText(grid.userView) : null), [state.limited, grid.userView]);
  const about = { key, view };

  const described = useAnswer(ask, "audit", about, revision);
  const audit = described.data?.key === key ? described.data : undefined;
  const metric = audit && (metricNamed(audit, state.metric) ?? audit.metrics[0]);

  const { task } = state.audits.find((listed) => listed.key === key);
  const isOther = (listed) => listed.key !== key && listed.task === task;
  const changes = {
    ...useChanges(ask, usesOthers ? state.audits.filter(isOther) : [], revision),
    ...useChanges(ask, [state.open], revision),
  };
  const audits = state.audits.map((listed) => ({ ...listed, stale: changes[listed.version]?.stale === true }));
  const others = audits.filter(isOther);
  const [baseline] = pickedKeys(state, "baseline") ?? [];

  const showing = useShowing({ ask, about, state, audit: described.loading ? undefined : audit, grid });
  const session = {
    ask,
    openForm,
    dataset,
    refreshes,
    state,
    update,
    // What every question is about: the open audit's key, and the view that Limit keeps it to.
    about,
    version,
    revision,
    audit,
    metric,
    changes: changes[version],
    audits,
    others,
    baseline: others.some((other) => other.key === baseline) ? baseline : null,
    setBaseline: (next) => update((before) => withPicked(before, "baseline", next === null ? [] : [next])),
    show: (target) => showing.show({ metric: metric.name, ...target }),
  };
  return { session, described: { ...described, data: audit }, showing };
}
