"""YOLO's labels: a text file for each image, with a line for each box, polygon or pose."""

from pathlib import Path

import numpy as np
from fiftyone.utils.yolo import load_yolo_annotations

from fiftyone_fairness.core.progress import track
from fiftyone_fairness.errors import counted, listing, warn
from fiftyone_fairness.loaders import yolo_dataset
from fiftyone_fairness.loaders.drafts import Draft, Drafts, Request, Shape
from fiftyone_fairness.loaders.yolo_dataset import Line, YoloDataset
from fiftyone_fairness.store.importers.shared import naming_failures


def read(request: Request) -> Drafts:
    source = request.labels.name
    dataset = yolo_dataset.locate(request.labels, request.images)
    drafts = []
    repeats: list[str] = []
    with track(request.progress, "Reading labels", len(dataset.images)) as advance:
        for image, labels, split in dataset.images:
            draft = Draft([image], split=split)
            if labels is not None and request.split in (None, split):
                draft.shapes = _shapes(labels, dataset, repeats)
            drafts.append(draft)
            advance(1)
    if repeats:
        warn(f"{source}: left out {counted(len(repeats), 'repeated line')} ({listing(repeats, 3)}).")
    paths = [image.image for image in dataset.images]
    return Drafts(source, dataset.folder, drafts, relative=True, categories=dataset.classes, paths=paths)


def _shapes(path: Path, dataset: YoloDataset, repeats: list[str]) -> list[Shape]:
    """The file's shapes. The places of the lines that repeat another are added to `repeats`."""
    lines = yolo_dataset.read_lines(path, dataset)
    if dataset.pose is None:
        shapes = _boxes_and_polygons(path, lines)
    else:
        shapes = [_pose(line, values_per_point=dataset.pose[1]) for line in lines]
    distinct: dict[tuple[str, tuple[float, ...]], Shape] = {}
    for line, shape in zip(lines, shapes, strict=True):
        if distinct.setdefault((line.label, line.numbers), shape) is not shape:
            repeats.append(line.where)
    return list(distinct.values())


def _boxes_and_polygons(path: Path, lines: list[Line]) -> list[Shape]:
    if not lines:
        return []
    shapes = []
    with naming_failures(path.name, "YOLO labels in UTF-8"):
        # As outlines, boxes and polygons can share a file. A box's runs clockwise from its top left corner.
        outlines = load_yolo_annotations(str(path), None, label_type="polylines").polylines
        for line, outline in zip(lines, outlines, strict=True):
            points = outline.points[0]
            if len(line.numbers) == 4:
                shapes.append(Shape(line.label, line.where, corners=(*points[0], *points[2])))
            else:
                shapes.append(Shape(line.label, line.where, polygons=[np.ravel(points).tolist()]))
    return shapes


def _pose(line: Line, values_per_point: int) -> Shape:
    """FiftyOne would take a pose's box and keypoints for the points of a polygon."""
    centre_x, centre_y, width, height, *numbers = line.numbers
    points = np.reshape(numbers, (-1, values_per_point))
    if values_per_point == 2:
        # With no visibility, a point that is not labelled lies at (0, 0) or off the image.
        is_labelled = (points > 0).all(axis=1)
        points = np.column_stack((points, 2 * is_labelled))
    corners = (centre_x - width / 2, centre_y - height / 2, centre_x + width / 2, centre_y + height / 2)
    return Shape(line.label, line.where, corners, keypoints=points.ravel().tolist())
