"""The method, in words for someone who has only the report."""

from collections.abc import Sequence

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE

DISCLAIMER = "This is evidence about one set of data. It does not certify the model, nor show that it meets any law."
FINDINGS = (
    "Each group is compared with everyone else, within the same class where the metric allows. Primary findings are "
    "single attributes. Exploratory ones come from many small slices: confirm them on new data."
)
_MATCHED = (
    "Predictions claim people by falling confidence, as in COCO's evaluation, at ten {0} thresholds from 0.50 to 0.95. "
    "A person's score is the share of those at which they are found, and a group's {1} is the mean of its scores."
)
_TASKS = {
    "person_detection": _MATCHED.format("overlap (IoU)", "mAR (mean average recall)"),
    "open_vocabulary": _MATCHED.format("overlap (IoU)", "mAR") + " A prediction must name one of the person's classes.",
    "keypoints": _MATCHED.format("keypoint similarity (OKS)", "OKS recall"),
    "detection": "Predictions are matched to objects of their class. Recall is the share of objects that are found.",
    "classification": "Recall is the share that is classified correctly; for yes-or-no labels, the share of positives.",
    "multilabel": "Each row has any number of labels, and each label is judged against the rest.",
    "regression": "An error is the prediction minus the truth. MAE is the mean of its size, and MSE of its square.",
    "verification": (
        "One threshold applies to every group. FNMR is the share of pairs of one person that are not matched, and FMR "
        "the share of pairs of two people that are. The intervals take the threshold as given."
    ),
    "scores": "Each row came with a score from 0 to 1, and a group's value is their mean.",
    "custom": "The team's own function scored each sample, and a group's value is the mean.",
}
_ALWAYS = (
    "A gap is a group's value minus that of everyone else whose value of the attribute is known. Someone with several "
    "values counts in each. Unknown is shown, but is never compared with.",
    "Intervals are 95% intervals. They allow for rows that share an image or a subject, where the data says so. For "
    "shares they are Clopper-Pearson's on the effective number of rows, joined for gaps by the MOVER method.",
    f"A finding needs {MIN_PEOPLE} or more on each side, and must survive correction for the whole search at 5%: "
    "Holm's for single attributes, and Benjamini-Hochberg's for intersections and classes. Under Groups, 'clearly' is "
    "corrected for the rows of that table alone.",
    "A check passes when every interval clears its limit. It fails when one lies wholly beyond it, after correction "
    "for their number. Otherwise it is inconclusive. A check that was decided by point figures says so.",
    "The intervals cover sampling error only: not wrong labels, nor how the data was chosen. A gap is not a cause. "
    "Attributes are as the data gives them; none was guessed from a photo by this software.",
)


def describe(tables: Sequence[Outcomes]) -> list[str]:
    return [*dict.fromkeys(_TASKS[table.task] for table in tables if table.task in _TASKS), *_ALWAYS]
