"""All groups at once get the moments that each gets by itself."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.stats import intervals, many_groups
from support.draws import draws


@settings(max_examples=draws(60))
@given(
    seed=st.integers(0, 2**16),
    n_clusters=st.sampled_from([None, 4, 150]),
    n_strata=st.sampled_from([1, 3, 60]),
    n_scores=st.sampled_from([1, 2, 1000]),
    most_cells=st.sampled_from([1, 2**18]),
)
def test_every_group_has_the_gap_that_it_has_alone(seed, n_clusters, n_strata, n_scores, most_cells):
    rng, n = np.random.default_rng(seed), 300
    clusters = np.arange(n) if n_clusters is None else rng.integers(0, n_clusters, n)
    sample = intervals.Sample(
        1 - rng.integers(0, n_scores, n) / max(n_scores - 1, 1), clusters, rng.integers(0, n_strata, n)
    )
    one = attributes.build("one", rng.choice(["a", "b", "unknown", "rare"], n, p=[0.5, 0.3, 0.17, 0.03]).tolist())
    several = attributes.build("several", [rng.choice(3, rng.integers(3)).tolist() for _ in range(n)])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(many_groups, "_MOST_CELLS", most_cells)
        found = list(many_groups.ManyGroups(sample, {"one": one, "several": several}).compare(["one", "several"], 10))

    members = {(a, b): one.having([a]) & several.having([b]) for a, b in itertools.product(one.values, several.values)}
    large = {values: inside for values, inside in members.items() if inside.sum() >= 10}
    assert [tuple(compared.group.values()) for compared in found] == list(large)
    for compared, inside in zip(found, large.values(), strict=True):
        outside = one.known & several.known & ~inside
        assert (compared.n, compared.n_others) == (inside.sum(), outside.sum())
        if compared.contrast is None:
            assert n_strata > 1
            continue
        alone = sample.contrast(inside, outside)
        assert (compared.contrast.n, compared.contrast.n_reference) == (alone.n, alone.n_reference)
        np.testing.assert_allclose(intervals.gaps([compared.contrast]), intervals.gaps([alone]), atol=1e-7)
