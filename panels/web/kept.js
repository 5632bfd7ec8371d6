// Values that outlive the panel's components, which the App rebuilds often, and a reload of the page.

const { useCallback, useSyncExternalStore } = window.React;

const values = new Map();
const listeners = new Set();

function listen(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The value under a key, or undefined. */
export function read(key) {
  if (!values.has(key)) {
    try {
      const text = window.sessionStorage.getItem(key);
      values.set(key, text === null ? undefined : JSON.parse(text));
    } catch {
      // A browser may deny storage to a page in a frame, as in a notebook.
      values.set(key, undefined);
    }
  }
  return values.get(key);
}

export function write(key, value) {
  if (read(key) === value) return;
  values.set(key, value);
  try {
    // Removed first, so that a reload never brings back an older value in the place of one that was too large.
    window.sessionStorage.removeItem(key);
    window.sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // It is then kept until the page is reloaded.
  }
  listeners.forEach((listener) => listener());
}

/**
 * Like `useState`, for a value that JSON can hold. It is kept for this dataset in this tab of the browser, and every
 * component that gives the same name shares it.
 */
export function useKept(name, initial) {
  const key = `fairness/1/${window.recoil.useRecoilValue(window.__fos__.datasetId)}/${name}`;
  const orInitial = (value) => (value === undefined ? initial : value);
  const value = useSyncExternalStore(listen, () => read(key));
  const set = useCallback((next) => write(key, typeof next === "function" ? next(orInitial(read(key))) : next), [key]);
  return [orInitial(value), set];
}
