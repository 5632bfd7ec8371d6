"""Does the chosen threshold keep its floor, and is it stricter than it need be? All scores here are synthetic."""

import numpy as np
import pandas as pd
import simulations
from scipy import special

import fiftyone_fairness as fof

FLOOR = 0.8


def _scores(rng, means, each, *, shared_images):
    """Positives whose logits lie about their group's mean, and as many negatives about -1."""
    group = np.tile(np.repeat(np.arange(len(means)), each), 2)
    truth = np.repeat([1, 0], len(group) // 2)
    image = np.arange(len(group))
    if shared_images:
        image = simulations.clusters_of(rng, len(group))
    noise = special.ndtri(simulations.quantiles(rng, image))
    score = special.expit(np.where(truth, np.array(means)[group], -1.0) + noise)
    return pd.DataFrame({"group": group, "image": image, "truth": truth, "score": score})


def _chosen(table):
    audit = fof.evaluate_table(table, truth="truth", score="score", attributes=["group"], cluster="image")
    return fof.choose_threshold(audit, "group", min_recall=FLOOR).threshold


def floor_kept(means, each, runs, seed=0):
    """The share of runs whose threshold keeps the floor for every group. Choosing none counts as keeping it."""
    rng = np.random.default_rng(seed)
    strictest_allowed = special.expit(min(means) - special.ndtri(FLOOR))
    chosen = [_chosen(_scores(rng, means, each, shared_images=True)) for _ in range(runs)]
    return np.mean([threshold is None or threshold <= strictest_allowed for threshold in chosen])


def cost_against_mapie(means, each, runs, seed=0):
    """On independent rows, our mean false positive rate over that of MAPIE's controller, run for each group."""
    from mapie.risk_control import BinaryClassificationController

    def controlled(rows):
        controller = BinaryClassificationController(
            lambda scores: np.column_stack((1 - scores, scores)),
            "recall",
            FLOOR,
            confidence_level=0.95,
            fwer_method="fixed_sequence",
        )
        controller.calibrate(rows["score"].to_numpy(), rows["truth"].to_numpy())
        return controller.valid_predict_params.max()

    rng = np.random.default_rng(seed)
    thresholds = []
    for _ in range(runs):
        table = _scores(rng, means, each, shared_images=False)
        thresholds.append((_chosen(table), min(controlled(rows) for _, rows in table.groupby("group"))))
    ours, theirs = special.ndtr(-1 - special.logit(thresholds)).mean(axis=0)
    return ours / theirs
