"""Whether intervals hold, and findings stay rare, when the rows are frames of tracks: `python track_simulations.py`.

Each synthetic person is in view for 30 to 300 frames, has a chance of their own of being found, and is lost and found
again in runs. Their group changes nothing, so every finding is a false one.
"""

import argparse
import warnings

import numpy as np

from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.core.columns import Labels
from fiftyone_fairness.core.dataset_scenes import DatasetScenes
from fiftyone_fairness.evaluators import pipeline, registry
from fiftyone_fairness.evaluators.shared.people import Grouping
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel
from fiftyone_fairness.evaluators.shared.sources import SceneSource

METRICS = {"person_detection": ["ar50"], "tracks": ["frames_found", "ever_found", "time_to_find", "longest_gap"]}
_PEOPLE_IN_A_VIDEO = 4
_RATE = 30.0


def draw_tracks(rng, n_tracks):
    """For each person, whether they are found in each of their frames. One in twelve never is."""
    tracks = []
    for _ in range(n_tracks):
        length = rng.integers(30, 301)
        chance = 0 if rng.random() < 1 / 12 else rng.beta(5, 1.2)
        runs = np.cumsum(rng.random(length) < 0.1)
        tracks.append((rng.random(runs[-1] + 1) < chance)[runs])
    return tracks


def true_values():
    """Of the population, from so many people that their error does not matter."""
    tracks = draw_tracks(np.random.default_rng(1), 20_000)
    gaps = [np.diff(np.flatnonzero([True, *found, True])) - 1 for found in tracks]
    return {
        "ar50": np.concatenate(tracks).mean(),
        "frames_found": np.mean([found.mean() for found in tracks]),
        "ever_found": np.mean([found.any() for found in tracks]),
        "time_to_find": np.mean([gap[0] for gap in gaps]) / _RATE,
        "longest_gap": np.mean([gap.max() for gap in gaps]) / _RATE,
    }


def _labels(images, places, fields, confidence):
    order = np.argsort(images, kind="stable")
    boxes = np.column_stack((places / _PEOPLE_IN_A_VIDEO, np.tile([0.1, 0.2, 0.8], (len(places), 1))))
    return Labels(
        ids=np.arange(len(images)).astype(str),
        images=images[order],
        labels=np.full(len(images), "person", dtype=object),
        boxes=boxes[order],
        confidences=np.full(len(images), confidence),
        hidden=np.zeros(len(images), dtype=bool),
        fields={name: cells[order].tolist() for name, cells in fields.items()},
    )


def as_scenes(tracks):
    """Videos of 300 frames, in each of which a few people stand side by side."""
    person = np.repeat(np.arange(len(tracks)), [len(found) for found in tracks])
    video, place = np.divmod(person, _PEOPLE_IN_A_VIDEO)
    images = video * 300 + np.concatenate([np.arange(len(found)) for found in tracks])
    is_found = np.concatenate(tracks)
    videos, numbers = np.divmod(np.arange((video.max() + 1) * 300), 300)
    return DatasetScenes(
        ids=np.char.add("frame", np.arange(len(videos)).astype(str)),
        paths=[""] * len(videos),
        sizes=np.full((len(videos), 2), 100.0),
        ran=np.ones(len(videos), dtype=bool),
        truth=_labels(images, place, {"index": place, "group": np.array(["a", "b"])[person % 2]}, np.nan),
        predictions=_labels(images[is_found], place[is_found], {}, 0.9),
        fields={"frame_number": (numbers + 1).tolist()},
        takes=videos.astype(str).tolist(),
        frame_rates=np.full(len(videos), _RATE),
    )


def simulate(n_audits, n_tracks, seed):
    """By task: how often each metric's interval, and the gap's, covers; and how often an audit reports a finding."""
    rng = np.random.default_rng(seed)
    truths = true_values()
    covered = {task: {name: [] for name in (*names, "gap")} for task, names in METRICS.items()}
    findings = {task: [] for task in METRICS}
    for _ in range(n_audits):
        source = SceneSource(as_scenes(draw_tracks(rng, n_tracks)), AboutTheModel(), Grouping(["group"]))
        for task, names in METRICS.items():
            audit = Audit(pipeline.evaluate(registry.TASKS[task], source, {}).table, Record("", {"task": task}))
            for name in names:
                estimate = audit.estimate({"group": "a"}, metric=name)
                covered[task][name].append(estimate.low <= truths[name] <= estimate.high)
            gap = audit.disparity({"group": "a"})
            covered[task]["gap"].append(gap.low <= 0 <= gap.high)
            findings[task].append(not audit.findings().empty)
    return {
        task: {
            "coverage": {name: np.mean(hits) for name, hits in covered[task].items()},
            "findings": np.mean(findings[task]),
        }
        for task in METRICS
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=1000, help="for each size")
    parser.add_argument("--tracks", type=int, nargs="+", default=[24, 100], help="the people in an audit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| task | people | coverage, % | audits with a finding, % |\n|---|--:|---|--:|")
    for n_tracks in arguments.tracks:
        for task, rates in simulate(arguments.audits, n_tracks, seed=n_tracks).items():
            coverage = ", ".join(f"`{name}` {100 * rate:.1f}" for name, rate in rates["coverage"].items())
            print(f"| `{task}` | {n_tracks} | {coverage} | {100 * rates['findings']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
