"""The evidence of face verification: each pair's similarity, and the thresholds that were set."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics, queries, wording
from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence.biometrics import VerificationReport, biometric_summary
from fiftyone_fairness.analysis.evidence.classes import POINT_FIGURES
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Shown
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import UNKNOWN, Value
from fiftyone_fairness.errors import FairnessError, check_choice, no_such

_DET_POINTS = 60
_MATCHED = Metric("recall", "Genuine pairs matched", "the share of genuine pairs matched", unit="genuine pairs")


@dataclass(frozen=True, eq=False, kw_only=True)
class PairEvidence(Evidence):
    """The pairs' scores, and the operating points.

    Attributes:
        similarity: NaN where a face could not be enrolled. A distance is kept negated, and then `sign` is -1.
        other_cluster: the identity on the second side, if known.
        image_a, image_b: each side's position in `images` and `sample_ids`, if the images are known.
        targets, thresholds: each target FMR, and the threshold that it gave. A fixed threshold has no target.
        baseline: the group whose impostor pairs set the thresholds.
    """

    similarity: Floats
    genuine: Bools
    other_cluster: Ints | None = None
    image_a: Ints | None = None
    image_b: Ints | None = None
    images: list[str] = field(default_factory=list)
    sample_ids: list[str] | None = None
    sign: int = 1
    targets: list[float] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    baseline: Group = field(default_factory=dict)

    @property
    def threshold(self) -> float:
        """The main threshold, in the user's own terms."""
        return self.thresholds[0] * self.sign

    @property
    def threshold_text(self) -> str:
        target = f" (set for an FMR of {self.targets[0]:g})" if self.targets else ""
        return f"at the threshold {self.threshold:.4g}{target}"

    def columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"similarity": self.similarity, "genuine": self.genuine}
        if self.other_cluster is not None:
            columns["other_cluster"] = self.other_cluster
        if self.image_a is not None:
            names = np.array(self.images, dtype=object)
            columns |= {"image_a": names[self.image_a], "image_b": names[self.image_b]}
        if self.sign < 0:
            columns["distance"] = -columns.pop("similarity")
        return columns

    def outputs(self) -> dict[str, NDArray[Any]]:
        return {"similarity": self.similarity}

    def comparable_with(self, candidate: Evidence) -> list[str]:
        differences = super().comparable_with(candidate)
        if not isinstance(candidate, PairEvidence) or not (self.targets and candidate.targets):
            return differences
        # Two models' scores have different scales, so at one target their thresholds are bound to differ.
        differences = []
        if self.targets[0] != candidate.targets[0]:
            differences.append(
                f"The audits differ in target FMR: {self.targets[0]:g} in the baseline, and "
                f"{candidate.targets[0]:g} in the candidate."
            )
        if self.baseline != candidate.baseline:
            differences.append(
                f"The thresholds were set on different pairs: {wording.label(self.baseline)}, and "
                f"{wording.label(candidate.baseline)}."
            )
        return differences

    def identifying(self) -> dict[str, NDArray[Any]]:
        columns = {"genuine": self.genuine, "image_a": self.image_a, "image_b": self.image_b}
        return {name: cells for name, cells in columns.items() if cells is not None}

    def excused(self, table: Outcomes) -> Bools:
        """An impostor pair that cannot be compared is no false match."""
        return ~self.genuine & np.isnan(self.similarity)

    def n_other_truth(self, table: Outcomes, other: Outcomes) -> int:
        if not isinstance(other.evidence, PairEvidence):
            return 0
        return int((self.genuine != other.evidence.genuine).sum())

    def aligned_with(self, baseline: Evidence) -> Self:
        if isinstance(baseline, PairEvidence) and baseline.other_cluster is not None:
            return replace(self, other_cluster=baseline.other_cluster)
        return self

    def units(self, table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        units = super().units(table, metric, concepts)
        if metric.form == metrics.PAIRS and self.other_cluster is not None:
            return replace(units, other_clusters=self.other_cluster[units.rows])
        return units

    def sweep(self, table: Outcomes, metric: str | None, concept: object) -> Sweep:
        check_choice("metric", metric, (None, _MATCHED.name))
        impostors = table.people & ~self.genuine
        impostor_scores = np.sort(self.similarity[impostors & ~np.isnan(self.similarity)])
        if not len(impostor_scores):
            raise FairnessError("There is no impostor pair with a score, so no threshold has a cost. Add some.")
        # Similarities have no fixed scale. So the thresholds are impostors' scores, for ever fewer false matches.
        steps = np.unique(impostor_scores[-_spaced_ranks(len(impostor_scores))])
        return Sweep(
            recall=_MATCHED,
            second_error=table.metric("fmr"),
            positives=np.flatnonzero(self.genuine),
            found_up_to=self.similarity[self.genuine, None],
            exposed=impostors,
            false_rows=np.flatnonzero(impostors),
            false_confidence=self.similarity[impostors],
            current=self.thresholds[0],
            current_false_counts=table.scores["fmr"],
            steps=steps,
            sign=self.sign,
            strictly_above=True,
        )

    def trade_off_curves(self) -> list[str]:
        return ["det"]

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        """Both rates, at thresholds that are spaced evenly in the logarithm of each."""
        rows = table.select(group, concept)
        similarity = np.nan_to_num(self.similarity, nan=-np.inf)
        impostors = np.sort(similarity[rows & ~self.genuine])
        mates = np.sort(similarity[rows & self.genuine])
        if not len(impostors) or not len(mates):
            return pd.DataFrame(columns=["threshold", "fmr", "fnmr"], dtype=float)
        best_impostors = impostors[-_spaced_ranks(len(impostors))]
        worst_mates = mates[_spaced_ranks(len(mates)) - 1]
        thresholds = np.unique(np.concatenate((best_impostors, worst_mates)))[::-1]
        return pd.DataFrame(
            {
                "threshold": thresholds * self.sign,
                "fmr": (len(impostors) - np.searchsorted(impostors, thresholds, side="right")) / len(impostors),
                "fnmr": np.searchsorted(mates, thresholds, side="right") / len(mates),
            }
        )

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        report = self.report(table, attribute, None, 0.5)
        baseline = wording.label(self.baseline)
        note = f"At the threshold {report.threshold:.6g}. Each shift is from the baseline ({baseline})."
        without_intervals = report.groups.filter(regex="^(?!.*_(low|high)$)").reset_index(allow_duplicates=True)
        summary = pd.DataFrame([dataclasses.astuple(report.summary)], columns=["FDR", "Inequity rate", "GARBE"])
        return [
            Exhibit("Errors and shift from the baseline", note, without_intervals),
            Exhibit("Summary of inequality", f"Equal groups have 1, 1 and 0. {POINT_FIGURES}", summary),
        ]

    def shown(self, table: Outcomes, rows: Bools, patches: bool) -> Shown:
        """Each image once, side by side with its partner in the worst pair that it is in."""
        images = self.sides_of(self.worst_first(table, rows & table.people, None)).ravel()
        first_seen = np.sort(np.unique(images, return_index=True)[1])
        return Shown(np.array(self.sample_ids)[images[first_seen]], None, whole_images=True)

    def rows_in(self, table: Outcomes, label_ids: set[str], sample_ids: set[str]) -> Bools:
        """The pairs with both images in the view."""
        inside = np.array([sample_id in sample_ids for sample_id in self.sample_ids or ()], dtype=bool)
        return inside[self.image_a] & inside[self.image_b]

    def sides_of(self, rows: Ints) -> Ints:
        """Shape (rows, 2): the positions of each pair's images."""
        assert self.image_a is not None and self.image_b is not None
        return np.column_stack((self.image_a[rows], self.image_b[rows]))

    def worst_first(self, table: Outcomes, rows: Bools, errors: str | None) -> Ints:
        """The pairs of one kind of error, of "both", or with None all pairs; furthest on the wrong side first."""
        wanted = {
            "false_matches": table.missed & ~self.genuine,
            "false_non_matches": table.missed & self.genuine,
            "both": table.missed,
            None: rows,
        }
        check_choice("errors", errors, wanted)
        chosen = np.flatnonzero(rows & wanted[errors])
        # Huge finite stand-ins keep the difference defined for a failed pair and for a threshold of minus infinity.
        above_threshold = np.nan_to_num(self.similarity[chosen], nan=-1e300) - max(self.thresholds[0], -1e299)
        wrongness = np.where(self.genuine[chosen], -above_threshold, above_threshold)
        return chosen[np.argsort(-wrongness, kind="stable")]

    def report(self, table: Outcomes, attribute: str | None, target: float | None, alpha: float) -> VerificationReport:
        if target is not None and target not in self.targets:
            raise no_such("threshold in this audit for the target FMR", target, self.targets)
        position = 0 if target is None else self.targets.index(target)
        threshold = self.thresholds[position]
        baseline = self._counts(table, table.members(self.baseline), threshold)
        groups = pd.DataFrame(columns=["fmr", "fnmr"])
        if attribute is not None:
            suffix = f"@{target:g}" if position else ""
            groups = self._groups(table, attribute, threshold, suffix, baseline)
        summary = biometric_summary(groups.get("fmr", []), groups.get("fnmr", []), alpha=alpha)
        overall = self._counts(table, np.ones(len(table), dtype=bool), threshold)
        return VerificationReport(threshold * self.sign, overall, baseline, groups, summary)

    def _groups(
        self, table: Outcomes, attribute: str, threshold: float, suffix: str, baseline: dict[str, float]
    ) -> pd.DataFrame:
        name = table.name_of(attribute)
        values = table.attributes[name].values
        counts = [self._counts(table, table.members({name: [value]}), threshold) for value in values]
        groups = pd.DataFrame(counts, index=pd.Index(values, dtype=object, name=attribute))
        if not counts:
            return groups
        for rate in ("fmr", "fnmr"):
            estimates = queries.by_group(table, [name], None, rate + suffix)
            estimates = estimates[estimates.iloc[:, 0] != UNKNOWN]
            groups[f"{rate}_low"] = estimates["low"].to_numpy()
            groups[f"{rate}_high"] = estimates["high"].to_numpy()
            groups[f"delta_{rate}"] = groups[rate] - baseline[rate]
        return groups

    def _counts(self, table: Outcomes, rows: Bools, threshold: float) -> dict[str, float]:
        similarity = self.similarity[rows & table.people]
        genuine = self.genuine[rows & table.people]
        matched = similarity > threshold
        n_genuine, n_impostor = int(genuine.sum()), int((~genuine).sum())
        false_matches = int((matched & ~genuine).sum())
        false_non_matches = int((genuine & ~matched).sum())
        counts = {
            "genuine": n_genuine,
            "impostor": n_impostor,
            "false_matches": false_matches,
            "false_non_matches": false_non_matches,
            "failed_pairs": int(np.isnan(similarity).sum()),
            "fmr": false_matches / n_impostor if n_impostor else math.nan,
            "fnmr": false_non_matches / n_genuine if n_genuine else math.nan,
        }
        if "fte" in table.scores:
            images = table.scores["fte"][rows & ~table.people]
            counts["fte_rate"] = float(images.mean(dtype=float)) if len(images) else math.nan
        return counts


def of(table: Outcomes) -> PairEvidence:
    if not isinstance(table.evidence, PairEvidence):
        raise FairnessError(
            f"This is an audit of {table.task.replace('_', ' ')}, which has no pairs. Use evaluate_pairs."
        )
    return table.evidence


def _spaced_ranks(n: int) -> Ints:
    return np.geomspace(1, n, _DET_POINTS).round().astype(int)
