"""How far each kind of work is from its floor: the least that the same machine needs for it, in the same run."""

import itertools
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from unittest import mock

import facet_sized
import numpy as np
import pandas as pd
from measuring import alone, heading, longer, seconds
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.core import images, workers
from fiftyone_fairness.core.memory import no_garbage_collection

_GROUPED_BY = ["gender", "age", "skin_tone"]


def floor(work, scale, rows=None):
    unknown = set(rows or ()) - set(ROWS)
    if unknown:
        sys.exit(f"There is no row {', '.join(sorted(unknown))}. Choose from: {', '.join(ROWS)}.")
    heading("The distance to the floor")
    for name in rows or ROWS:
        ROWS[name](work, scale)


def results_csv(work, n):
    """A yes-or-no classifier's results for people with three attributes."""
    path = work / f"results-{n}.csv"
    if not path.exists():
        random = np.random.default_rng(0)
        truth = random.integers(0, 2, n)
        columns = {
            "id": np.arange(n),
            "gender": random.choice(["female", "male", "other"], n),
            "age": random.choice(["0-17", "18-39", "40-64", "65+"], n),
            "skin_tone": random.integers(1, 11, n),
            "truth": truth,
            "score": np.clip(0.3 + 0.4 * truth + random.normal(0, 0.15, n), 0, 1).round(6),
        }
        pd.DataFrame(columns).to_csv(path, index=False)
    return str(path)


def table(work, scale):
    n = round(1_000_000 * scale)
    path = results_csv(work, n)
    evaluate = partial(fof.evaluate_table, path, truth="truth", score="score", attributes=_GROUPED_BY)
    reading = seconds(lambda: pd.read_csv(path), 3)
    longer(f"`evaluate_table`, a CSV of {n:,} rows", seconds(evaluate, 3), "`pandas.read_csv`", reading)
    longer("the same, with `id=`", seconds(partial(evaluate, id="id"), 2), "`pandas.read_csv`", reading)


def table_memory(work, scale):
    n = round(5_000_000 * scale)
    path = results_csv(work, n)
    call = f"fof.evaluate_table({path!r}, truth='truth', score='score', attributes={_GROUPED_BY})"
    _, ours = alone(call, "import fiftyone_fairness as fof", database=False)
    _, theirs = alone(f"pd.read_csv({path!r})", "import pandas as pd", database=False)
    ratio = f"{ours / theirs:.2f} times as much"
    print(f"| its memory at {n:,} rows | {ours:.2f} GB | `pandas.read_csv` | {theirs:.2f} GB | {ratio} |", flush=True)


def like_celeba(n):
    """Forty yes-or-no attributes, from rare to common. The model works worse for those who have the first."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"a{i}": random.random(n) < share for i, share in enumerate(random.uniform(0.03, 0.6, 40))})
    return frame.assign(right=(random.random(n) < 0.9 - 0.03 * frame["a0"]).astype(float))


def of_two_attributes(n, n_values):
    random = np.random.default_rng(0)
    names = np.array([f"v{value}" for value in range(n_values)])
    frame = pd.DataFrame({name: random.choice(names, n) for name in ("a", "b")})
    return frame.assign(right=(random.random(n) < 0.9).astype(float))


def _searching(frame, repeat):
    names = list(frame.columns[:-1])
    audits = [fof.evaluate_table(frame, score="right", attributes=names) for _ in range(repeat)]
    return seconds(lambda: audits.pop().findings(progress=False), repeat)


def many_attributes(_, scale):
    frame = like_celeba(round(200_000 * scale))
    pairs = list(itertools.combinations(frame.columns[:-1], 2))
    grouping = seconds(lambda: [frame.groupby(list(pair))["right"].agg(["count", "mean"]) for pair in pairs])
    label = f"`findings`, {len(frame):,} rows by 40 yes-or-no attributes"
    longer(label, _searching(frame, 2), "a pandas `groupby` for each pair", grouping)


def many_values(_, scale):
    n = round(20_000 * scale)
    small, large = (_searching(of_two_attributes(n * times, 5 * times), 3) for times in (1, 10))
    longer(
        f"`findings`, {10 * n:,} rows by two attributes of 50 values", large, "a tenth of the rows and values", small
    )


def _with_predictions(work, scale, name):
    folder = facet_sized.write(work / f"facet-{scale:g}", scale)
    dataset = fof.load_facet(folder, name=name, masks="none", overwrite=True, progress=False)
    fof.import_predictions(dataset, folder / "predictions/detector.json", label_field="detector", progress=False)
    return dataset


def _against_a_plain_read(label, dataset, evaluate):
    collection = dataset._sample_collection
    with no_garbage_collection():
        reading = seconds(lambda: list(collection.find()), 3)
    longer(label, seconds(evaluate, 3), "`list(find())`, garbage collector paused", reading)


def boxes(work, scale):
    dataset = _with_predictions(work, scale, "bare")
    _against_a_plain_read("`evaluate`, boxes", dataset, lambda: fof.evaluate(dataset, "detector", progress=False))


def masks(work, scale):
    import storage

    dataset = storage.with_predicted_masks(work, scale / 5)
    evaluate = partial(fof.evaluate, dataset, "seg", use_masks=True, progress=False)
    _against_a_plain_read("`evaluate`, masks, a fifth of the masked images", dataset, evaluate)
    dataset.delete()


def load_masks(work, scale):
    folder = facet_sized.write(work / f"facet-{scale:g}", scale)

    def loading(kinds):
        return seconds(lambda: fof.load_facet(folder, name=f"masks-{kinds}", masks=kinds, progress=False))

    without = loading("none")
    longer("`load_facet` with masks", loading("all"), "the same without", without)


def many_audits(work, scale):
    """On 300 images, where the cost of the other audits shows most."""
    dataset = _with_predictions(work, 0.01, "audited")
    count = max(round(300 * scale), 10)
    times = [seconds(partial(fof.evaluate, dataset, "detector", key=f"{i}", progress=False)) for i in range(count)]
    longer(f"`evaluate` as a dataset's {count}th audit", min(times[-3:]), "as its third", min(times[1:4]))


def click(work, scale):
    import fiftyone as fo

    from fiftyone_fairness.errors import counted
    from support import browser

    dataset = _with_predictions(work, scale, "bare")
    audit = fof.evaluate(dataset, "detector", progress=False)
    n = audit.recall({"perceived_age_presentation": "middle"}).n
    patches = counted(n, "patch", "patches")
    is_middle = fo.ViewField("perceived_age_presentation") == "middle"
    session = fof.launch_app(dataset, port=browser.free_port(), browser=False)

    def until_shown(act):
        app.page.wait_for_timeout(3000)
        start = time.perf_counter()
        act()
        # `expect_grid` looks only once a second after a while.
        is_shown = "text => document.querySelector('[data-cy=entry-counts]')?.textContent.trim() === text"
        app.page.wait_for_function(is_shown, arg=patches, polling=25)
        return time.perf_counter() - start

    def show_stock_view():
        session.view = dataset.filter_labels("ground_truth", is_middle).to_patches("ground_truth")

    try:
        with browser.open_browser() as chromium:
            app = browser.App(chromium, session, still=True)
            app.tab("Groups")
            app.pick("Attribute", "perceived age presentation")
            ours, theirs = [], []
            for _ in range(3):
                ours.append(until_shown(app.card("groups").locator('[data-row="middle"]').click))
                app.panel.get_by_role("button", name="Back").click()
                app.expect_grid(f"{len(dataset):,} samples")
                theirs.append(until_shown(show_stock_view))
                session.view = None
                app.expect_grid(f"{len(dataset):,} samples")
    finally:
        session.close()
    label = f"a click on {n:,} people, until the grid shows them"
    longer(label, min(ours), "FiftyOne's own filtered patches", min(theirs))


def _decode(path, longest):
    with Image.open(path) as image:
        image.draft("RGB", tuple(side * longest // max(image.size) for side in image.size))
        image.load()


def _decode_people(job):
    """At the smallest size at which each person keeps CLIP's 224 pixels."""
    path, boxes = job
    images.read_detailed(path, 224, np.min(boxes, axis=0)[2:])


def _on_every_core(decode, jobs):
    with ProcessPoolExecutor(workers.cores(), get_context("fork")) as pool:
        return seconds(lambda: list(pool.map(decode, jobs, chunksize=8)))


def _without_a_network(label, apply, dataset, decoding):
    """Timed from a run's first report of progress, when its model is loaded."""
    apply(dataset.limit(8), label_field="warm", progress=False)
    reports = []

    def note(share, _):
        reports.append((share, time.perf_counter(), time.process_time()))

    apply(dataset, label_field="timed", progress=note)
    ours = time.perf_counter() - reports[0][1]
    # The main process decodes too until the workers have started, so its share is taken from the second half.
    (share, _, halfway), (_, _, end) = reports[len(reports) // 2], reports[-1]
    each = 1000 * (end - halfway) / max(len(dataset) * (1 - share), 1)
    label = f"{label} with a network that takes no time ({each:.1f} ms a photo in the main process)"
    longer(label, ours, f"decoding the {len(dataset):,} photos on every core", decoding)


def inference(work, scale):
    if "FAIRNESS_TEST_DATA" not in os.environ:
        print("| inference is skipped: it needs the photos in FAIRNESS_TEST_DATA | | | | |")
        return
    import open_clip
    import torch
    from inference import CLASSES, _photos

    from fiftyone_fairness.models import base, yolo
    from support import weights

    # A network that takes no time needs no threads. Idle ones spin, on the cores that are to decode.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    dataset = _photos(work, round(1600 * scale))
    paths, boxes = dataset.values(["filepath", "ground_truth.detections.bounding_box"])

    # Ten boxes for each photo, among the usual number of anchors.
    output = torch.zeros(1, 6, 5880)
    output[0, :5, :10] = torch.tensor([[30 + 60 * i, 200, 50, 300, 0.9] for i in range(10)]).T
    output = output.to(base.choose_device("auto"))
    yolo.import_ultralytics()
    forward = "ultralytics.nn.tasks.DetectionModel.forward"
    with mock.patch(forward, lambda _, batch, *__, **___: output.expand(len(batch), -1, -1)):
        apply = partial(fof.apply_detector, model=weights.yolo(), batch_size=64)
        _without_a_network("`apply_detector`", apply, dataset, _on_every_core(partial(_decode, longest=640), paths))

    dataset.delete_sample_fields(["warm", "timed"])
    with mock.patch.object(open_clip.CLIP, "encode_image", lambda _, batch, **__: batch.new_ones(len(batch), 512)):
        apply = partial(fof.apply_clip, model=":".join(map(str, weights.untrained_clip())), classes=CLASSES)
        decoding = _on_every_core(_decode_people, list(zip(paths, boxes, strict=True)))
        _without_a_network("`apply_clip`", partial(apply, batch_size=256), dataset, decoding)
    torch.set_num_threads(threads)


_IN_ORDER = (table, table_memory, many_attributes, many_values, boxes, masks, load_masks, many_audits, click, inference)
ROWS = {row.__name__: row for row in _IN_ORDER}
