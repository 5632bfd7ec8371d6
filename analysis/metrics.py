"""What is measured: each metric's direction, wording and form. `docs/statistics.md` gives each form's interval."""

from dataclasses import dataclass

SHARE, PAIRS, SIGNED, AMOUNT = "share", "pairs", "signed", "amount"
"""Means: of scores in [0, 1]; of those over pairs of identities; of any numbers; of numbers that are never negative."""
HARMONIC, RANKING, AVERAGE_PRECISION = "f1", "auc", "ap"
"""Functions of many rows at once."""
ENOUGH_FOR_MSE = 200


@dataclass(frozen=True)
class Metric:
    """A metric's name, direction and wording.

    Attributes:
        phrase: ends a sentence about a group, with `{points}` for the size of a gap, and `{less}` for "less" or "more"
            or `{lower}` for "lower" or "higher".
        higher_is_better: the direction that findings follow.
        within_classes: whether it means anything within one true class. Precision there is always 0 or 1.
        best_at_zero: whether it is as bad to be high as to be low, as for a signed error.
        by_class: whether a concept means that class against the rest, rather than the rows of that class.
        unit: what `n` counts.
        margin: a gap that matters, for blind spots.
        blind_to: attributes that it cannot be split by, and in `because` the reason.
    """

    name: str
    label: str
    phrase: str
    higher_is_better: bool = True
    within_classes: bool = True
    form: str = SHARE
    best_at_zero: bool = False
    by_class: bool = False
    unit: str = "people"
    margin: float = 0.05
    blind_to: tuple[str, ...] = ()
    because: str = ""

    def caution(self, smallest: int) -> str:
        """What to say beside intervals of which the smallest rests on this many rows."""
        if self.name != "mse" or smallest >= ENOUGH_FOR_MSE:
            return ""
        return (
            f"Under {ENOUGH_FOR_MSE} rows, the interval of MSE can be too narrow if a few errors are huge. MAE's holds."
        )

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def is_mean(self) -> bool:
        """Only a mean can be adjusted for other attributes."""
        return self.form in (SHARE, PAIRS, SIGNED, AMOUNT)

    @property
    def bounded(self) -> bool:
        """Whether it lies in [0, 1], and so reads as a percentage."""
        return self.form not in (SIGNED, AMOUNT)

    def is_worse(self, value: float, other: float) -> bool:
        return abs(value) > abs(other) if self.best_at_zero else (value - other) * self.sign < 0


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
F1 = Metric("f1", "F1", "have an F1 that is {points} {lower}", within_classes=False, form=HARMONIC)
AUC = Metric("auc", "ROC AUC", "have an AUC that is {points} {lower}", within_classes=False, form=RANKING)
