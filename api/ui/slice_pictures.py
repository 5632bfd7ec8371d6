"""Small pictures of the typical people of each slice."""

import numpy as np

from fiftyone_fairness.api.datasets import homes, slice_inputs
from fiftyone_fairness.api.discovery.result import Discovery
from fiftyone_fairness.api.ui import pictures
from fiftyone_fairness.store import views


def of_typical(discovery: Discovery, most: int) -> dict[int, list[bytes]]:
    """JPEGs by the slice's number, the most typical first. Whoever is gone or cannot be read is passed over."""
    audit, table = discovery.audit, discovery.audit.outcomes
    typical = [one.typical[:most] for one in discovery.search.slices]
    if not typical:
        return {}
    assert table.sample_ids is not None
    gt_field = slice_inputs.box_field(audit)
    images = np.unique(table.sample_ids[np.concatenate(typical)]).tolist()
    people = slice_inputs.people_in(views.every_slice(homes.of(audit).dataset).select(images), gt_field)
    places = {person: (job.path, box) for job in people.jobs for person, box in job.people or ()}
    ids = table.sample_ids if gt_field is None else table.ids
    strips = {}
    for number, rows in enumerate(typical, start=1):
        jpegs = [pictures.jpeg_of(*places[person]) for person in ids[rows].tolist() if person in places]
        strips[number] = [jpeg for jpeg in jpegs if jpeg]
    return strips
