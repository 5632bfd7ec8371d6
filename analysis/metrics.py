"""What is measured. A metric is the mean of a score in [0, 1] over the rows that have one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """A metric's name, direction and wording.

    Attributes:
        phrase: ends a sentence about a group, with `{points}` for the size of a gap and `{less}` for "less" or "more".
        higher_is_better: the direction that findings follow.
        within_classes: whether it means anything within one true class. Precision there is always 0 or 1.
    """

    name: str
    label: str
    phrase: str
    higher_is_better: bool = True
    within_classes: bool = True

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


MAR = Metric("mar", "mAR", "are found {points} {less} often")
AR50 = Metric("ar50", "AR at IoU 0.5", "are found at IoU 0.5 {points} {less} often")
AR75 = Metric("ar75", "AR at IoU 0.75", "are found at IoU 0.75 {points} {less} often")
RECALL = Metric("recall", "Recall", "are classified correctly {points} {less} often")
SCORE = Metric("score", "Mean score", "score {points} {less}")

TPR = Metric("recall", "Recall", "have their true positives found {points} {less} often")
FNR = Metric("fnr", "False negative rate", "have their true positives missed {points} {less} often", False)
FPR = Metric("fpr", "False positive rate", "are wrongly flagged {points} {less} often", False)
TNR = Metric("tnr", "True negative rate", "are rightly cleared {points} {less} often")
PRECISION = Metric("precision", "Precision", "get a positive that is right {points} {less} often", within_classes=False)
ACCURACY = Metric("accuracy", "Accuracy", "are classified correctly {points} {less} often")
SELECTION_RATE = Metric(
    "selection_rate", "Selection rate", "are predicted positive {points} {less} often", within_classes=False
)
