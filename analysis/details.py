"""The exhibits of one attribute: whatever the outcome table can show beyond one metric at a time."""

from dataclasses import replace

from fiftyone_fairness.analysis import exhibits, queries, wording
from fiftyone_fairness.analysis.evidence import classes, curves
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.outcomes import Outcomes

_MOST_CURVES = 8
_EVERY_CONCEPT = "This counts every class, whichever concept is chosen."
_CURVES = {
    "roc": ("ROC curves", "fpr", "False positive rate, %", "tpr", "True positive rate, %"),
    "pr": ("Precision against recall", "recall", "Recall, %", "precision", "Precision, %"),
    "det": ("DET curves", "fmr", "False match rate, %", "fnmr", "False non-match rate, %"),
}


def of_attribute(table: Outcomes, name: str, concept: object) -> list[Exhibit]:
    every_metric = _every_metric(table, name, concept)
    if table.weights is not None:
        # Curves of one error against the other, counts by class and a workflow's own figures use no weights.
        return [every_metric]
    # Curves and counts by class hold false positives, which a person's attribute cannot split.
    if any(name in metric.blind_to for metric in table.metrics):
        return [every_metric]
    of_task = table.evidence.exhibits(table, name, concept)
    if concept is not None:
        # The supplementary exhibits are the matrices and the table of classes, in which each class has its own row.
        of_task = [_of_every_concept(exhibit) if exhibit.supplementary else exhibit for exhibit in of_task]
    return [every_metric, *_trade_offs(table, name, concept), *of_task]


def _of_every_concept(exhibit: Exhibit) -> Exhibit:
    return replace(exhibit, note=f"{exhibit.note} {_EVERY_CONCEPT}".strip())


def _every_metric(table: Outcomes, name: str, concept: object) -> Exhibit:
    columns = {}
    notes = [wording.ending("With 95% intervals", table.evidence.threshold_text)]
    for metric in table.metrics:
        if name in metric.blind_to:
            notes.append(metric.because)
        elif concept is None or metric.by_class or table.splits_by_concept(metric):
            frame = queries.by_group(table, [name], concept, metric.name)
            if len(frame):
                notes.append(metric.caution(frame["n"].min()))
            spans = zip(wording.intervals(frame, metric), frame["n"], strict=True)
            columns[wording.axis(metric)] = [f"{span}, n={n:,}" for span, n in spans]
    whole = queries.frame([name], [(value,) for value in table.levels(name)], columns)
    return Exhibit("Every metric", " ".join(filter(None, dict.fromkeys(notes))), whole)


def _trade_offs(table: Outcomes, name: str, concept: object) -> list[Exhibit]:
    values = classes.largest_groups(table, name, _MOST_CURVES)
    if not values:
        return []
    # One true class of two has only one kind of error, so it has no curve of its own.
    has_curves_by_concept = table.separate_concepts or any(metric.by_class for metric in table.metrics)
    ignores_concept = concept is not None and not has_curves_by_concept
    if ignores_concept:
        concept = None
    drawn = []
    for kind in table.evidence.trade_off_curves():
        title, x, x_label, y, y_label = _CURVES[kind]
        data = exhibits.lines({value: curves.curve(table, kind, {name: [value]}, concept)[[x, y]] for value in values})
        chart = Chart(exhibits.LINES, data, x_label, y_label, percent=True, log=kind == "det")
        drawn.append(
            Exhibit(title, f"Of the largest groups, up to {_MOST_CURVES}. They have no intervals.", chart=chart)
        )
    return list(map(_of_every_concept, drawn)) if ignores_concept else drawn
