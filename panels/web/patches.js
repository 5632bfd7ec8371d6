// Making a classifier's patches readable. Its class is stored on the people, so it has no box of its own to be drawn.

import { useKept } from "./kept.js";
import { h, mui, useEffect } from "./ui.js";

// A standing person's patch is then about 100 pixels wide, which holds a line of text for each class.
const ROW_HEIGHT = 240;

/** Has the App print these attributes after each label of the field, in the grid and in an opened sample. */
function usePrinted(field, attributes) {
  const print = window.recoil.useRecoilCallback(
    ({ set, snapshot }) =>
      (next) => {
        const printed = window.__fos__.shownLabelAttributes(field);
        const before = snapshot.getLoadable(printed).valueMaybe() ?? ["label"];
        set(printed, next);
        return before;
      },
    [field],
  );
  useEffect(() => {
    // After a reload of the page, the App still prints them.
    const before = print(["label", ...attributes]).filter((name) => !attributes.includes(name));
    return () => void print(before);
  }, [field, String(attributes)]);
}

/** Enlarges the grid's tiles for as long as this is on show. A zoom that the user sets meanwhile stays. */
function LargeTiles() {
  const [, keep] = useKept("zoom", null);
  const changeZoom = window.recoil.useRecoilCallback(
    ({ set, snapshot }) =>
      (change) => {
        // The App does not export this state, which is minus the ratio of a row's width to its height.
        const zoom = [...snapshot.getNodes_UNSTABLE()].find(({ key }) => key === "gridZoom");
        if (zoom) set(zoom, change(snapshot.getLoadable(zoom).valueMaybe()));
      },
    [],
  );
  useEffect(() => {
    const width = document.querySelector("[data-cy=fo-grid]")?.clientWidth || window.innerWidth / 2;
    const enlarged = -Math.max(1, Math.round(width / ROW_HEIGHT));
    let zooms;
    changeZoom((current) => {
      // After a reload of the page the tiles are still large, and only what was kept knows how they were before.
      keep((kept) => {
        zooms = kept ?? { before: current, during: Math.max(current, enlarged) };
        return zooms;
      });
      return zooms.during;
    });
    return () => {
      changeZoom((current) => (current === zooms.during ? zooms.before : current));
      keep(null);
    };
  }, []);
  return null;
}

/** The App cuts a patch's text to one line, and does not say which class is which. */
export default function PrintedPredictions({ field, attributes, patches }) {
  usePrinted(field, attributes);
  const tag = `[data-cy=fo-grid] div[data-cy="tag-${window.CSS.escape(field)}"]`;
  const word = { fontWeight: 400, fontStyle: "italic" };
  const styles = {
    [tag]: { whiteSpace: "normal", overflowWrap: "anywhere", fontSize: 12, lineHeight: "14px" },
    [`${tag}::before`]: { ...word, content: '"truth: "' },
    [`${tag}::after`]: { ...word, content: '" (no prediction)"' },
    // The App joins the classes with commas, and repeats them in the title.
    [`${tag}[title*=", "]::after`]: { content: '" (predicted)"' },
  };
  return patches && [h(mui.GlobalStyles, { key: "styles", styles }), h(LargeTiles, { key: "tiles" })];
}
