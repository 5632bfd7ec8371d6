"""Turning a slice into an attribute."""

from dataclasses import replace

import numpy as np

from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.slices import kept
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.discovery.result import Discovery, slice_numbered
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError


def keep_slice(discovery: Discovery, slice: int, name: str, *, progress: Progress = True) -> Audit:
    """Name a slice, and keep it as a yes-or-no attribute for `compare`, checks and reports.

    With a dataset, the attribute is written onto the audited people, and the audit is evaluated again under its key.
    Every audit of those people then says that the slice was found on them. `apply_slice` takes it to new photos.

    Args:
        discovery: from `discover` or `load_discovery`.
        slice: its number in `discovery.table`.
        name: a new name for what you see in it, such as "behind_glass". A look is no evidence of who someone is.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The audit with that attribute.

    Example:
        >>> fof.keep_slice(discovery, 1, "odd_look").recall({"odd_look": True}).n
        40
    """
    if not isinstance(discovery, Discovery):
        raise FairnessError(f"keep_slice takes the result of discover, not a {type(discovery).__name__}.")
    audit, search = discovery.audit, discovery.search
    one = slice_numbered(discovery, slice)
    if not isinstance(name, str) or not name.strip():
        raise FairnessError(f"{name!r} cannot name a slice. Give a word or two, such as 'behind_glass'.")
    if fold_name(name) in map(fold_name, audit.outcomes.attributes):
        raise FairnessError(f"The audit already has {name}. Choose another name.")
    if audit.home is not None:
        from fiftyone_fairness.api.datasets import slices

        return slices.keep(discovery, slice, name, progress)

    ids = audit.outcomes.ids[search.placed]
    is_inside = dict(zip(ids.tolist(), one.anchors[search.anchor_of].tolist(), strict=True))
    with_slice = Audit(_with_attribute(audit.outcomes, name, is_inside), audit.record)
    with_slice.inquiry.slices = search
    return with_slice


def _with_attribute(table: Outcomes, name: str, is_inside: dict[object, bool]) -> Outcomes:
    def attribute_of(ids: np.ndarray) -> Attribute:
        unknown = 2
        codes = np.array([is_inside.get(person, unknown) for person in ids.tolist()], dtype=np.intp)
        return Attribute((False, True), ((0,), (1,), ()), codes)

    left_out = table.left_out
    # What describes one person cannot split a metric of images.
    metrics = [replace(one, blind_to=(*one.blind_to, name)) if one.of_images else one for one in table.metrics]
    return replace(
        table,
        attributes={**table.attributes, name: attribute_of(table.ids)},
        metrics=tuple(metrics),
        cautions=(*table.cautions, kept.caution(name, table.headcount, table.headcount)),
        left_out=replace(left_out, attributes={**left_out.attributes, name: attribute_of(left_out.ids)}),
        as_failures=None if table.as_failures is None else _with_attribute(table.as_failures, name, is_inside),
    )
