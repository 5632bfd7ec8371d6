// Asking the Python side, and the session through which every tab reads the panel's state.

import { useKept } from "./kept.js";
import { pickedKeys, withPicked } from "./state.js";

const { createContext, useCallback, useContext, useEffect, useRef, useState } = window.React;

/** Everything that follows from the state. `useSessionOf` in `session.js` lists what it holds. */
export const Session = createContext(null);
export const useSession = () => useContext(Session);

/**
 * Opening a form goes through the App's panel events. Those carry the whole current view, which after a click can be
 * megabytes of ids, so every other question goes straight to the server.
 */
export function useAsk(method, dataset) {
  const latest = useRef();
  latest.current = { trigger: window.__foo__.useTriggerPanelEvent(), method, dataset };
  return useCallback(async (what, about = {}) => {
    const { trigger, method: uri, dataset: name } = latest.current;
    const [operator, handler] = uri.split("#");
    const request = {
      operator_uri: operator,
      dataset_name: name,
      params: { __method__: handler, panel_id: "", what, about },
    };
    const reply = await (what === "form"
      ? new Promise((done) => trigger(uri, { what, about }, false, done))
      : window.__fou__.getFetchFunction()("POST", "/operators/execute", request));
    if (reply?.result && "answer" in reply.result) return reply.result.answer;
    throw new Error(reply?.result?.error ?? "The App's server did not answer.");
  }, []);
}

/** The answer to a question, asked again when it or `version` changes. Replies that were overtaken are dropped. */
export function useAnswer(ask, what, about, version) {
  const [state, setState] = useState({});
  const [attempt, setAttempt] = useState(0);
  const question = about && JSON.stringify([what, about, version, attempt]);
  useEffect(() => {
    if (!question) return undefined;
    let current = true;
    ask(what, about).then(
      (data) => current && setState({ question, data, about }),
      (error) => current && setState({ question, error: error.message }),
    );
    return () => {
      current = false;
    };
  }, [question]);
  const loading = Boolean(question) && state.question !== question;
  return { ...(question ? state : {}), loading, retry: () => setAttempt(attempt + 1) };
}

/** The answer to a question about the open audit. */
export function useAuditAnswer(what, more) {
  const { ask, about, revision } = useSession();
  return useAnswer(ask, what, more && { ...about, ...more }, revision);
}

/**
 * A tab's setting. Audits with the same attributes, values and classes share it, so it outlasts a rerun and never names
 * what the audit lacks. It is kept apart for a metric that offers fewer attributes.
 */
export function useSetting(name, initial) {
  const { audit, hidden = [] } = useSession();
  return useKept(`${audit.vocabulary}/${hidden}/${name}`, initial);
}

/** The keys of the audits that the user chose for a purpose, or null. They follow renames, and drop deleted audits. */
export function usePickedAudits(purpose) {
  const { state, update } = useSession();
  return [pickedKeys(state, purpose), (keys) => update((before) => withPicked(before, purpose, keys))];
}
