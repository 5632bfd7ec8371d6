// With no audit yet: the three steps to one.

import { Column, h, Hint, mui, Row, useColours } from "./ui.js";

const { Box, Button, Typography } = mui;

export const NEW_DATASET_FORMS = [
  ["load_facet", "Load FACET"],
  ["load_table", "Photos and a spreadsheet"],
  ["load_coco", "COCO labels"],
  ["import_dataset", "YOLO, VOC, CVAT and others"],
  ["load_pairs", "Pairs of faces"],
];

export const STEPS = [
  {
    title: "Load labelled photos",
    hint: "People, and the attributes to compare them by.",
    forms: [...NEW_DATASET_FORMS, ["add_attributes", "Add attributes"]],
  },
  {
    title: "Add a model's predictions",
    hint: "Run a model here, or bring results from your own pipeline.",
    forms: [
      ["apply_detector", "Run a detector"],
      ["apply_segmenter", "Run a segmentation model"],
      ["apply_classifier", "Run a classifier"],
      ["apply_clip", "Classify with CLIP"],
      ["import_predictions", "Import predictions"],
    ],
  },
  {
    title: "Evaluate",
    hint: "Score every person, and search for gaps.",
    forms: [
      ["evaluate", "Evaluate"],
      ["evaluate_pairs", "Evaluate pairs"],
    ],
  },
];

export default function Start({ state, openForm }) {
  const colours = useColours();
  const done = [
    state.truth && `Ground truth: ${state.truth}`,
    state.predictions.length > 0 && `Predictions: ${state.predictions.join(", ")}`,
    false,
  ];
  const next = done.findIndex((step) => !step);
  return h(
    Column,
    { "data-cy": "start", sx: { maxWidth: 680, mx: "auto", p: 3, width: "100%", boxSizing: "border-box" } },
    h(Typography, { component: "h2", sx: { fontSize: 20, fontWeight: 600 } }, "For whom does your model work worse?"),
    STEPS.map(({ title, hint, forms }, i) =>
      h(
        Row,
        {
          key: title,
          sx: {
            flexWrap: "nowrap",
            alignItems: "flex-start",
            gap: 1.5,
            p: 2,
            bgcolor: colours.card,
            borderRadius: 1.5,
            border: `1px solid ${i === next ? colours.worse : colours.line}`,
          },
        },
        h(
          Typography,
          { sx: { fontSize: 16, fontWeight: 700, minWidth: 18, color: done[i] ? colours.better : colours.text } },
          done[i] ? "\u2713" : i + 1,
        ),
        h(
          Box,
          { sx: { minWidth: 0 } },
          h(Typography, { sx: { fontSize: 16, fontWeight: 600 } }, title),
          h(Hint, null, done[i] || hint),
          h(
            Row,
            { sx: { mt: 1 } },
            forms.map(([operator, label]) =>
              h(
                Button,
                {
                  key: operator,
                  size: "small",
                  disabled: i > next && i < STEPS.length - 1,
                  variant: i === next ? "contained" : "outlined",
                  color: i === next ? "primary" : "inherit",
                  sx: { textTransform: "none" },
                  onClick: () => openForm(operator),
                },
                label,
              ),
            ),
          ),
        ),
      ),
    ),
  );
}
