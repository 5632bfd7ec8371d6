"""What a task declares, and what it gives back. `docs/adding-a-task.md` walks through one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence
from fiftyone_fairness.core.fields import Kinds
from fiftyone_fairness.evaluators.options import Options
from fiftyone_fairness.evaluators.shared.rows import Roles, SceneRows, TableRows


@dataclass(frozen=True)
class TaskScores:
    """The columns of an outcome table that depend on the task. Each has an entry for each row that was kept.

    Attributes:
        metrics: the main one first.
        scores: by metric name; NaN where a row is not eligible.
        missed: the rows that the model failed outright.
        concepts: the classes, if not simply the true labels.
        derived: attributes that the task adds, such as a regression's true range.
        images: the images that get a row of their own, after the people. The arrays above include those rows.
        mixes_images_and_people: whether one metric is taken over both, so that they must share their clusters.
        unused: why an option had no effect on this input, by its name.
        track_ids: where each row is a whole track, the attribute that tells them apart.
    """

    metrics: tuple[Metric, ...]
    scores: dict[str, Floats]
    missed: Bools
    evidence: Evidence = field(default_factory=Evidence)
    concepts: Attribute | None = None
    derived: Mapping[str, Attribute] = field(default_factory=dict)
    unit: str = "people"
    images: Ints | None = None
    mixes_images_and_people: bool = False
    unused: Mapping[str, str] = field(default_factory=dict)
    track_ids: str | None = None


@dataclass(frozen=True)
class OnDatasets:
    """How a task takes a dataset.

    Attributes:
        accepts: whether it fits these kinds of ground truth and prediction.
        score: drops the rows that it cannot score, and scores the rest with the task's options.
        reads_truth, reads_predictions: the attributes of the labels that it needs, besides box and confidence.
    """

    accepts: Callable[[Kinds], bool]
    score: Callable[[SceneRows, Any], TaskScores]
    reads_truth: tuple[str, ...] = ()
    reads_predictions: tuple[str, ...] = ()


@dataclass(frozen=True)
class OnTables:
    """How a task takes a table: as `OnDatasets`, by the roles of the columns that the user named."""

    accepts: Callable[[Roles], bool]
    score: Callable[[TableRows, Any], TaskScores]


@dataclass(frozen=True)
class Task:
    """One kind of evaluation.

    Attributes:
        name: what `task=` takes.
        title: its name in a form.
        method: how it scores, in a few sentences for the report.
        second_error: the metric for the way of being wrong that its main metric cannot show, if there is one.
        elsewhere: for a task that takes neither datasets nor tables in the usual way, what to call.
    """

    name: str
    title: str
    method: str
    options: type[Options] = Options
    second_error: str | None = None
    on_datasets: OnDatasets | None = None
    on_tables: OnTables | None = None
    elsewhere: str = ""
