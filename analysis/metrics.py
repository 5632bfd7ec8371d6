"""What is measured: each metric's direction, name and form. `docs/statistics.md` gives each form's interval."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

SHARE, PAIRS, SIGNED, AMOUNT, COUNT = "share", "pairs", "signed", "amount", "count"
"""Means: of scores in [0, 1]; of those over pairs of identities; of any numbers; of sizes; of whole counts."""
HARMONIC, RANKING, AVERAGE_PRECISION = "f1", "auc", "ap"
"""Functions of many rows at once."""
ENOUGH_FOR_MSE = 200

MISSES, FALSE_ALARMS = "misses", "false alarms"
"""The two ways in which a model can be wrong."""
_SEE_BOTH = {"f1", "accuracy", "auc", "ap", "ap50", "ap75", "exact_match", "jaccard", "iou", "dice", "boundary_iou"}
_SEE_MISSES = {"mar", "ar50", "ar75", "recall", "fnr", "fnmr", "frames_found", "ever_found", "kept", *_SEE_BOTH}
_SEE_FALSE_ALARMS = {"fppi", "fpr", "tnr", "precision", "fmr", "background_kept", *_SEE_BOTH}

BELONGS_TO_NO_PERSON = (
    "A false positive belongs to no person, so only recall can be split by a person's attribute. "
    "Group by an attribute of the images instead."
)


@dataclass(frozen=True)
class Metric:
    """A metric's name, direction and form.

    Attributes:
        label: its name as a heading, such as "False positive rate".
        noun: its name inside a sentence, such as "the false positive rate".
        higher_is_better: the direction that findings follow.
        within_classes: whether it means anything within one true class. Precision there is always 0 or 1.
        best_at_zero: whether it is as bad to be high as to be low, as for a signed error.
        by_class: whether a concept means that class against the rest, rather than the rows of that class.
        unit: what `n` counts.
        margin: a gap that matters, for blind spots.
        blind_to: attributes that it cannot be split by.
        because: why not. A metric that has this reason describes images, and is blind to what describes a person.
    """

    name: str
    label: str
    noun: str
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

    def blind_to_people(self, attributes: Iterable[str]) -> "Metric":
        """The metric in a table that gains these attributes of its people. One of images cannot be split by them."""
        return replace(self, blind_to=(*self.blind_to, *attributes)) if self.of_images else self

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def is_mean(self) -> bool:
        """Only a mean can be adjusted for other attributes."""
        return self.form in (SHARE, PAIRS, SIGNED, AMOUNT, COUNT)

    @property
    def bounded(self) -> bool:
        """Whether it lies in [0, 1], and so reads as a percentage."""
        return self.form not in (SIGNED, AMOUNT, COUNT)

    @property
    def of_images(self) -> bool:
        return bool(self.because)

    def sees(self, error: str) -> bool:
        """Whether more errors of this kind, MISSES or FALSE_ALARMS, would show in it."""
        # A verification metric at a further target is named like "fmr@0.001".
        family = self.name.partition("@")[0]
        return family in (_SEE_MISSES if error == MISSES else _SEE_FALSE_ALARMS)

    def is_worse(self, value: float, other: float) -> bool:
        if self.best_at_zero:
            return abs(value) > abs(other)
        return (value - other) * self.sign < 0


MAR = Metric("mar", "mAR", "mAR")
AR50 = Metric("ar50", "AR at IoU 0.5", "recall at IoU 0.5")
AR75 = Metric("ar75", "AR at IoU 0.75", "recall at IoU 0.75")
FPPI = Metric(
    "fppi",
    "False positives per image",
    "the number of false positives per image",
    higher_is_better=False,
    within_classes=False,
    form=COUNT,
    unit="images",
    margin=0.1,
    because=BELONGS_TO_NO_PERSON,
)
SCORE = Metric("score", "Mean score", "the mean score")

RECALL = Metric("recall", "Recall", "the share classified correctly")
TPR = Metric("recall", "Recall", "recall")
FNR = Metric("fnr", "False negative rate", "the false negative rate", higher_is_better=False)
FPR = Metric("fpr", "False positive rate", "the false positive rate", higher_is_better=False)
TNR = Metric("tnr", "True negative rate", "the true negative rate")
PRECISION = Metric("precision", "Precision", "precision", within_classes=False)
ACCURACY = Metric("accuracy", "Accuracy", "accuracy")
SELECTION_RATE = Metric("selection_rate", "Selection rate", "the selection rate", within_classes=False)
F1 = Metric("f1", "F1", "F1", within_classes=False, form=HARMONIC)
AUC = Metric("auc", "ROC AUC", "ROC AUC", within_classes=False, form=RANKING)
