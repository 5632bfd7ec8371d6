"""Slice discovery on real embeddings with simulated outcomes: false alarms, power, time and memory.

    FAIRNESS_TEST_DATA=... python benchmarks/slices.py [false-alarms] [power] [peers] [time] [memory]

The embeddings are DINOv2's of CIFAR-100's test images. The peers need `pip install sliceline`.
"""

import os
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import measuring
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.analysis.slices import candidates, copies, testing

MISSED, BEHIND = 0.15, 0.15
LOOKS = {
    "people": "baby boy girl man woman",
    "trees": "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "insects": "bee beetle butterfly caterpillar cockroach",
    "tableware": "bottle bowl can cup plate",
    "landscapes": "cloud forest mountain plain sea",
}


def embeddings():
    with np.load(Path(os.environ["FAIRNESS_TEST_DATA"]) / "embeddings/cifar100_dinov2.npz") as archive:
        return archive["vectors"].astype(np.float32), archive["classes"]


def audit_of(missed):
    return fof.evaluate_table(pd.DataFrame({"found": 1.0 - missed}), score="found", attributes=[])


class Searcher:
    """The steps of `discover`, for many sets of outcomes.

    Candidates do not depend on outcomes, so they are built once. The bootstrap's draws hardly do, so they are made
    anew for every hundredth audit.
    """

    def __init__(self, vectors, clusters=None, seed=0):
        self.rows = np.arange(len(vectors))
        self.candidates = candidates.build(vectors, self.rows, seed)
        self.clusters = copies.joined(self.rows if clusters is None else clusters, self.candidates.copies)
        self.table = audit_of(self.rows % 2).outcomes
        self.n_calls = 0

    def __call__(self, missed):
        """Each reported slice's rows and gap."""
        metric = self.table.metrics[0]
        scope = Scope(replace(self.table, scores={metric.name: 1.0 - missed}), metric)
        trial = testing.Trial(self.candidates, scope, self.rows, self.clusters, np.zeros_like(self.rows))
        if self.n_calls % 100 == 0:
            self.maxima = trial.largest_by_chance(self.n_calls)
        self.n_calls += 1
        return [(self.candidates.rows_in(one.candidate), one.gap) for one in trial.confirm(self.maxima)]


def f1(rows, truth):
    return 2 * (rows & truth).sum() / (rows.sum() + truth.sum())


def false_alarms(runs=1000):
    vectors, _ = embeddings()
    rng = np.random.default_rng(1)
    photo = np.repeat(np.arange(len(vectors) // 6), 6)
    noise = rng.standard_normal((len(photo), vectors.shape[1]), dtype=np.float32) * vectors.std()
    print(f"\n| no true slice, {runs:,} audits | rows | report one |\n|---|--:|--:|")
    for label, rows, shared, declared, share_missed in (
        ("independent rows", vectors, np.arange(len(vectors)), None, MISSED),
        ("five near copies of each photo, not declared", vectors[photo] + 0.1 * noise, photo, None, MISSED),
        ("independent rows, few of them", vectors[:500], np.arange(500), None, MISSED),
        ("five rough copies (cosine 0.86), not declared", vectors[photo] + 0.4 * noise, photo, None, MISSED),
        ("five near copies, declared with `cluster=`", vectors[photo] + 0.1 * noise, photo, photo, MISSED),
        ("independent rows, 2% missed", vectors, np.arange(len(vectors)), None, 0.02),
    ):
        search = Searcher(rows, declared)
        # All the copies of a photo share its outcome, which is the worst case.
        alarms = [bool(search((rng.random(len(vectors)) < share_missed)[shared])) for _ in range(runs)]
        print(f"| {label} | {len(rows):,} | {np.mean(alarms):.1%} |", flush=True)


def power(runs=40):
    vectors, classes = embeddings()
    searches = [Searcher(vectors, seed=seed) for seed in range(4)]
    rng = np.random.default_rng(2)
    print(f"\n| slice, {runs} audits each | reported | F1, as 0 if not reported | interval covers |\n|---|--:|--:|--:|")
    every_run = []
    for look, names in LOOKS.items():
        truth = np.isin(classes, names.split())
        results = []
        for run in range(runs):
            slices = searches[run % len(searches)](rng.random(len(truth)) < MISSED + BEHIND * truth)
            true_gaps = [-BEHIND * (truth[rows].mean() - truth[~rows].mean()) for rows, _ in slices]
            covers = all(gap.low <= true <= gap.high for (_, gap), true in zip(slices, true_gaps, strict=True))
            results.append((bool(slices), f1(slices[0][0], truth) if slices else 0, covers))
        every_run += results
        print("| {} | {:.1%} | {:.2f} | {:.1%} |".format(look, *np.mean(results, axis=0)), flush=True)
    print("| all | {:.1%} | {:.3f} | {:.1%} |".format(*np.mean(every_run, axis=0)))


def sliceline_slice(cluster_ids, missed, alpha):
    """SliceLine's top slice, if any has a positive score."""
    from sliceline import Slicefinder

    finder = Slicefinder(alpha=alpha, k=1, max_l=2, min_sup=50, verbose=False).fit(cluster_ids, missed.astype(float))
    return finder.transform(cluster_ids)[:, 0].astype(bool) if len(finder.top_slices_) else None


def mixture_slice(points, missed, seed):
    """The worst of 25 components of a mixture over the embeddings and the error, after Domino's idea.

    It is not Domino's code. The error joins the embedding as one more dimension, with a floor under its variance so
    that it does not split the missed from the found by itself.
    """
    with_errors = np.column_stack((points / points.std(), missed))
    mixture = GaussianMixture(25, covariance_type="diag", reg_covar=0.05, max_iter=30, random_state=seed)
    labels = mixture.fit_predict(with_errors)
    sizes = np.bincount(labels)
    return labels == np.argmax(np.bincount(labels, missed) / np.maximum(sizes, 1) * (sizes >= 50))


def peers(runs=4):
    vectors, classes = embeddings()
    points = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cluster_ids = np.column_stack([KMeans(k, random_state=0).fit(points).labels_ for k in (8, 16, 32, 64, 128)])
    rng = np.random.default_rng(3)
    truths = [np.isin(classes, names.split()) for names in LOOKS.values()] * runs
    print(f"\n| peer, {len(truths)} audits each way | shows a slice where none is | that far behind | F1 |")
    print("|---|--:|--:|--:|")
    for label, find in (
        ("SliceLine on the ids of five k-means", lambda missed, _: sliceline_slice(cluster_ids, missed, 0.95)),
        ("the same with alpha 0.99", lambda missed, _: sliceline_slice(cluster_ids, missed, 0.99)),
        ("the same with alpha 0.995", lambda missed, _: sliceline_slice(cluster_ids, missed, 0.995)),
        ("the worst cluster of an error-aware mixture", lambda missed, run: mixture_slice(points, missed, run)),
    ):
        gaps, scores = [], []
        for run, truth in enumerate(truths):
            missed = rng.random(len(truth)) < MISSED
            if (rows := find(missed, run)) is not None:
                gaps.append(missed[rows].mean() - missed[~rows].mean())
            rows = find(rng.random(len(truth)) < MISSED + BEHIND * truth, run)
            scores.append(0 if rows is None else f1(rows, truth))
        behind = f"{100 * np.mean(gaps):.0f} points" if gaps else "-"
        print(f"| {label} | {len(gaps) / len(truths):.0%} | {behind} | {np.mean(scores):.2f} |", flush=True)


def many_people(n, dimensions=384):
    """An audit with a planted slice, and synthetic embeddings: noisy mixes of the real ones, in more dimensions."""
    vectors, classes = embeddings()
    rng = np.random.default_rng(4)
    first, second = rng.integers(len(vectors), size=(2, n))
    widening = rng.standard_normal((vectors.shape[1], dimensions), dtype=np.float32)
    wide = np.empty((n, dimensions), dtype=np.float32)
    for start in range(0, n, 10_000):
        part = slice(start, start + 10_000)
        wide[part] = (vectors[first[part]] + 0.6 * vectors[second[part]]) @ widening
    truth = np.isin(classes[first], LOOKS["people"].split())
    return audit_of(rng.random(n) < MISSED + BEHIND * truth), wide


def time():
    vectors, classes = embeddings()
    truth = np.isin(classes, LOOKS["people"].split())
    real = audit_of(np.random.default_rng(5).random(len(truth)) < MISSED + BEHIND * truth), vectors
    measuring.heading("The search, given embeddings")
    for audit, rows in (real, many_people(50_000)):
        ours = measuring.seconds(lambda audit=audit, rows=rows: fof.discover(audit, rows), repeat=2)
        peer = measuring.seconds(lambda rows=rows: KMeans(128, random_state=0).fit(rows), repeat=2)
        measuring.longer("`discover`, {:,} x {}".format(*rows.shape), ours, "`KMeans(128)`", peer)


def memory():
    setup = "import fiftyone_fairness as fof, slices\naudit, vectors = slices.many_people(500_000)"
    seconds, gigabytes = measuring.alone("assert len(fof.discover(audit, vectors).table)", setup, database=False)
    print(f"\n500,000 x 384: {seconds:.0f} s, and {gigabytes:.2f} GB at the peak, of which the embeddings are 0.77 GB.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"false-alarms": false_alarms, "power": power, "peers": peers, "time": time, "memory": memory}
    for name in sys.argv[1:] or parts:
        parts[name]()
