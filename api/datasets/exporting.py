"""Handing a group's images over for training: whole, with every label, and with a table of the group's people."""

import shutil
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Ints
from fiftyone_fairness.analysis.evidence import misses
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.audit import ExportRequest
from fiftyone_fairness.api.datasets import inputs
from fiftyone_fairness.core import facet, images, output_folders
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.fields import OBJECTS
from fiftyone_fairness.core.progress import track
from fiftyone_fairness.errors import FairnessError, check_choice, counted, warn
from fiftyone_fairness.evaluators.shared import labels, overlaps
from fiftyone_fairness.evaluators.shared.rows import CROWD_FLAGS
from fiftyone_fairness.reports import spreadsheet, training_labels
from fiftyone_fairness.reports.training_labels import IMAGES, Labelled
from fiftyone_fairness.store import datasets, reading, schema, views
from fiftyone_fairness.store.private import Samples

SPOILS_THE_AUDIT = (
    "Training on these images spoils this audit for the next model, which would be judged on people that it has seen. "
    "Audit that model on other images."
)


def export(dataset: Samples, record: Record, request: ExportRequest) -> Path:
    check_choice("format", request.format, training_labels.FORMATS)
    folder = output_folders.new_target(request.folder)
    labelled = _read(dataset, record, request)
    files = training_labels.FORMATS[request.format](labelled)
    files["people.csv"] = spreadsheet.render(_people(request.table, request.rows, labelled))
    files["README.txt"] = _read_me(record, request, labelled)

    paths = labelled.scenes.paths
    with output_folders.drafting(folder) as draft, track(request.progress, "Copying images", len(paths)) as advance:
        (draft / IMAGES).mkdir()
        for path, name in zip(paths, labelled.names, strict=True):
            shutil.copyfile(path, draft / IMAGES / name)
            advance(1)
        # The labels come last, so that not even the hidden draft of a killed export can be trained on.
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(text.encode("utf-8", "replace"))
    warn(SPOILS_THE_AUDIT)
    return folder


def _read(dataset: Samples, record: Record, request: ExportRequest) -> Labelled:
    """Every label of the people's images as the dataset holds it, whatever view was audited."""
    gt_field, table = record.gt_field, request.table
    fields = inputs.describe(views.every_slice(dataset))
    if gt_field is None or table.sample_ids is None or fields.kind_of(gt_field) not in OBJECTS:
        raise FairnessError("COCO and YOLO hold boxes, and this audit's people have none. Export audit.view() instead.")
    if not len(request.rows):
        raise FairnessError("Nobody is in this group, so there is nothing to export.")

    sample_ids = np.unique(table.sample_ids[request.rows])
    whole_images = views.of_images(dataset, sample_ids, {})
    scenes = overlaps.in_fractions(reading.read_scenes(whole_images, fields, reading.Request(gt_field, None, True)))
    is_facet = datasets.info(dataset).get("source") == facet.SOURCE or facet.has_its_attributes(scenes.truth.fields)
    if is_facet and not record.synthetic:
        raise FairnessError("FACET is licensed for evaluation only, and forbids training, so it is not exported.")
    _require_boxes_and_classes(scenes)

    # The size is the file's own, which also shows that the file is there.
    headers = [images.read_header(path) for path in scenes.paths]
    scenes = replace(scenes, sizes=np.array([(header.width, header.height) for header in headers], dtype=float))
    classes = views.every_slice(dataset).distinct(f"{schema.label_path(dataset, gt_field)}.label")
    return Labelled(scenes, _file_names(scenes), classes, labels.flagged(scenes.truth, CROWD_FLAGS))


def _require_boxes_and_classes(scenes: Scenes) -> None:
    """A label that was dropped would teach a model that its person is background."""
    truth = scenes.truth
    unusable = np.flatnonzero(~np.isfinite(truth.boxes).all(axis=1) | pd.isna(truth.labels))
    if len(unusable):
        first = unusable[0]
        raise FairnessError(
            f"{scenes.paths[truth.images[first]]}: the label {truth.ids[first]} lacks a box or a class. Give it both, "
            "or delete it."
        )


def _file_names(scenes: Scenes) -> list[str]:
    """Each image's own name. YOLO finds labels by the stem, so one that is taken gets the sample's id after it."""
    taken = set()
    names = []
    for sample_id, path in zip(scenes.ids.tolist(), map(Path, scenes.paths), strict=True):
        is_taken = path.stem.casefold() in taken
        names.append(f"{path.stem}-{sample_id}{path.suffix}" if is_taken else path.name)
        taken.add(path.stem.casefold())
    return names


def _people(table: Outcomes, rows: Ints, labelled: Labelled) -> pd.DataFrame:
    scenes = labelled.scenes
    positions = pd.Index(scenes.truth.ids).get_indexer(pd.Index(table.ids[rows]))
    of_images = scenes.truth.images[positions]
    left, top, width, height = (scenes.truth.boxes[positions] * np.tile(scenes.sizes[of_images], 2)).round(3).T
    causes = misses.causes_in_words(table)
    return pd.DataFrame(
        {
            "file": [f"{IMAGES}/{labelled.names[image]}" for image in of_images],
            "id": table.ids[rows],
            "label": scenes.truth.labels[positions],
            "left": left,
            "top": top,
            "width": width,
            "height": height,
            "missed": table.missed[rows],
            "cause": [causes[row] for row in rows],
            "confidence": _confidences(table)[rows],
        }
    )


def _confidences(table: Outcomes) -> np.ndarray:
    """Of each person's match, or of the class that they were given."""
    boxes = table.evidence.ranked_boxes(table, None)
    if boxes is not None:
        return boxes.match_confidence
    return table.evidence.outputs().get("confidence", np.full(len(table), np.nan))


def _read_me(record: Record, request: ExportRequest, labelled: Labelled) -> str:
    n_people = counted(len(request.rows), "person", "people")
    paragraphs = [
        f"people.csv lists {n_people} ({request.who}), with boxes in pixels. Their "
        f"{counted(len(labelled.names), 'image')} have {counted(len(labelled.scenes.truth), 'label')} in all.",
        SPOILS_THE_AUDIT,
    ]
    if labelled.crowds.any():
        regions = counted(int(labelled.crowds.sum()), "crowd region")
        paragraphs.append(f"The labels include {regions}, which COCO's format marks and YOLO's leaves out.")
    if record.synthetic:
        paragraphs.append("The data is synthetic.")
    return "\n\n".join(map(textwrap.fill, paragraphs)) + "\n"
