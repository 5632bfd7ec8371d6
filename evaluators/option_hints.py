"""The options as an IDE shows them. `scripts/write_option_hints.py` writes this file."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class DatasetOptions(TypedDict, total=False):
    """The further options of `evaluate`."""

    bins: Mapping[str, Sequence[float]] | None
    """Edges at which to cut a numeric attribute, such as age=18,40,65."""
    unknown: Sequence[str] | None
    """Your words for unknown, such as 'prefer not to say'."""
    subject: str | None
    """The attribute that names a person across images, or 'index' or 'video'. By default, a subject or track id."""
    unpredicted: Literal["missed", "left_out"] | None
    """Whether they count as missed, or are left out as never run. By default both figures are given."""
    weights: str | None
    """The field or column that says how many each person stands for, if they were not drawn with equal chances."""
    target_fppi: float | None
    """For person_detection, detection, open_vocabulary, keypoints, tracks: Set the threshold by its cost: the
    lowest with at most so many false positives per image, such as 0.1.
    """
    classes: Sequence[str] | None
    """For person_detection, tracks: The true labels to audit. By default, the people. For detection: The classes
    to audit. By default, all.
    """
    person_labels: Sequence[str] | None
    """For person_detection, tracks, segmentation: The predicted labels that mean a person. By default the usual
    words, such as person, pedestrian or woman.
    """
    max_detections: int | None
    """For person_detection, detection, open_vocabulary, keypoints, tracks: How many of an image's surest
    predictions count, as in COCO. None lifts the cap.
    """
    matching: Literal["coco", "voc"] | None
    """For detection: coco, whose AP averages ten IoU thresholds, or PASCAL's voc."""
    iou: float | None
    """For detection: What a match needs, for all but AP."""
    threshold: float | Literal["f1_optimal"] | None
    """For detection: The least confidence that counts, for all but AP. By default 0.5; f1_optimal is each class's
    best. For classification: The score from which a prediction is positive, by default 0.5. For a table's
    labels, what the best must reach. For multilabel: The score from which a label counts, as deployed. By
    default 0.5.
    """
    min_score: float | None
    """For detection: Predictions under it are dropped, from AP too."""
    sigmas: Sequence[float] | None
    """For keypoints: Each keypoint's standard deviation, relative to the person's size. By default COCO's 17."""
    matte: bool | None
    """For segmentation: Read masks of whole numbers as mattes from 0 to 255, and not as classes."""
    ignore: float | None
    """For segmentation: The value of true pixels that count for nothing, such as 255."""
    background: Sequence[str] | None
    """For segmentation: Further classes that are background, besides 0 and the class of that name."""
    resize_masks: bool | None
    """For segmentation: Stretch a predicted mask of another size, rather than leave it out."""
    true_masks: str | None
    """For segmentation: For people who have only a box: the field of their images' true masks."""
    truth: str | None
    """For classification, multilabel, regression: The attribute that holds the truth. By default, each person's
    label.
    """
    single_person: bool | None
    """For classification, multilabel, regression: With a prediction for the whole image, score only images of one
    person, as the FACET paper does.
    """
    positive: Any | None
    """For classification: The class to take against the rest, where the labels are not 1 and 0, true and false, or
    yes and no.
    """
    tolerance: float | None
    """For regression: A larger error counts as missed. By default, the worst tenth does."""
    lower_is_better: Sequence[str] | None
    """For custom: The workflow's numbers that are errors."""
    shares: Sequence[str] | None
    """For custom: The workflow's numbers that lie from 0 to 1."""


class TableOptions(TypedDict, total=False):
    """The further options of `evaluate_table`."""

    bins: Mapping[str, Sequence[float]] | None
    """Edges at which to cut a numeric attribute, such as age=18,40,65."""
    unknown: Sequence[str] | None
    """Your words for unknown, such as 'prefer not to say'."""
    unpredicted: Literal["missed", "left_out"] | None
    """Whether they count as missed, or are left out as never run. By default both figures are given."""
    weights: str | None
    """The field or column that says how many each person stands for, if they were not drawn with equal chances."""
    positive: Any | None
    """For classification: The class to take against the rest, where the labels are not 1 and 0, true and false, or
    yes and no.
    """
    threshold: float | None
    """For classification: The score from which a prediction is positive, by default 0.5. For a table's labels,
    what the best must reach. For multilabel: The score from which a label counts, as deployed. By default 0.5.
    """
    tolerance: float | None
    """For regression: A larger error counts as missed. By default, the worst tenth does."""
    labels: Sequence[str] | None
    """A score column for each class."""
    one_hot: Sequence[str] | Mapping[str, Sequence[str]] | None
    """Attributes with a yes-or-no column for each value."""
    votes: Sequence[str] | Mapping[str, Sequence[str]] | None
    """Attributes with a column of votes for each value."""
    lists: Mapping[str, str] | None
    """The separator of each column that holds several values."""
    sheet: str | None
    """The sheet of a workbook."""
    encoding: str | None
    """The file's text encoding, such as cp1252."""
    separator: str | None
    """The character between the columns."""
    decimal: str | None
    """The decimal mark."""
    header: Sequence[str] | None
    """The columns' names, for a file without a header row."""


class PairOptions(TypedDict, total=False):
    """The further options of `evaluate_pairs`."""

    bins: Mapping[str, Sequence[float]] | None
    """Edges at which to cut a numeric attribute, such as age=18,40,65."""
    unknown: Sequence[str] | None
    """Your words for unknown, such as 'prefer not to say'."""
    sheet: str | None
    """The sheet of a workbook."""
    encoding: str | None
    """The file's text encoding, such as cp1252."""
    separator: str | None
    """The character between the columns."""
    decimal: str | None
    """The decimal mark."""
    header: Sequence[str] | None
    """The columns' names, for a file without a header row."""
