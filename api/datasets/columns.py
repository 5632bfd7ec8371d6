"""A dataset's labels as rows, for the checks that count rows rather than score them."""

import numpy as np

from fiftyone_fairness.analysis.attributes import Attribute, Floats, Ints
from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.api.datasets import inputs
from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.core.values import fold_name, is_number
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.shared import clusters, labels, people, sources
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel, SceneRows
from fiftyone_fairness.store import reading, schema, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples


class DatasetColumns:
    """A row for each label of `ground_truth` or, without that field, for each sample."""

    @reporting_lost_connection
    def __init__(self, samples: Samples) -> None:
        schema.check_samples(samples)
        fields = inputs.describe(samples)
        field = GROUND_TRUTH if fields.kind_of(GROUND_TRUTH) else inputs.EVERY_SAMPLE
        if field != GROUND_TRUTH and fields.kind_of(FRAMES + GROUND_TRUTH):
            field, every_sample = FRAMES + GROUND_TRUTH, samples
        else:
            every_sample = views.every_slice(views.as_source(samples, field))
        self.scenes = reading.read_scenes(every_sample, fields, reading.Request(field, None))
        self.rows = SceneRows(self.scenes, AboutTheModel())
        self.kept = self.rows.kept()

    def has(self, name: str) -> bool:
        return fold_name(name) in map(fold_name, (*self.scenes.fields, *self.scenes.truth.fields))

    def attribute(self, name: str, *, categorical: bool = False) -> Attribute:
        if fold_name(name) == CONCEPT:
            return labels.as_concepts(labels.classes_of(self.scenes.truth, self.kept))
        no_images = np.zeros(0, dtype=np.intp)
        described = people.describe(self.rows, self.kept, no_images, people.Grouping([name])).attributes
        return next(attribute for spelled, attribute in described.items() if fold_name(spelled) == fold_name(name))

    def numbers(self, name: str) -> Floats:
        attribute = self.attribute(name)
        if attribute.numbers is not None:
            return attribute.numbers
        if not all(map(is_number, attribute.values)):
            raise FairnessError(f"{name} holds classes, not numbers. Leave `bins` out.")
        return np.array(attribute.cells(), dtype=float)

    def clusters(self) -> Ints:
        return clusters.recognised(sources.scene_ids(self.scenes, self.kept), {}, ()).codes

    def where(self, row: int) -> str:
        return self.rows.path_of(self.kept[row])
