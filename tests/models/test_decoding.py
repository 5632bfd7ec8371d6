"""Worker processes start wherever a model runs, and it predicts the same with them.

Whether a network has to wait for its photos depends on the machine, so here any wait at all starts them.
"""

import os

import numpy as np
import psutil
import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.core import workers
from fiftyone_fairness.models import runner

pytestmark = pytest.mark.skipif(os.name != "posix", reason="only threads are used here")

PREDICTED = [f"yolo.detections.{key}" for key in ("label", "bounding_box", "confidence")]
QUICK = {"label_field": "yolo", "image_size": 64, "reduced_decode": False, "batch_size": 4, "overwrite": True}


@pytest.fixture(scope="module")
def large_photos(fo, photo_folder, tmp_path_factory):
    """Enough of them that the processes have started long before the end."""
    folder = tmp_path_factory.mktemp("large")
    originals = sorted((photo_folder / "images").glob("*.jpg"))[:2]
    for number, path in enumerate(originals):
        Image.open(path).convert("RGB").resize((3000, 2000)).save(folder / f"{number}.jpg")
    dataset = fo.Dataset()
    dataset.add_samples([fo.Sample(filepath=str(folder / f"{number % 2}.jpg")) for number in range(200)])
    return dataset


@pytest.fixture(scope="module")
def by_threads(large_photos, trained):
    two = large_photos.limit(2).clone()
    fof.apply_detector(two, trained("yolo"), **QUICK)
    assert any(two.values(PREDICTED[0]))
    return two.values(PREDICTED)


def assert_as_by_threads(dataset, by_threads):
    labels, boxes, confidences = dataset.values(PREDICTED)
    assert labels == by_threads[0] * 100
    assert confidences == [pytest.approx(of_photo, abs=1e-4) for of_photo in by_threads[2] * 100]
    for of_photo, expected in zip(boxes, by_threads[1] * 100, strict=True):
        np.testing.assert_allclose(of_photo, expected, atol=1e-4)


def test_from_an_operator(large_photos, by_threads, trained, monkeypatch):
    from fiftyone.operators import get_operator

    by_processes = []
    apply = workers._Process.apply

    def noting(process, items):
        results = apply(process, items)
        by_processes.extend(results or ())
        return results

    monkeypatch.setattr(workers._Process, "apply", noting)
    monkeypatch.setattr(runner, "_SECONDS_WAITED", 0)
    monkeypatch.setattr(runner, "_SHARE_WAITED", 0)
    before = psutil.Process().children()

    get_operator("@community/fairness/apply_detector")(large_photos, str(trained("yolo")), **QUICK)

    assert by_processes
    assert psutil.Process().children() == before
    assert_as_by_threads(large_photos, by_threads)


def test_within_a_dask_worker(large_photos, by_threads, trained):
    from distributed import Client, LocalCluster

    def start_after_any_wait():
        runner._SECONDS_WAITED = runner._SHARE_WAITED = 0

    def n_ready_processes():
        from fiftyone_fairness.models import cluster

        return sum(loaded._workers._ready.qsize() for loaded in cluster._loaded.values())

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as local, Client(local) as client:
        client.run(start_after_any_wait)
        fof.apply_detector(large_photos, trained("yolo"), **QUICK, scheduler=client)
        (n_ready,) = client.run(n_ready_processes).values()

    assert n_ready >= 2
    assert_as_by_threads(large_photos, by_threads)
