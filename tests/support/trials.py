"""One synthetic trial, put into the terms of every task and source.

Each row of a cohort is `positive` or not, and a model `says` True, False or None (no prediction) of it. Saying False
of a positive is a miss, and saying True of a negative is a false alarm. For a detector, a positive is an image of one
person and a negative is an empty image. For face verification, they are a genuine pair and an impostor pair.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import fiftyone_fairness as fof
from support import footage, shortcuts

NORTH, SOUTH = "north", "south"
_SIZE = 100
_BOX = [0.1, 0.1, 0.4, 0.8]
_POSE = [number for point in range(17) for number in (12.0 + 2 * point, 12.0 + 4 * point, 2)]
_DATASETS = {}


def cohort(each):
    """`each` positives and as many negatives at both sites. The rows of one `number` are alike but for their site."""
    rows = itertools.product((NORTH, SOUTH), (True, False), range(each))
    people = pd.DataFrame(rows, columns=["site", "positive", "number"])
    return people.assign(subject_id=[f"p{row}" for row in people.index], labelled=True)


def saying(people, *, wrong=False, silent=False):
    """A model that is right about everyone, except for these rows."""
    says = (people["positive"] ^ wrong).to_numpy(dtype=object)
    says[np.broadcast_to(silent, len(says))] = None
    return says


@dataclass(frozen=True)
class Case:
    """One way to evaluate a trial.

    Attributes:
        truth, prediction: give the cell or the label of a row. `prediction` also takes what the model says.
        arguments: for the function that evaluates.
        is_detector: whether only the positives are people.
        silence_means_no: whether no prediction is the right answer for a negative, as for a pair that has no score and
            so does not match.
    """

    task: str
    source: str
    truth: Callable
    prediction: Callable
    arguments: dict = field(default_factory=dict)
    variant: str = ""
    is_detector: bool = False
    silence_means_no: bool = False

    def __str__(self):
        return "-".join(filter(None, (self.task, self.source, self.variant)))

    def start(self, people):
        on_dataset = VideoTrial if self.task == "tracks" else DatasetTrial
        return {"dataset": on_dataset, "table": TableTrial, "pairs": PairTrial}[self.source](self, people)


class Trial:
    def __init__(self, case, people):
        self.case = case
        self.people = people

    def truths(self):
        return [self.case.truth(row) for row in self.people.itertuples()]

    def predictions(self, says):
        rows = zip(self.people.itertuples(), says, strict=True)
        return [None if said is None else self.case.prediction(row, said) for row, said in rows]


class TableTrial(Trial):
    def audit(self, says, *, rows=slice(None), **options):
        table = self.people[["site", "subject_id"]].assign(truth=self.truths(), result=self.predictions(says))
        table["row"] = range(len(table))
        return fof.evaluate_table(table[rows], attributes=["site"], id="row", **self.case.arguments, **options)


class PairTrial(Trial):
    def audit(self, says, *, rows=slice(None), **options):
        people = self.people
        table = people[["site"]].assign(genuine=self.truths(), similarity=np.array(self.predictions(says), float))
        table["id1"] = people["subject_id"]
        table["id2"] = people["subject_id"].where(people["positive"], people["subject_id"] + "'s impostor")
        return fof.evaluate_pairs(table[rows], attributes=["site"], **self.case.arguments, **options)


class DatasetTrial(Trial):
    """A sample for each row, and a field for each model. No image is ever opened.

    Writing takes most of a test's time, so cases with the same labels share a dataset and its fields.
    """

    def __init__(self, case, people):
        super().__init__(case, people)
        labels = (case.truth, people.to_csv())
        if labels not in _DATASETS:
            _DATASETS[labels] = (self._new_dataset(), {})
        self.dataset, self._pred_fields = _DATASETS[labels]

    def _new_dataset(self):
        fo = _fiftyone()
        dataset = fo.Dataset()
        samples = (
            fo.Sample(
                f"/synthetic/{row.Index}.jpg",
                metadata=fo.ImageMetadata(width=_SIZE, height=_SIZE),
                site=row.site,
                subject_id=row.subject_id,
                ground_truth=truth,
            )
            for row, truth in zip(self.people.itertuples(), self.truths(), strict=True)
        )
        shortcuts.add_samples(dataset, samples)
        return dataset

    def write(self, says):
        """Store a model's predictions as anyone could, with no record of ours, and give their field's name."""
        model = (self.case.prediction, tuple(says))
        if model not in self._pred_fields:
            self._pred_fields[model] = f"model_{len(self._pred_fields)}"
            self.dataset.set_values(self._pred_fields[model], self.predictions(says))
        return self._pred_fields[model]

    def evaluate(self, pred_field, *, samples=None, **options):
        usual = {"task": self.case.task, "attributes": ["site"], "key": f"{self.case} of {pred_field}"}
        samples = self.dataset if samples is None else samples
        return fof.evaluate(samples, pred_field, progress=False, **usual | self.case.arguments | options)

    def audit(self, says, **options):
        return self.evaluate(self.write(says), **options)


class VideoTrial(DatasetTrial):
    """A video of two frames for each row."""

    def _new_dataset(self):
        rows = zip(self.people.itertuples(), self.truths(), strict=True)
        return footage.dataset_of(
            [
                {"site": row.site, "subject_id": row.subject_id, "frames": [{"ground_truth": each} for each in frames]}
                for row, frames in rows
            ]
        )

    def write(self, says):
        model = (self.case.prediction, tuple(says))
        if model not in self._pred_fields:
            self._pred_fields[model] = f"frames.model_{len(self._pred_fields)}"
            of_frames = [labels for frames in self.predictions(says) for labels in frames or (None, None)]
            footage.set_frames(self.dataset, self._pred_fields[model], of_frames)
        return self._pred_fields[model]


def _fiftyone():
    """Imported late, as cases are listed before the tests' database is started."""
    import fiftyone

    return fiftyone


def _person(row):
    fo = _fiftyone()
    person = fo.Detection(label="person", bounding_box=_BOX, keypoints=_POSE, area=2000.0, iscrowd=not row.labelled)
    return fo.Detections(detections=[person] if row.positive else [])


def _detections(row, says):
    fo = _fiftyone()
    confidence = 0.6 + row.number % 7 / 20
    box = fo.Detection(label="person", bounding_box=_BOX, keypoints=_POSE, confidence=confidence)
    return fo.Detections(detections=[box] if says else [])


def _track(row):
    """A crowd has no track, and each of its boxes is counted, so it shows in one frame only."""
    first, second = (footage.box(_BOX, index=1, iscrowd=not row.labelled) for _ in range(2))
    return [[first] if row.positive else [], [second] if row.positive and row.labelled else []]


def _tracked(row, says):
    return [[footage.found(_BOX, 0.6 + row.number % 7 / 20)] if says else [] for _ in range(2)]


def _mask(says):
    mask = np.zeros((_SIZE, _SIZE), dtype=np.uint8)
    mask[10:90, 10:50] = says
    return _fiftyone().Segmentation(mask=mask)


def _true_mask(row):
    return _mask(row.positive) if row.labelled else None


def _predicted_mask(_row, says):
    return _mask(says)


def _masked_person(row):
    people = _person(row)
    for person in people.detections:
        person.mask = np.ones((80, 40), dtype=bool)
    return people


def _yes_or_no(row, says=None):
    if says is None:
        return _yes_or_no(row, row.positive) if row.labelled else None
    return "yes" if says else "no"


def _score(_row, says):
    return 0.9 if says else 0.1


def _true_class(row):
    return _predicted_class(row, row.positive) if row.labelled else None


def _predicted_class(row, says):
    return "dancer" if says else ("guard", "singer")[row.number % 2]


def _true_items(row):
    return _predicted_items(row, row.positive)


def _predicted_items(_row, says):
    return ["cap"] if says else []


def _true_number(row):
    return _predicted_number(row, row.positive) if row.labelled else None


def _predicted_number(row, says):
    """A wrong one is off by 1, so that MAE is the share that is wrong."""
    return 20.0 + row.number + float(says)


def _is_right(row, says):
    return float(says == row.positive)


def same_class(truth, prediction):
    return None if truth is None else {"right": truth.label == prediction.label}


def _as_class(name_of):
    def label(*row_and_says):
        name = name_of(*row_and_says)
        return None if name is None else _fiftyone().Classification(label=name)

    return label


def _as_classes(names_of):
    def label(*row_and_says):
        fo = _fiftyone()
        return fo.Classifications(classifications=[fo.Classification(label=name) for name in names_of(*row_and_says)])

    return label


def _as_number(number_of):
    return lambda *row_and_says: _fiftyone().Regression(value=number_of(*row_and_says))


def _detector(task, variant="", **arguments):
    return Case(task, "dataset", _person, _detections, arguments, variant, is_detector=True, silence_means_no=True)


_TRUE_CLASS = _as_class(_true_class)
_PREDICTED_CLASS = _as_class(_predicted_class)
_DECISIONS = {"truth": "truth", "prediction": "result"}
CASES = (
    _detector("person_detection"),
    _detector("person_detection", "threshold", min_confidence=0.5),
    _detector("detection"),
    _detector("open_vocabulary"),
    _detector("keypoints"),
    Case("tracks", "dataset", _track, _tracked, is_detector=True, silence_means_no=True),
    Case("segmentation", "dataset", _true_mask, _predicted_mask, variant="images", silence_means_no=True),
    Case("segmentation", "dataset", _masked_person, _predicted_mask, {}, "people", True, silence_means_no=True),
    Case("classification", "dataset", _TRUE_CLASS, _PREDICTED_CLASS, variant="classes"),
    Case("classification", "dataset", _as_class(_yes_or_no), _score, variant="score"),
    Case("multilabel", "dataset", _as_classes(_true_items), _as_classes(_predicted_items)),
    Case("regression", "dataset", _as_number(_true_number), _as_number(_predicted_number)),
    Case("custom", "dataset", _TRUE_CLASS, _PREDICTED_CLASS, {"task": same_class}),
    Case("scores", "table", _yes_or_no, _is_right, {"score": "result"}),
    Case("classification", "table", _true_class, _predicted_class, _DECISIONS, "classes"),
    Case("classification", "table", _yes_or_no, _yes_or_no, _DECISIONS, "decisions"),
    Case("classification", "table", _yes_or_no, _score, {"truth": "truth", "score": "result"}, "score"),
    Case(
        "multilabel",
        "table",
        _true_items,
        _predicted_items,
        {**_DECISIONS, "task": "multilabel"},
        silence_means_no=True,
    ),
    Case("regression", "table", _true_number, _predicted_number, {**_DECISIONS, "task": "regression"}),
    Case("verification", "pairs", lambda row: row.positive, _score, {"threshold": 0.5}, silence_means_no=True),
)
