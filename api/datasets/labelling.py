"""What a label plan needs of its audit's dataset: storage, a blind view, crops, and the answers on the labels."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import ImageDraw

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits, homes, slice_inputs
from fiftyone_fairness.core import images, masks
from fiftyone_fairness.core.fields import KEYPOINTS, OBJECTS
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn
from fiftyone_fairness.evaluators.shared import people
from fiftyone_fairness.store import plans, reading, runs, schema, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.slices import KEPT

CROP_SIDE = 200
# A crop shows this share of the box more on each side.
_CONTEXT = 0.15
_WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)


@reporting_lost_connection
def delete_plan(dataset: Samples | str, key: str) -> None:
    """Delete an audit's label plan, with its answers. Audits that were made from them stay.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key. The audit itself may be gone already.

    Example:
        >>> plan = fof.plan_labels(audit, 4)
        >>> fof.delete_plan(dataset, "pred")
    """
    root = audits.open_dataset(dataset)
    if key not in plans.keys(root):
        raise no_such("label plan for an audit with the key", key, plans.keys(root))
    plans.delete(root, key)


@dataclass(frozen=True)
class PlanHome:
    """The dataset's side of the plan of a stored audit."""

    audit: Audit

    @property
    def _home(self) -> homes.DatasetHome:
        home = homes.of(self.audit)
        home.refuse_frames("A label plan")
        return home

    @property
    def _field(self) -> str:
        return str(self.audit.record.rows_field or self.audit.record.gt_field)

    @reporting_lost_connection
    def load(self) -> str | None:
        return plans.load(self._home.dataset, self._home.key)

    @reporting_lost_connection
    def save(self, text: str) -> None:
        plans.save(self._home.dataset, self._home.key, text)

    @reporting_lost_connection
    def save_audit(self, key: str, table: Outcomes, record: Record) -> Audit:
        runs.check_key(key)
        existing = runs.current(self._home.dataset).get(key)
        if existing is not None and Record.from_json(existing.record).plan is None:
            raise FairnessError(f"The audit {key!r} is not from a label plan, and would be lost. Choose another key.")
        if existing is not None:
            earlier = audits.load_audit(self._home.dataset, key, check_stale=False)
            if earlier.record.pred_field != record.pred_field:
                raise FairnessError(f"{key!r} is another model's audit, and would be lost. Choose another key.")
            lost = [name for name in earlier.attributes if name not in table.attributes]
            if lost:
                raise FairnessError(f"{key!r} holds {listing(lost)}, which would be lost. Choose another key.")
        home = homes.save(self._home.evaluated_view(), key, table, record)
        return Audit(table, record, home)

    @reporting_lost_connection
    def view(self, ids: Sequence[str], *, patches: bool) -> Samples:
        """These people in this order, with nothing that tells how the model did on them."""
        dataset, field = self._home.dataset, self._field
        fields = schema.describe(dataset)
        label_ids, sample_ids = self._located(ids)
        view = views.of_people(dataset, field, label_ids, sample_ids, {}, patches=False)

        kind = fields.kind_of(field)
        outputs = fields.model_outputs(field) | {str(self.audit.record.pred_field)}
        outputs |= {f"{name}_confidence" for name in outputs}
        # A kept slice was picked for its misses.
        outputs |= set(KEPT.names(dataset))
        # Any other field of labels may be some model's, as may any fraction. Words are what people write.
        words = [name for name in fields.sample_attributes if name not in outputs and name not in fields.fractions]
        shown = [name for name in words if fields.sample_attributes[name] == name]
        view = view.select_fields([field.partition(".")[0], *shown])
        if patches and kind in OBJECTS and kind != KEYPOINTS:
            # FiftyOne writes a changed patch back whole, so what is hidden must stay in the patches underneath.
            tiles = view.to_patches(field).select(label_ids.tolist(), ordered=True)
            on_labels = sorted(name for name in outputs if tiles.count(f"{field}.{name}"))
            if on_labels:
                warn(
                    f"The view hides {listing(on_labels)}. Write to it with set_values, or use patches=False: a "
                    "patch's own save() would erase what is hidden."
                )
            return tiles.exclude_fields([f"{field}.{name}" for name in sorted(outputs)])
        if kind in OBJECTS:
            view = view.exclude_fields([f"{fields.label_path(field)}.{name}" for name in sorted(outputs)])
        return view.select(list(dict.fromkeys(sample_ids.tolist())), ordered=True)

    @reporting_lost_connection
    def save_view(self, name: str, view: Samples) -> None:
        try:
            self._home.dataset.save_view(name, view)
        except ValueError as error:
            raise FairnessError(f"The view cannot be saved as {name!r} ({error}). Choose another name.") from error

    @reporting_lost_connection
    def crops(self, ids: Sequence[str]) -> dict[str, bytes]:
        """A JPEG of each of these people whose photo can be read."""
        wanted = set(ids)
        box_field = slice_inputs.box_field(self.audit)
        jpegs = {}
        for job in slice_inputs.people_in(self._samples(ids), box_field).jobs:
            for row_id, box in job.people or ():
                jpeg = _crop(job.path, box if box_field else None) if row_id in wanted else None
                if jpeg is not None:
                    jpegs[row_id] = jpeg
        return jpegs

    @reporting_lost_connection
    def answers(self, ids: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
        """What these people's labels, or else their samples, hold under these names."""
        samples = self._samples(ids)
        scenes = reading.read_scenes(samples, schema.describe(samples), reading.Request(self._field, None))
        if schema.kind_of(samples, self._field) not in OBJECTS:
            scenes = scenes.with_a_label_each()
        rows = np.flatnonzero(np.isin(scenes.truth.ids.astype(str), ids))
        cells = people.cells_of(scenes, rows)
        spelled = {fold_name(name): name for name in cells}
        columns: dict[str, Any] = {"id": scenes.truth.ids[rows].astype(str)}
        for name in names:
            if fold_name(name) not in spelled:
                offered = [field for field in cells if people.could_describe_people(field)]
                raise no_such("attribute on the plan's people named", name, offered)
            columns[name] = pd.Series(cells[spelled[fold_name(name)]], dtype=object)
        return pd.DataFrame(columns)

    def _samples(self, ids: Sequence[str]) -> Samples:
        _, sample_ids = self._located(ids)
        return views.of_images(self._home.dataset, sample_ids, {})

    def _located(self, ids: Sequence[str]) -> tuple[views.Ids, views.Ids]:
        """Those of the people that the audit still has, and their samples."""
        table = self.audit.outcomes
        assert table.sample_ids is not None
        rows = np.flatnonzero(table.people)
        positions = pd.Index(table.ids[rows].astype(str)).get_indexer(pd.Index(ids))
        rows = rows[positions[positions >= 0]]
        return table.ids[rows].astype(str), table.sample_ids[rows]


def _crop(path: str, box: masks.Box | None) -> bytes | None:
    """The person with some surroundings, and outlined, as others may show too. None if the file cannot be read."""
    x, y, width, height = box or _WHOLE_IMAGE
    try:
        image = images.read_detailed(path, CROP_SIDE, (width, height))
    except FairnessError:
        return None
    left, top = max(x - _CONTEXT * width, 0.0), max(y - _CONTEXT * height, 0.0)
    right, bottom = min(x + (1 + _CONTEXT) * width, 1.0), min(y + (1 + _CONTEXT) * height, 1.0)
    around = masks.window((left, top, right - left, bottom - top), image.width, image.height)
    crop = image.crop(around)
    scale = CROP_SIDE / max(crop.size)
    crop = crop.resize((max(round(crop.width * scale), 1), max(round(crop.height * scale), 1)))
    if box is not None:
        corners = np.array(masks.window(box, image.width, image.height)) - np.tile(around[:2], 2)
        ImageDraw.Draw(crop).rectangle((corners * scale).tolist(), outline="white")
    # The picture carries none of the file's metadata.
    crop.info.clear()
    buffer = io.BytesIO()
    crop.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
