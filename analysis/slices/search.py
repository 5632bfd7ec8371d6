"""From an outcome table and its embeddings to the slices that survive, and what sets each apart."""

from collections.abc import Sequence

import numpy as np

from fiftyone_fairness.analysis import queries
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Ints
from fiftyone_fairness.analysis.conditions import BOX_SIZE, HEIGHT
from fiftyone_fairness.analysis.metrics import PAIRS, Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.analysis.slices import candidates, copies, testing
from fiftyone_fairness.analysis.slices.candidates import Candidates
from fiftyone_fairness.analysis.slices.results import EmbeddingSource, Slice, SliceSearch, Trait
from fiftyone_fairness.analysis.slices.space import Points, Vectors
from fiftyone_fairness.analysis.stats.intervals import compact
from fiftyone_fairness.core.values import fold_name, plain
from fiftyone_fairness.errors import FairnessError

FEWEST_ROWS = 2 * MIN_PEOPLE
_ROWS_TO_A_STRATUM = 25
_FEWEST_SIZE_BINS, _MOST_SIZE_BINS = 5, 50
_MOST_TYPICAL = 12
_MOST_TRAITS = 5
_LEAST_DIFFERENCE = 0.15
_LEAST_STANDARD_ERRORS = 4


def searchable(table: Outcomes, name: str | None) -> Metric:
    """The named metric, or else the first for which each person has a score that is better or worse."""
    table.require_unweighted("Slice discovery")
    usable = [metric for metric in queries.row_metrics(table) if metric.form != PAIRS and not metric.best_at_zero]
    if not usable:
        raise FairnessError(f"Slice discovery needs a score for each person, which an audit of {table.unit} lacks.")
    metric = usable[0] if name is None else table.metric(name)
    if metric not in usable:
        raise FairnessError(
            f"Slices cannot be searched in {metric.name}, as that is no score of one person that is better or worse. "
            f"Choose from: {', '.join(other.name for other in usable)}."
        )
    return metric


def usual_covariates(table: Outcomes, metric: Metric) -> list[str]:
    """Class and size. Embeddings show both, so without them every slice would only repeat that small is hard."""
    classes = table.like_for_like(metric) if len(table.concepts) > 1 else []
    sizes = [name for name in table.attributes if fold_name(name) in (fold_name(BOX_SIZE), fold_name(HEIGHT))]
    return [*classes, *sizes]


def require_enough(table: Outcomes, n_rows: int) -> None:
    if n_rows < FEWEST_ROWS:
        raise FairnessError(
            f"A search needs {FEWEST_ROWS} or more {table.unit} with a score and an embedding, and this audit has "
            f"{n_rows}. Audit more."
        )


def search(
    table: Outcomes,
    vectors: Vectors,
    embedded: Bools,
    *,
    metric: Metric,
    adjust: Sequence[str],
    seed: int,
    source: EmbeddingSource,
) -> SliceSearch:
    """`vectors` have a row for each of the table's people, which counts only if they are `embedded`."""
    scope = Scope(table, metric)
    person_of_row = np.cumsum(table.people) - 1
    is_person = table.people[scope.rows]
    in_scope = np.flatnonzero(is_person & embedded[person_of_row[scope.rows]])
    require_enough(table, len(in_scope))
    rows = scope.rows[in_scope]
    alike = candidates.build(vectors, person_of_row[rows], seed)
    clusters = copies.joined(table.clusters[rows], alike.copies)
    trial = testing.Trial(alike, scope, in_scope, clusters, _strata(table, rows, adjust))
    confirmed = trial.confirm(trial.largest_by_chance(seed))

    # Those without a score, such as the negatives in a search of recall, have a place in a kept slice too.
    unscored = np.setdiff1d(np.flatnonzero(table.people)[embedded], rows)
    of_unscored = alike.space.nearest_anchors(alike.space.projection.points(vectors, person_of_row[unscored]))
    return SliceSearch(
        metric=metric.name,
        slices=[_described(one, alike, table, rows, scope.units.scores[in_scope], clusters) for one in confirmed],
        space=alike.space,
        placed=np.concatenate((rows, unscored)),
        anchor_of=np.concatenate((alike.anchor_of, of_unscored)),
        adjusted_for=list(adjust),
        n_candidates=len(alike),
        n_searched=len(rows),
        n_unembedded=int(is_person.sum()) - len(rows),
        n_copies=len(np.unique(table.clusters[rows])) - len(np.unique(clusters)),
        seed=seed,
        source=source,
    )


def _strata(table: Outcomes, rows: Ints, names: Sequence[str]) -> Ints:
    """A code that rows share when they are alike in all these.

    The first number is cut as finely as the rows allow. Within a mere tenth of the sizes, the smallest are still missed
    more, and enough rows would show that as a slice.
    """
    finest = next((name for name in names if table.attributes[name].numbers is not None), None)
    strata = np.zeros(len(rows), dtype=np.intp)
    for name in names:
        if name != finest:
            strata = _crossed(strata, table.attributes[name].codes[rows])
    if finest is None:
        return strata
    numbers = table.attributes[finest].numbers
    assert numbers is not None
    return _crossed(strata, _quantiles_within(strata, numbers[rows]))


def _quantiles_within(strata: Ints, numbers: np.ndarray) -> Ints:
    """Each number's bin among those of its stratum. Unknown is a bin of its own."""
    bins = np.zeros(len(numbers), dtype=np.intp)
    known = np.flatnonzero(~np.isnan(numbers))
    in_order = known[np.argsort(strata[known], kind="stable")]
    for members in np.split(in_order, np.flatnonzero(np.diff(strata[in_order])) + 1):
        n_bins = min(max(len(members) // _ROWS_TO_A_STRATUM, _FEWEST_SIZE_BINS), _MOST_SIZE_BINS, len(members) // 4)
        edges = np.quantile(numbers[members], np.arange(1, n_bins) / n_bins) if n_bins > 1 else []
        bins[members] = 1 + np.searchsorted(edges, numbers[members])
    return bins


def _crossed(first: Ints, second: Ints) -> Ints:
    return compact(first * (int(second.max()) + 1) + second)


def _described(
    confirmed: testing.Confirmed, alike: Candidates, table: Outcomes, rows: Ints, scores: np.ndarray, clusters: Ints
) -> Slice:
    inside = alike.rows_in(confirmed.candidate)
    return Slice(
        rows=np.sort(rows[inside]),
        typical=rows[inside][_typical(alike.points[inside], clusters[inside])],
        anchors=alike.anchors_in(confirmed.candidate),
        gap=confirmed.gap,
        level=float(scores[inside].mean(dtype=float)),
        reference_level=float(scores[~inside].mean(dtype=float)),
        traits=_traits(table, rows[inside], rows[~inside]),
    )


def _typical(points: Points, clusters: Ints) -> Ints:
    nearest_first = np.argsort(np.square(points - points.mean(axis=0)).sum(axis=1), kind="stable")
    _, first_of_cluster = np.unique(clusters[nearest_first], return_index=True)
    return nearest_first[np.sort(first_of_cluster)[:_MOST_TYPICAL]]


def _traits(table: Outcomes, inside: Ints, outside: Ints) -> list[Trait]:
    """The value of each attribute that is most over-represented, where that is plain. The plainest come first."""
    classes = table.attributes[CONCEPT].values
    traits = []
    for name, attribute in table.attributes.items():
        repeats_the_class = attribute.derived and attribute.values and set(attribute.values) <= set(classes)
        trait = None if repeats_the_class else _trait(name, attribute, inside, outside)
        if trait is not None:
            traits.append(trait)
    return sorted(traits, key=lambda trait: trait.share_elsewhere - trait.share)[:_MOST_TRAITS]


def _trait(name: str, attribute: Attribute, inside: Ints, outside: Ints) -> Trait | None:
    n, n_elsewhere = (int(attribute.known[side].sum()) for side in (inside, outside))
    if min(n, n_elsewhere) < MIN_PEOPLE:
        return None
    shares = _counts(attribute, inside) / n
    shares_elsewhere = _counts(attribute, outside) / n_elsewhere
    best = int(np.argmax(shares - shares_elsewhere))
    share, elsewhere = float(shares[best]), float(shares_elsewhere[best])
    pooled = (share * n + elsewhere * n_elsewhere) / (n + n_elsewhere)
    standard_error = np.sqrt(max(pooled * (1 - pooled), 0) * (1 / n + 1 / n_elsewhere))
    if share - elsewhere < max(_LEAST_DIFFERENCE, _LEAST_STANDARD_ERRORS * standard_error):
        return None
    return Trait(name, plain(attribute.values[best]), share, elsewhere)


def _counts(attribute: Attribute, rows: Ints) -> np.ndarray:
    """How many of these rows have each value."""
    counts = np.zeros(len(attribute.values))
    of_sets = np.bincount(attribute.codes[rows], minlength=len(attribute.sets))
    for positions, count in zip(attribute.sets, of_sets, strict=True):
        counts[list(positions)] += count
    return counts
