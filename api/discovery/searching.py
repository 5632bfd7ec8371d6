"""Finding whom a model misses, with no attribute labels."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.slices import search, vectors
from fiftyone_fairness.analysis.slices.results import EmbeddingSource
from fiftyone_fairness.api.arguments import names_list
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.discovery.result import Discovery
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.errors import FairnessError

_SEEDS = 2**32


def discover(
    audit: Audit,
    embeddings: Any = None,
    *,
    seed: int = 0,
    metric: str | None = None,
    adjust: Sequence[str] | None = None,
    device: str = "auto",
    scheduler: Any = None,
    image_size: int | None = None,
    progress: Progress = True,
) -> Discovery:
    """Find sets of people who look alike and are worse served, and keep those that survive correction for the search.

    For a stored audit, the result is stored too, in the place of its earlier one. Embeddings from a model are kept
    with the dataset, so a second search embeds nothing again, and a run that was stopped continues where it was.

    Args:
        audit: one without sampling weights. That of a table needs an array of embeddings.
        embeddings: an array in the order of `audit.to_pandas()`; a field of the people or of their samples, such as
            FiftyOne Brain writes; or a model, as "hf:ORG/NAME" or open_clip's "ARCHITECTURE:WEIGHTS". By default,
            "hf:facebook/dinov2-small" embeds each person's crop.
        seed: the same seed gives the same slices. Trying several until one gives a slice undoes the correction.
        metric: one for which each person has a score. By default, the first such of `audit.metrics`.
        adjust: compare only people who are alike in these. By default, class and size.
        device: for a model: "auto" (every CUDA GPU, else MPS, else the CPU), or one such as "cpu" or "cuda:1".
        scheduler: for a model: a Dask address or client. Its workers must see the images under the same paths.
        image_size: for a model: the side that each crop is squashed to, by default its own. Smaller is faster.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The slices. No slice does not mean no gap.

    Example:
        >>> import numpy as np, pandas as pd
        >>> odd_look = np.arange(200) < 40
        >>> points = np.random.default_rng(0).normal(size=(200, 16)) + 3 * odd_look[:, None]
        >>> results = fof.evaluate_table(pd.DataFrame({"found": ~odd_look}), score="found", attributes=[])
        >>> fof.discover(results, points).table[["slice", "value", "n"]]
           slice  value   n
        0      1   -1.0  40
    """
    if not isinstance(audit, Audit):
        raise FairnessError(f"discover takes an audit, not a {type(audit).__name__}. Evaluate a model first.")
    if not isinstance(seed, Integral) or not 0 <= seed < _SEEDS:
        raise FairnessError(f"seed is {seed!r}. Give a whole number from 0 to {_SEEDS - 1:,}.")
    table = audit.outcomes
    measured = search.searchable(table, metric)
    if adjust is None:
        covariates = search.usual_covariates(table, measured)
    else:
        covariates = list(dict.fromkeys(map(table.name_of, names_list(adjust, "adjust"))))
    search.require_enough(table, int((table.has_score(measured.name) & table.people).sum()))

    if audit.home is not None:
        from fiftyone_fairness.api.datasets import slice_inputs
        from fiftyone_fairness.api.datasets.embedding import Running

        embedded = slice_inputs.of_audit(audit, embeddings, Running(device, scheduler, image_size, progress))
        matrix, has_vector, source = embedded.vectors, embedded.has_vector, embedded.source
    elif embeddings is None or isinstance(embeddings, str):
        raise FairnessError(
            "This audit has no dataset, so there are no photos to embed. Pass embeddings= as an array with a row for "
            "each row of audit.to_pandas()."
        )
    else:
        matrix = vectors.as_matrix(embeddings, len(audit))
        vectors.require_finite(matrix, lambda row: f"row {row}")
        has_vector, source = np.ones(len(matrix), dtype=bool), EmbeddingSource()

    slices = search.search(table, matrix, has_vector, metric=measured, adjust=covariates, seed=int(seed), source=source)
    if audit.home is not None:
        from fiftyone_fairness.api.datasets import stored_slices

        stored_slices.save_search(audit, slices)
    audit.inquiry.slices = slices
    return Discovery(audit, slices)
