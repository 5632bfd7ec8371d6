"""The one object that answers every question about groups."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import accounting, class_gaps, details, queries, thresholds, wording
from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.evidence import classes, curves, misses, objects, pairs, parity
from fiftyone_fairness.analysis.evidence.biometrics import VerificationReport
from fiftyone_fairness.analysis.evidence.classes import ClassReport
from fiftyone_fairness.analysis.evidence.parity import Parity
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.findings.inquiry import Inquiry
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.parts import Shown
from fiftyone_fairness.analysis.plans import offer
from fiftyone_fairness.analysis.results import Estimate, Gap
from fiftyone_fairness.analysis.stored import audit_file
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.arguments import amount, names_list, numbers, optional_names, share
from fiftyone_fairness.core import output_files
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.reports import flat, plots, printouts
from fiftyone_fairness.reports.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fiftyone_fairness.store.private import Samples

GroupSpec = Mapping[str, Any]


@dataclass(frozen=True)
class ExportRequest:
    """The arguments of `Audit.export`. `rows` are the chosen people, and `who` describes them."""

    table: Outcomes
    rows: Ints
    who: str
    folder: str | os.PathLike[str]
    format: str
    progress: Progress


class Home(Protocol):
    """The dataset that a stored audit belongs to."""

    @property
    def key(self) -> str: ...

    @property
    def record(self) -> Record: ...

    def has_changed(self, *, trust_stamp: bool) -> bool:
        """Whether the audit's inputs differ now. With `trust_stamp`, they are read only if a sample was written."""

    def view(self, shown: Shown, *, patches: bool, beside: Mapping[str, Shown]) -> "Samples":
        """`beside` holds further fields of predictions to draw."""

    def ids_in(self, view: "Samples") -> tuple[set[str], set[str]]:
        """The ids of the people and of the samples that a view holds, were it blind to the predictions."""

    def export(self, request: ExportRequest) -> Path:
        """Write those people's whole images, and return the folder."""


class Audit:
    """How well a model did on each person, and every figure that follows from that.

    Get one from `evaluate`, `evaluate_table`, `evaluate_pairs` or `load_audit`. A group is a dict such as
    `{"hairtype": "curly", "skin_tone": [8, 9, 10]}`: keys combine with AND, and a list of values with OR.

    The attributes `outcomes`, `record`, `home` and `inquiry` serve the rest of the package. They are not for users,
    and may change in any release.

    Example:
        >>> audit = fof.evaluate(dataset, "pred")
        >>> len(audit)
        6
    """

    def __init__(self, outcomes: Outcomes, record: Record, home: Home | None = None) -> None:
        self.outcomes = outcomes
        self.record = record
        self.home = home
        self.inquiry = Inquiry(outcomes)

    @property
    def key(self) -> str | None:
        """The key that it is stored under.

        Returns:
            None for the audit of a table, which is not stored.

        Example:
            >>> audit.key
            'pred'
        """
        return None if self.home is None else self.home.key

    @property
    def task(self) -> str:
        """The task that was evaluated.

        Returns:
            Its name, as `task=` takes it; "custom" for your own workflow.

        Example:
            >>> audit.task
            'person_detection'
        """
        return self.outcomes.task

    @property
    def attributes(self) -> list[str]:
        """The attributes that describe people. `findings` searches these.

        Returns:
            Their names.

        Example:
            >>> audit.attributes
            ['hair']
        """
        return self.outcomes.searched

    @property
    def derived_attributes(self) -> list[str]:
        """What else a group can be made of. `conditions` searches those that describe the photo.

        Returns:
            Their names.

        Example:
            >>> audit.derived_attributes[:4]
            ['label', 'box_size', 'people_per_image', 'height_in_pixels']
        """
        return [name for name, attribute in self.outcomes.attributes.items() if attribute.derived]

    @property
    def concepts(self) -> list[Value]:
        """The classes that `concept=` takes.

        Returns:
            Their names, in display order.

        Example:
            >>> audit.concepts
            ['person']
        """
        return list(self.outcomes.concepts)

    @property
    def metrics(self) -> list[str]:
        """The names that `metric=` takes.

        Returns:
            Those names, the main one first.

        Example:
            >>> audit.metrics
            ['mar', 'ar50', 'ar75', 'fppi']
        """
        return [metric.name for metric in self.outcomes.metrics]

    @property
    def left_out(self) -> dict[str, int]:
        """Who went in and has no row. With `len(audit)`, these add up to everyone who went in.

        Returns:
            How many labels or rows, by reason.

        Example:
            >>> audit.subset(dataset.limit(1)).left_out
            {'outside the view': 3}
        """
        return dict(self.outcomes.left_out.counts)

    @property
    def info(self) -> dict[str, Any]:
        """When and how it was made.

        Returns:
            A copy of its record: `created`, `parameters`, `model`, `notes`, `left_out` and, for a dataset, also
            `samples_not_run` and `synthetic`.

        Example:
            >>> audit.info["parameters"]["min_confidence"]
            0.0
        """
        return {**self.record.for_users(), "left_out": self.left_out}

    @property
    def is_stale(self) -> bool:
        """Whether the labels, attributes or predictions have changed since. This reads them again.

        Returns:
            False for the audit of a table or of files. For a saved audit, whether it was stale when it was saved.

        Example:
            >>> audit.is_stale
            False
        """
        if self.home is None:
            return bool(self.record.saved_stale)
        return self.home.has_changed(trust_stamp=False)

    def values(self, attribute: str) -> list[Value]:
        """List an attribute's values.

        Args:
            attribute: its name, in any case and spacing.

        Returns:
            The values in display order, without unknown.

        Example:
            >>> audit.values("hair")
            ['curly', 'wavy']
        """
        return list(self.outcomes.attributes[self.outcomes.name_of(attribute)].values)

    def estimate(self, group: GroupSpec | None = None, *, concept: Any = None, metric: str | None = None) -> Estimate:
        """Estimate a metric for a group, with a 95% interval.

        Args:
            group: attribute values, such as `{"hair": "curly"}`. By default, everyone.
            concept: count only the people of this class.
            metric: one of `metrics`. By default, the main one.

        Returns:
            The value, its interval and the number of people. An empty group has the value NaN.

        Example:
            >>> audit.estimate({"hair": "curly"}, metric="ar50").value
            0.75
        """
        estimate = queries.estimate(self.outcomes, group, concept, metric)
        self._caution(metric, [estimate.n])
        return estimate

    def recall(self, group: GroupSpec | None = None, *, concept: Any = None) -> Estimate:
        """Estimate a group's recall: mAR for detection, the share correct for classes, or the positive class's recall.

        Args:
            group: attribute values, such as `{"hair": "curly"}`. By default, everyone.
            concept: count only the people of this class.

        Returns:
            The value, its 95% interval and the number of people. An empty group has the value NaN.

        Example:
            >>> audit.recall({"hair": "wavy"}).n
            2
        """
        return self.estimate(group, concept=concept, metric="recall")

    def disparity(
        self,
        group: GroupSpec,
        reference: GroupSpec | None = None,
        *,
        concept: Any = None,
        metric: str | None = None,
        adjust: Iterable[str] = (),
    ) -> Gap:
        """Estimate the gap between a group and a reference.

        Args:
            group: attribute values, such as `{"hair": "curly"}`.
            reference: another group. By default, everyone else whose value is known.
            concept: compare only the people of this class.
            metric: one of `metrics`. By default, the main one.
            adjust: compare only people who are alike in these, such as `["concept", "box_size", "lighting"]`.

        Returns:
            Group minus reference, with a 95% interval and a p-value that is not corrected for any search.

        Example:
            >>> round(audit.disparity({"hair": "curly"}).value, 2)
            -0.45
        """
        gap = queries.disparity(self.outcomes, group, reference, concept, metric, names_list(adjust or (), "adjust"))
        self._caution(metric, [gap.n, gap.n_reference])
        return gap

    def by_group(self, *attributes: str, concept: Any = None, metric: str | None = None) -> pd.DataFrame:
        """Estimate a metric for every combination of the attributes' values.

        Args:
            attributes: one or more names. "concept" is one too.
            concept: count only the people of this class.
            metric: one of `metrics`. By default, the main one.

        Returns:
            A column for each attribute, and then `value, low, high, n`.

        Example:
            >>> audit.by_group("hair")[["hair", "value", "n"]]
                hair  value  n
            0  curly   0.35  4
            1   wavy   0.80  2
        """
        frame = queries.by_group(self.outcomes, attributes, concept, metric)
        self._caution(metric, frame["n"])
        return frame

    def disparities(
        self, *attributes: str, reference: GroupSpec | None = None, concept: Any = None, metric: str | None = None
    ) -> pd.DataFrame:
        """Estimate the gap of every combination of the attributes' values.

        Args:
            attributes: one or more names. Crossed with "concept", groups are compared within each concept.
            reference: the group to compare each with. By default, everyone else whose value is known.
            concept: compare only the people of this class.
            metric: one of `metrics`. By default, the main one.

        Returns:
            A column for each attribute, and then `value, low, high, p_value, n, n_reference` and `evidence`, which
            marks the gaps that survive Benjamini-Hochberg correction for the rows of this table. `group_value` and
            `reference_value` are the two scores whose difference is the gap.

        Example:
            >>> audit.disparities("hair")["evidence"].tolist()
            [False, False]
        """
        return queries.gaps_by_group(self.outcomes, attributes, reference, concept, metric)

    def class_gaps(
        self, group: GroupSpec, reference: GroupSpec | None = None, *, metric: str | None = None
    ) -> pd.DataFrame:
        """Rank the classes by the gap between two groups, as the FACET paper does, but by evidence.

        Args:
            group: attribute values, such as `{"hair": "curly"}`.
            reference: another group. By default, everyone else whose value is known.
            metric: one of `metrics`. By default, the main one.

        Returns:
            A row for each `concept`, with the columns of `disparities` and `too_few`. Gaps with `evidence` come first,
            by the end of their interval that is nearest to 0, in either direction. Those of too few people come last.

        Example:
            >>> audit.class_gaps({"hair": "curly"}, {"hair": "wavy"})[["concept", "value", "too_few"]].round(2)
              concept  value  too_few
            0  person  -0.45     True
        """
        return class_gaps.ranked(self.outcomes, group, reference, metric)

    def findings(
        self,
        *,
        metric: str | None = None,
        attributes: Sequence[str] | None = None,
        folded: bool = False,
        progress: Progress = True,
    ) -> pd.DataFrame:
        """Search every group for gaps, and keep those that survive correction for the search.

        No finding does not mean no gap: see `coverage`.

        Args:
            metric: one of `metrics`. By default, the main one; the printout covers the second error too.
            attributes: those to search, by default `Audit.attributes`.
            folded: also give a row to each finding that restates a stronger one.
            progress: True for a bar on a long search, False for none, or a function of the share done and a label.

        Returns:
            A row for each finding, the worst first. `docs/statistics.md` explains the columns.

        Example:
            >>> len(audit.findings())  # six people are too few for any
            0
        """
        names = optional_names(attributes, "attributes")
        return self.inquiry.findings(self.outcomes.metric(metric), names, folded=folded, progress=progress)

    def conditions(self, *, metric: str | None = None, folded: bool = False) -> pd.DataFrame:
        """Find the conditions under which the model works worse, such as small boxes or dim scenes.

        They are corrected as a family of their own, so they change nothing in `findings`.

        Args:
            metric: one of `metrics`. By default, the main one; the printout covers the second error too.
            folded: also give a row to each that restates a stronger one, as height restates size.

        Returns:
            A row for each, the worst first, with the columns of `findings`.

        Example:
            >>> len(audit.conditions())  # six people are too few for any
            0
        """
        return self.inquiry.conditions(self.outcomes.metric(metric), folded=folded)

    def coverage(
        self, *attributes: str, concept: Any = None, metric: str | None = None, margin: float | None = None
    ) -> pd.DataFrame:
        """List the blind spots: the groups for which a gap is neither shown nor ruled out.

        Args:
            attributes: judge their combinations. With none, every value of every attribute is judged.
            concept: judge only the people of this class.
            metric: one of `metrics`. By default, the main one.
            margin: the gap that matters. By default 0.05 for a share, 0.1 for false positives per image, a tenth of
                the typical error for regression, and the rate itself for false matches.

        Returns:
            A row for each, the smallest first. `too_few` tells a group that is too small to test from one that is
            not settled, `reason` says that in words, and `more_needed` is about how many more people would settle it.
            Where labels are what is missing, `reason` offers `plan_labels`. With no attributes, one row does so.

        Example:
            >>> audit.coverage()[["label", "reason"]]
                      label                reason
            0   hair = wavy  fewer than 10 people
            1  hair = curly  fewer than 10 people
        """
        table = self.outcomes
        measured = table.metric(metric)
        if margin is not None:
            margin = share(margin, "margin") if measured.bounded else amount(margin, "margin")
        if margin == 0:
            raise FairnessError(
                "margin is 0, which no amount of data can settle. Give a gap that matters, such as 0.05."
            )
        within = None if concept is None else table.attributes[CONCEPT].resolve(concept, CONCEPT)
        spots = self.inquiry.coverage(measured, [table.name_of(name) for name in attributes], within, margin)
        return offer.with_offer(spots, table)

    def left_out_by(self, attribute: str) -> pd.DataFrame:
        """Count, for each value of an attribute, who was audited and who was left out.

        Args:
            attribute: its name.

        Returns:
            A row for each value: `audited`, `left_out`, and then a column for each reason. Labels that are nobody,
            such as crowds and cars, belong to no group.

        Example:
            >>> audit.subset(dataset.limit(1)).left_out_by("hair")
                hair  audited  left_out  outside the view
            0  curly        2         2                 2
            1   wavy        1         1                 1
        """
        return accounting.by_group(self.outcomes, attribute)

    def why_missed(self, group: GroupSpec | None = None, *, concept: Any = None) -> pd.DataFrame:
        """Split a group's lost recall by cause.

        Args:
            group: attribute values. By default, everyone.
            concept: count only the people of this class.

        Returns:
            A row for each `cause`: the recall that is `lost` to it, that as a `share` of all, and the `n` people hit.

        Example:
            >>> audit.why_missed({"hair": "wavy"}).set_index("cause")["lost"]["box too loose"].item()
            0.2
        """
        table = self.outcomes
        key = ("why_missed", repr(table.resolve(group)), repr(concept))
        return self.inquiry.kept(key, lambda: misses.why_missed(table, table.select(group, concept)))

    def curve(self, kind: str, group: GroupSpec | None = None, *, concept: Any = None) -> pd.DataFrame:
        """Trace a group's results over a threshold, without matching again.

        Args:
            kind: "confidence" or "iou" for recall against that threshold; "roc"; "pr"; or "det".
            group: attribute values. By default, everyone.
            concept: count only the people of this class.

        Returns:
            A row for each `threshold`, with `value, low, high, n` for recall; `fpr, tpr`; `recall, precision`; or
            `fmr, fnmr`.

        Example:
            >>> audit.curve("iou", {"hair": "wavy"})["value"].tolist()
            [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5]
        """
        resolved = self.outcomes.resolve(group)
        key = ("curve", kind, repr(resolved), repr(concept))
        return self.inquiry.kept(key, lambda: curves.curve(self.outcomes, kind, resolved, concept))

    def thresholds(
        self, attribute: str, *, at: Sequence[float] | None = None, concept: Any = None, metric: str | None = None
    ) -> pd.DataFrame:
        """List what each threshold gives every group, and what it costs. Nothing is matched again.

        Args:
            attribute: the groups are its values.
            at: the thresholds. By default about 100, from lenient to strict.
            concept: count only the people of this class.
            metric: for person detection and keypoints, "mar" or "ar75". By default, recall means found at IoU 0.5.

        Returns:
            A row for each `threshold` and group: its `recall, low, high, n`; its `gap` to everyone else; `largest_gap`,
            which is how far the worst group of 10 or more is behind; and the second error for everyone, as `fppi`,
            `fpr` or `fmr`, with its `_low` and `_high`. Where a group has a second error, `group_fpr` or the like
            holds it.

        Example:
            >>> audit.thresholds("hair", at=[0.5])[["threshold", "hair", "recall", "fppi"]]
               threshold   hair  recall  fppi
            0        0.5  curly     0.5   0.0
            1        0.5   wavy     1.0   0.0
        """
        steps = None if at is None else numbers(at, "at")
        key = ("thresholds", attribute, repr(steps), repr(concept), metric)
        asked = thresholds.question(self.outcomes, attribute, concept, metric)
        return self.inquiry.kept(key, lambda: thresholds.prices(asked, steps))

    def class_report(self, group: GroupSpec | None = None, *, zero_division: float | None = None) -> ClassReport:
        """Count a group's hits and errors for each class.

        Args:
            group: attribute values. By default, everyone.
            zero_division: 0 or 1 to stand for an undefined rate, which is otherwise NaN.

        Returns:
            Each class's counts and rates, with their macro and micro means. These are point figures.

        Example:
            >>> objects = fof.evaluate(dataset, "pred", task="detection", key="objects")
            >>> objects.class_report().classes.loc["person", ["tp", "fp", "fn"]].tolist()
            [4, 0, 2]
        """
        return classes.report(self.outcomes, self.outcomes.resolve(group), zero_division)

    def confusion(self, group: GroupSpec | None = None) -> pd.DataFrame:
        """Count what a group is mistaken for.

        Args:
            group: attribute values. By default, everyone.

        Returns:
            A row for each true class, and a column for each predicted one.

        Example:
            >>> objects = fof.evaluate(dataset, "pred", task="detection", key="objects")
            >>> objects.confusion().loc["person"].to_dict()
            {'person': 4, 'dog': 1, '(missed)': 1}
        """
        return classes.confusion(self.outcomes, self.outcomes.resolve(group))

    def parity(
        self, *attributes: str, concept: Any = None, method: str = "between_groups", aggregate: str = "worst_case"
    ) -> Parity:
        """Compute demographic parity and equalized odds, as Fairlearn defines them.

        Args:
            attributes: the groups are the combinations of their values.
            concept: with several classes, the one to take as positive.
            method: "between_groups", or "to_overall" to compare each group with everyone.
            aggregate: how equalized odds joins TPR and FPR: "worst_case" or "mean".

        Returns:
            The difference and the ratio of each, as point figures. They are NaN where no two groups have the rate.

        Example:
            >>> import pandas as pd
            >>> table = pd.DataFrame({"truth": [1, 0, 1, 0], "answer": [1, 0, 1, 1], "site": ["a", "a", "b", "b"]})
            >>> decided = fof.evaluate_table(table, truth="truth", prediction="answer", attributes=["site"])
            >>> decided.parity("site").dp_difference
            0.5
        """
        return parity.parity(self.outcomes, attributes, concept, method, aggregate)

    def matches(self) -> pd.DataFrame:
        """List what became of each prediction, for detection with classes.

        Returns:
            A row for each: its `id`, `label` and `confidence`, its `status`, and the `truth_id` that it matched.

        Example:
            >>> objects = fof.evaluate(dataset, "pred", task="detection", key="objects")
            >>> objects.matches()["status"].value_counts().to_dict()
            {'matched': 5, 'unmatched': 1}
        """
        return objects.matches(self.outcomes)

    def verification(
        self, attribute: str | None = None, *, target_fmr: float | None = None, alpha: float = 0.5
    ) -> VerificationReport:
        """Report face verification at one threshold, as biometric evaluations do.

        Args:
            attribute: the groups are its values. By default, there are none.
            target_fmr: which of the audit's targets. By default, the first.
            alpha: the weight of false matches in FDR, the inequity rate and GARBE.

        Returns:
            The threshold, each group's errors and shift from the baseline, and the summaries of inequality.

        Example:
            >>> import pandas as pd
            >>> table = pd.DataFrame({"genuine": [1, 1, 0, 0], "similarity": [0.9, 0.4, 0.6, 0.1], "site": "a"})
            >>> fof.evaluate_pairs(table, attributes=["site"], threshold=0.5).verification("site").overall["fmr"]
            0.5
        """
        return pairs.of(self.outcomes).report(self.outcomes, attribute, target_fmr, alpha)

    def pairs(self, group: GroupSpec | None = None, *, errors: str | None = "both") -> pd.DataFrame:
        """List a group's wrongly judged pairs of faces.

        Args:
            group: attribute values. By default, everyone.
            errors: "false_matches", "false_non_matches" or "both"; or None for all the group's pairs.

        Returns:
            Their rows as in `to_pandas`, the furthest on the wrong side of the threshold first.

        Example:
            >>> import pandas as pd
            >>> table = pd.DataFrame({"genuine": [1, 1, 0, 0], "similarity": [0.9, 0.4, 0.7, 0.1], "site": "a"})
            >>> fof.evaluate_pairs(table, attributes=["site"], threshold=0.5).pairs()["similarity"].tolist()
            [0.7, 0.4]
        """
        table = self.outcomes
        rows = pairs.of(table).worst_first(table, table.select(group, None), errors)
        return queries.to_pandas(table.take(rows))

    def exhibits(self, attribute: str, *, concept: Any = None) -> list[Exhibit]:
        """Make the tables and charts of the panel's Details tab, with a workflow's own metrics and plots.

        Args:
            attribute: the groups are its values.
            concept: count only the people of this class.

        Returns:
            The exhibits, starting with a table of every metric.

        Example:
            >>> [exhibit.title for exhibit in audit.exhibits("hair")]
            ['Every metric']
        """
        return details.of_attribute(self.outcomes, self.outcomes.name_of(attribute), concept)

    def view(
        self,
        group: GroupSpec | None = None,
        *,
        concept: Any = None,
        missed: bool = False,
        patches: bool = False,
        cause: str | None = None,
    ) -> "Samples":
        """Show exactly a group's people, each with the prediction that matched them or came nearest.

        Args:
            group: attribute values. By default, everyone.
            concept: only the people of this class.
            missed: only people who are unmatched at IoU 0.5, or wrongly classified. `docs/workflows.md` says what it
                means for the other tasks.
            patches: a tile for each person, rather than their images.
            cause: only the people whom `why_missed` counts for this cause, such as "box too loose".

        Returns:
            A FiftyOne view.

        Example:
            >>> audit.view({"hair": "curly"}, missed=True).count("ground_truth.detections")
            1
        """
        home, table = require_home(self), self.outcomes
        rows = self._rows(group, concept, missed, cause)
        return home.view(table.evidence.shown(table, rows, patches), patches=patches, beside={})

    def export(
        self,
        folder: str | os.PathLike[str],
        group: GroupSpec | None = None,
        *,
        missed: bool = False,
        format: str = "coco",
        concept: Any = None,
        cause: str | None = None,
        progress: Progress = False,
    ) -> Path:
        """Write a group's whole images with all their labels, to train on.

        Exporting `view()` instead would drop everyone else in those images, and teach a model that they are background.
        Training on the export spoils this audit for the next model. FACET is refused, as its licence forbids training.

        Args:
            folder: a new or empty one. It appears whole or not at all.
            group: attribute values. By default, everyone.
            missed: only the images of people who were missed.
            format: "coco" or "yolo".
            concept: only the images of people of this class.
            cause: only the images of people who were missed for this cause, as `why_missed` names it.
            progress: True for a bar, or a function that takes the share that is done and a label.

        Returns:
            The folder. Beside `images` and the labels, `people.csv` has each chosen person's file, box, id, cause and
            confidence.

        Example:
            >>> folder = audit.export("curly-misses", {"hair": "curly"}, missed=True)
            >>> sorted(path.name for path in folder.iterdir())
            ['README.txt', 'images', 'labels.json', 'people.csv']
        """
        home, table = require_home(self), self.outcomes
        rows = np.flatnonzero(self._rows(group, concept, missed, cause) & table.people)
        who = wording.label(table.resolve(group), concept)
        who = wording.qualified(wording.qualified(who, "missed" if missed else ""), cause or "")
        return home.export(ExportRequest(table, rows, who, folder, format, progress))

    def subset(self, view: "Samples") -> "Audit":
        """Narrow the audit to the people in a view. Nothing is matched again, and nothing is stored.

        Args:
            view: any view of the audit's dataset. Steps of it that pick by the predictions are ignored, with a
                warning, as they would hide the people that the model missed.

        Returns:
            The audit of those people, with the others in `left_out`.

        Example:
            >>> len(audit.subset(dataset.limit(1)))
            3
        """
        label_ids, sample_ids = require_home(self).ids_in(view)
        return Audit(accounting.subset(self.outcomes, label_ids, sample_ids), self.record, self.home)

    def to_pandas(self) -> pd.DataFrame:
        """Give the outcome table.

        Returns:
            A row for each person, with their id, cluster, attributes and scores.

        Example:
            >>> audit.to_pandas()["mar"].tolist()
            [1.0, 1.0, 0.1, 0.6, 0.3, 0.0]
        """
        return queries.to_pandas(self.outcomes)

    def to_dict(
        self, attributes: Sequence[str] | None = None, *, metrics: Sequence[str] | None = None
    ) -> dict[str, float]:
        """Give the figures as flat names and numbers, as MLflow and Weights & Biases log them.

        Args:
            attributes: those whose groups to include, by default `Audit.attributes`.
            metrics: by default, the main one and the second error.

        Returns:
            Names such as "mar/overall/value", "mar/hair/curly/low" and "mar/worst_group/bound", which
            `docs/without-a-database.md` lists. A figure that is undefined is left out.

        Example:
            >>> round(audit.to_dict()["mar/hair/curly/value"], 2)
            0.35
        """
        names = optional_names(attributes, "attributes")
        return flat.of_outcomes(self.outcomes, names, optional_names(metrics, "metrics"))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the audit to one file, which `open_audit` and the command read. It holds each person's attributes.

        Args:
            path: the file, by custom ending in ".audit". It is replaced whole or not at all.

        Returns:
            Its absolute path.

        Example:
            >>> audit.save("release.audit").name
            'release.audit'
        """
        return output_files.write_bytes(path, audit_file.to_bytes(self.outcomes, self.record, stale=self.is_stale))

    def plot(
        self, attribute: str, *, concept: Any = None, metric: str | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw each group with its interval.

        Args:
            attribute: the groups are its values.
            concept: count only the people of this class.
            metric: one of `metrics`. By default, the main one.
            ax: the Matplotlib axes to draw on. By default, a new figure's.

        Returns:
            The Matplotlib figure.

        Example:
            >>> audit.plot("hair").savefig("hair.png")
        """
        frame = self.by_group(attribute, concept=concept, metric=metric)
        label = wording.qualified(self.outcomes.metric(metric).label, "" if concept is None else str(concept))
        label = wording.qualified(label, self.outcomes.evidence.threshold_text)
        overall = self.estimate(concept=concept, metric=metric)
        return plots.groups(frame, overall, label, ax, synthetic=bool(self.record.synthetic))

    def __len__(self) -> int:
        return self.outcomes.headcount

    def __str__(self) -> str:
        return printouts.of_audit(Summary(self.key, self.inquiry, self.record))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return printouts.of_audit_as_html(Summary(self.key, self.inquiry, self.record))

    def _rows(self, group: GroupSpec | None, concept: Any, missed: bool, cause: str | None) -> Bools:
        table = self.outcomes
        rows = table.members(table.resolve(group)) & table.in_concept(concept)
        if missed:
            rows &= table.missed
        if cause is not None:
            rows &= misses.with_cause(table, cause)
        return rows

    def _caution(self, metric: str | None, sizes: Iterable[int]) -> None:
        occurring = [size for size in sizes if size]
        note = self.outcomes.metric(metric).caution(min(occurring)) if occurring else ""
        if note:
            warn(note)


def require_home(audit: Audit) -> Home:
    if audit.home is None:
        raise FairnessError("This is the audit of a table or a file, so it has no images to show. Use to_pandas().")
    return audit.home
