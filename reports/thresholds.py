"""A chosen threshold in words."""

import math

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.analysis.thresholds import Choice, Question

# A model that reports nothing under this has cut its predictions short.
_FAINT = 0.01


def sentences(asked: Question, choice: Choice, floor: float) -> list[str]:
    promise = f"{asked.sweep.recall.noun} is at least {100 * floor:.4g}% in every group of {asked.name}"
    if asked.concept is not None:
        promise += f" in the class {asked.concept}"
    if choice.threshold is None:
        said = [f"No threshold shows with 95% confidence that {promise}.", *_out_of_reach(asked, choice, floor)]
    else:
        said = [
            f"The threshold is {_shown(asked, choice.threshold)}.",
            f"It is the strictest that shows with 95% confidence that {promise}.",
            f"The group that binds is {_binding(asked, choice)}.",
            _cost(asked, choice.threshold),
        ]
    n_unknown = int((asked.table.select(None, asked.concept) & ~asked.table.attributes[asked.name].known).sum())
    if n_unknown:
        said.append(f"This says nothing of {wording.count(n_unknown, asked.table.unit)} whose {asked.name} is unknown.")
    return said


def _out_of_reach(asked: Question, choice: Choice, floor: float) -> list[str]:
    sweep = asked.sweep
    binding = choice.groups[choice.binding]
    label = wording.label({asked.name: choice.binding})
    if math.isnan(binding.value):
        return [f"The group {label} has nobody to measure it on. Add some, or choose the groups to judge."]

    lenient = _shown(asked, sweep.steps[0])
    said = [f"Even at {lenient}, the most lenient threshold, the group that binds is {_binding(asked, choice)}."]
    if binding.value >= floor:
        return [*said, "Its estimate reaches the floor, so more people could settle this."]
    if choice.gap.high < 0 and min(choice.gap.n, choice.gap.n_reference) >= MIN_PEOPLE:
        amount, span = wording.difference(choice.gap, sweep.recall)
        said.append(f"It stays {amount} than everyone else's (95% interval {span}), and no threshold closes that.")
    else:
        said.append("It is not shown to be behind everyone else there.")
    if sweep.second_error.of_images and _FAINT < sweep.faintest < math.inf:
        said.append(f"The faintest prediction has the confidence {sweep.faintest:.2g}. Fainter ones may find more.")
    return said


def _binding(asked: Question, choice: Choice) -> str:
    """Such as "hair = curly, with 91.0% (at least 89.2%; 456 people)"."""
    recall = choice.groups[choice.binding]
    value, low = wording.levels(asked.sweep.recall, recall.value, recall.low)
    count = wording.count(recall.n, asked.sweep.recall.unit)
    return f"{wording.label({asked.name: choice.binding})}, with {value} (at least {low}; {count})"


def _cost(asked: Question, threshold: float) -> str:
    sweep = asked.sweep
    cost = asked.cost(asked.at(threshold))
    there, current = wording.levels(sweep.second_error, cost.value, asked.current_cost().value)
    own_threshold = "" if sweep.current is None else f" of {_shown(asked, sweep.current)}"
    return (
        f"There, {sweep.second_error.noun} is {there} ({wording.count(cost.n, sweep.second_error.unit)}), against "
        f"{current} at the audit's own threshold{own_threshold}."
    )


def _shown(asked: Question, threshold: float) -> str:
    return f"{threshold * asked.sweep.sign:.6g}"
