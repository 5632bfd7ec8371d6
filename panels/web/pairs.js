// The errors behind a click in a verification audit, as pairs side by side.

import * as format from "./format.js";
import { useKept } from "./kept.js";
import { useAuditAnswer } from "./server.js";
import { Answered, Column, h, Hint, Row, Small, Toggle, useColours, useState } from "./ui.js";

const STEP = 12;
const SIDE = 96;

function Pair({ pair: { score, sides } }) {
  const colours = useColours();
  const face = ({ name, jpeg }, i) =>
    h("img", {
      key: i,
      alt: name,
      title: name,
      src: jpeg ? `data:image/jpeg;base64,${jpeg}` : undefined,
      style: { width: SIDE, height: SIDE, objectFit: "contain", fontSize: 10, overflow: "hidden" },
    });
  return h(
    Column,
    { "data-cy": "pair", sx: { gap: 0, flex: "none", p: 0.5, border: `1px solid ${colours.line}`, borderRadius: 1 } },
    h(Row, { sx: { flexWrap: "nowrap", gap: 0.5 } }, sides.map(face)),
    h(Hint, { sx: { textAlign: "center" } }, score === null ? "no face found" : score.toPrecision(3)),
  );
}

export default function Pairs({ target: { group, others } }) {
  const colours = useColours();
  const [errors, setErrors] = useKept("errors", "false_matches");
  const [most, setMost] = useState(STEP);
  const answer = useAuditAnswer("pairs", { group, others, errors, most });
  const { n, threshold } = answer.data ?? {};
  return h(
    Column,
    { "data-cy": "pairs", sx: { gap: 0.75, px: 2, py: 1, borderTop: `1px solid ${colours.line}` } },
    h(
      Row,
      null,
      h(Toggle, {
        label: "Kind of error",
        value: errors,
        options: [
          ["false_matches", "False matches"],
          ["false_non_matches", "False non-matches"],
        ],
        onChange: setErrors,
      }),
      answer.data &&
        h(
          Hint,
          null,
          `${format.people(n, "pairs")}, the worst first. Threshold ${threshold?.toPrecision(3) ?? "none"}`,
        ),
    ),
    h(Answered, { answer }, ({ pairs }) =>
      h(
        Row,
        { sx: { flexWrap: "nowrap", overflowX: "auto" } },
        pairs.map((pair, i) => h(Pair, { key: i, pair })),
        n > pairs.length && h(Small, { sx: { flex: "none" }, onClick: () => setMost(most + 2 * STEP) }, "More"),
      ),
    ),
  );
}
