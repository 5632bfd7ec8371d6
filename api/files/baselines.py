"""Whether a baseline is of the same people and frames, where no dataset vouches for that."""

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.evidence.tracks import TrackEvidence
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.comparison import Comparison
from fiftyone_fairness.core.fields import FRAMES

_EVALUATE_AGAIN = "Evaluate both models on the same labels."


def other_people(comparison: Comparison) -> str:
    """Why a pass against this baseline may not hold for the audit's people, or "" if nothing suggests that.

    Two audits in one dataset differ in their people only by the user's choice of views. Files differ by accident.
    """
    before, after = comparison.baseline.record, comparison.candidate.record
    if not (_lacks_a_dataset(comparison.baseline) or _lacks_a_dataset(comparison.candidate)):
        return ""
    unit = comparison.candidate.outcomes.unit
    if comparison.only_candidate:
        unjudged = wording.count(comparison.only_candidate, unit)
        return f"The baseline lacks {unjudged} of this audit, and the model may be worse there. {_EVALUATE_AGAIN}"
    has_digests = before.truth_sha256 is not None and after.truth_sha256 is not None
    if has_digests and before.truth_sha256 != after.truth_sha256:
        return f"The baseline was scored on other images or labels, so a change may be due to that. {_EVALUATE_AGAIN}"
    # Those who are left out have a reason, which the other safeguards weigh.
    n_vanished = comparison.only_baseline - len(comparison.candidate.outcomes.left_out)
    if not has_digests and n_vanished > 0:
        return f"This audit lacks {wording.count(n_vanished, unit)} of the baseline. {_EVALUATE_AGAIN}"
    return ""


def fewer_frames(comparison: Comparison) -> str:
    """A sentence on the baseline's frames that the candidate was not scored on, or "" if there are none."""
    baseline, candidate = comparison.baseline.outcomes, comparison.candidate.outcomes
    gt_field = comparison.candidate.record.gt_field or ""
    if not gt_field.startswith(FRAMES) and not isinstance(candidate.evidence, TrackEvidence):
        return ""
    of_baseline = _scored_frames(baseline)
    n_unscored = len(np.setdiff1d(of_baseline, _scored_frames(candidate)))
    if not n_unscored:
        return ""
    return (
        f"This audit was not scored on {n_unscored:,} of the baseline's {wording.count(len(of_baseline), 'frames')}, "
        "and the model may be worse there. Evaluate both models on the same frames."
    )


def _scored_frames(table: Outcomes) -> NDArray[np.str_]:
    if table.sample_ids is None:
        return np.array([], dtype=str)
    if isinstance(table.evidence, TrackEvidence):
        # A person's own row names a frame of theirs that need not have been scored.
        return np.union1d(table.sample_ids[~table.people], table.evidence.track_boxes.frame_id)
    return np.unique(table.sample_ids)


def _lacks_a_dataset(audit: Audit) -> bool:
    """Whether it was opened from a file, or is of images that came from files or from a meter."""
    return bool(audit.record.opened) or (audit.record.dataset is None and audit.outcomes.sample_ids is not None)
