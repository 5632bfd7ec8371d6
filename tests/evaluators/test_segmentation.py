"""Semantic segmentation and matting, on small synthetic masks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from sklearn.metrics import f1_score, jaccard_score

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui import audit_cache
from fiftyone_fairness.panels import answers
from support import app_forms, footage
from support.draws import draws
from support.gates import against, passes

HEIGHT, WIDTH = 20, 40


def stripe(left, right, value=1):
    mask = np.zeros((HEIGHT, WIDTH), dtype=np.uint8)
    mask[:, left:right] = value
    return mask


@pytest.fixture
def masked(fo):
    """Makes a dataset of pairs of a truth and a prediction. Each is an array, a path or a label."""

    def label(mask):
        if isinstance(mask, np.ndarray):
            return fo.Segmentation(mask=mask)
        return fo.Segmentation(mask_path=mask) if isinstance(mask, str) else mask

    def make(*pairs, targets=None, **columns):
        dataset = fo.Dataset()
        metadata = fo.ImageMetadata(width=WIDTH, height=HEIGHT)
        dataset.add_samples(
            fo.Sample(
                f"/synthetic/{n}.jpg",
                metadata=metadata,
                ground_truth=label(truth),
                pred=label(prediction),
                **{name: cells[n] for name, cells in columns.items()},
            )
            for n, (truth, prediction) in enumerate(pairs)
        )
        dataset.mask_targets = targets or {}
        dataset.save()
        return dataset

    return make


def column(dataset, metric="iou", **options):
    return fof.evaluate(dataset, "pred", **options).to_pandas()[metric].tolist()


def saved(path, mask):
    Image.fromarray(mask).save(path)
    return str(path)


def boundary_iou(truth, prediction, value):
    """As Cheng and others define it, where the frame is no edge. 2% of the diagonal is one pixel here."""
    edges = [
        (mask == value) & ~ndimage.binary_erosion(mask == value, np.ones((3, 3)), border_value=1)
        for mask in (truth, prediction)
    ]
    return jaccard_score(edges[0].ravel(), edges[1].ravel())


@settings(max_examples=draws(4))
@given(seed=st.integers(0, 10**6), dtype=st.sampled_from([np.uint8, np.int32]), step=st.sampled_from([1, 80]))
def test_iou_and_dice_equal_those_of_scikit_learn(masked, seed, dtype, step):
    rng = np.random.default_rng(seed)
    values = np.arange(4) * step * (1 if dtype == np.uint8 else 9)

    def blocks(n_classes):
        return values[rng.integers(n_classes, size=(4, 8))].repeat(5, axis=0).repeat(5, axis=1).astype(dtype)

    truths = [blocks(4), *(blocks(rng.integers(2, 5)) for _ in range(5))]
    pairs = [(truth, np.where(blocks(3) > 0, np.roll(truth, 1, axis=1), blocks(4))) for truth in truths]
    audit = fof.evaluate(masked(*pairs), "pred", task="segmentation")

    for row, (truth, prediction) in zip(audit.to_pandas().itertuples(), pairs, strict=True):
        classes = np.setdiff1d(np.union1d(truth, prediction), [0])
        flat = truth.ravel(), prediction.ravel()
        assert row.iou == pytest.approx(jaccard_score(*flat, labels=classes, average="macro"))
        assert row.dice == pytest.approx(f1_score(*flat, labels=classes, average="macro"))
        assert row.boundary_iou == pytest.approx(np.mean([boundary_iou(truth, prediction, value) for value in classes]))
        assert row.background_kept == pytest.approx((prediction[truth == 0] > 0).mean())
    for value, estimate in zip(values[1:], audit.by_group("concept")["value"], strict=False):
        sides = [(truth.ravel() == value, prediction.ravel() == value) for truth, prediction in pairs]
        expected = np.mean([jaccard_score(*both) for both in sides if np.any(both)])
        assert estimate == pytest.approx(expected) == audit.estimate(concept=int(value)).value


def test_classes_are_compared_by_name_and_not_by_number(masked):
    targets = {"ground_truth": {1: "Person", 2: "hair"}, "pred": {0: "wall", 1: "hair", 12: "person"}}
    truth = stripe(0, 10) + stripe(10, 20, 2)
    dataset = masked((truth, stripe(0, 10, 12) + stripe(10, 15)), (truth, truth), targets=targets)

    assert column(dataset) == [0.75, 0]
    dataset.mask_targets = {**targets, "pred": {1: "cat", 12: "dog"}}
    with pytest.raises(fof.FairnessError, match="share no class"):
        column(dataset)
    dataset.mask_targets = {"pred": targets["pred"]}
    with pytest.raises(fof.FairnessError, match="the true ones have none"):
        column(dataset)


def test_masks_on_disk_in_white_or_in_colours_read_as_those_in_the_database(masked, tmp_path):
    white = saved(tmp_path / "white.png", stripe(0, 10, 255))
    grey = saved(tmp_path / "grey.png", np.dstack([stripe(0, 10)] * 3))
    assert column(masked((white, stripe(0, 20)), (grey, stripe(0, 20) > 0))) == [0.5, 0.5]

    red = saved(tmp_path / "red.png", np.dstack([stripe(0, 10, 255), stripe(0, 0), stripe(0, 0)]))
    assert column(
        masked((red, stripe(0, 20)), targets={"ground_truth": {"#FF0000": "person"}, "pred": {1: "person"}})
    ) == [0.5]


def test_pixels_that_nobody_labelled_must_be_declared_and_then_count_for_nothing(masked):
    dataset = masked((stripe(0, 10) + stripe(10, 20, 255), stripe(0, 15)))
    with pytest.raises(fof.FairnessError, match="pass ignore=255"):
        column(dataset)

    assert [column(dataset, metric, ignore=255) for metric in ("iou", "boundary_iou", "background_kept")] == [
        [1],
        [1],
        [0],
    ]


def test_soft_mattes_have_a_mean_absolute_error(fo, masked, tmp_path):
    ramp = np.tile(np.linspace(0, 1, WIDTH), (HEIGHT, 1))
    error = pytest.approx(np.abs(ramp - ramp**2).mean(), abs=0.002)
    as_bytes = [np.round(255 * matte).astype(np.uint8) for matte in (ramp, ramp**2)]
    cut_out = saved(tmp_path / "cut_out.png", np.dstack([stripe(0, 9, 200), stripe(0, 0), stripe(0, 0), as_bytes[0]]))

    assert column(masked((fo.Heatmap(map=ramp), fo.Heatmap(map=as_bytes[1]))), "mae") == [error]
    assert column(masked((ramp, ramp**2)), "mae") == [error]
    assert column(masked(as_bytes, (cut_out, as_bytes[1])), "mae", matte=True) == [error, error]
    with pytest.raises(fof.FairnessError, match="matte=True"):
        column(masked(as_bytes))


def test_ignore_is_for_the_truth_alone(masked):
    truth = stripe(0, 10) + stripe(10, 20, 255)
    pairs = (truth, stripe(0, 10, 255)), (truth, stripe(0, 40, 255))

    for options, targets in (({"ignore": 255}, None), ({}, {"ground_truth": {1: "person", 255: "void"}})):
        rows = fof.evaluate(masked(*pairs, targets=targets), "pred", **options).to_pandas()
        assert rows[["iou", "background_kept"]].to_numpy().tolist() == [[1, 0], [pytest.approx(1 / 3), 1]]


def test_a_mask_of_classes_is_never_read_as_a_matte(masked):
    perfect, empty, named = stripe(0, 10, 255), stripe(0, 0), {0: "background", 15: "person"}
    of_classes = masked((stripe(0, 10, 15), perfect), (stripe(0, 10, 15), empty), targets={"ground_truth": named})
    with_a_void = masked((stripe(0, 10) + stripe(10, 20, 255), perfect))

    assert column(of_classes, "mae", matte=True) == [0, 0.25]
    assert column(with_a_void, matte=True, ignore=255) == [1]
    assert column(masked((perfect, stripe(0, 10, 15)), targets={"pred": named}), "mae", matte=True) == [0]
    with pytest.raises(fof.FairnessError, match="seems to hold classes"):
        column(with_a_void, matte=True)


def test_a_true_mask_of_lower_resolution_counts_with_resize_masks(fo, masked):
    small = stripe(0, 5)[:10, :20].copy()
    people = masked((two_people(fo, with_masks=False), stripe(0, 5)), outlines=[fo.Segmentation(mask=small)])

    assert column(masked((small, stripe(0, 20))), resize_masks=True) == [0.5]
    assert column(people, "kept", true_masks="outlines", resize_masks=True) == [0.5]


def test_a_view_that_puts_other_masks_in_their_place_is_refused(masked):
    with pytest.raises(fof.FairnessError, match=r"This view changes pred\.mask_path"):
        column(masked((stripe(0, 10), stripe(0, 10))).set_field("pred.mask_path", "/synthetic/other.png"))


def test_a_baseline_of_other_true_masks_or_options_is_no_pass(masked, tmp_path):
    path = saved(tmp_path / "truth.png", stripe(0, 10))
    dataset = masked((stripe(0, 10), stripe(0, 10)), (path, path), site=["north"] * 2)
    baseline = fof.open_audit(fof.evaluate(dataset, "pred").save(tmp_path / "baseline.npz"))

    def verdict(**options):
        return against(baseline, fof.evaluate(dataset, "pred", **options), "site").verdict

    for name, value in (("ignore", 7), ("background", ["7"]), ("person_labels", ["1"])):
        (difference,) = fof.compare(baseline, fof.evaluate(dataset, "pred", **{name: value})).differences
        assert f"differ in {name}: the baseline has none" in difference
    assert verdict(ignore=7) == "inconclusive"
    saved(path, stripe(0, 3))
    assert verdict() == "inconclusive"
    saved(path, stripe(0, 10))
    assert verdict() == "pass"
    sample = dataset.first()
    sample.ground_truth.mask = sample.pred.mask = stripe(0, 3)
    sample.save()
    assert verdict() == "inconclusive"


def test_unusable_masks_are_named_and_counted_and_cannot_help_a_model_pass(masked, tmp_path):
    good = stripe(0, 10)
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    dataset = masked(
        (good, good),
        (good, good[::2, ::2].copy()),
        (good, str(tmp_path / "gone.png")),
        (good, str(tmp_path / "broken.png")),
        (good, None),
        (str(tmp_path / "lost.png"), good),
        (good.T.copy(), good),
        (None, good),
    )
    audit = fof.evaluate(dataset, "pred")

    assert (len(audit), audit.estimate().value, passes(audit, "concept")) == (1, 1, False)
    assert list(audit.left_out.values()) == [1] * 7
    notes = " ".join(audit.info["notes"])
    for named in ("1.jpg (20 x 10, not 40 x 20)", "gone.png is missing", "broken.png is damaged", "lost.png", "6.jpg"):
        assert named in notes
    assert column(dataset, unpredicted="missed") == [1, 0, 0, 0, 0]
    assert passes(fof.evaluate(dataset, "pred", unpredicted="left_out"), "concept")
    assert column(dataset, resize_masks=True) == [1, 1]


def test_a_changed_mask_or_name_makes_the_audit_stale(fo, masked, tmp_path):
    path = saved(tmp_path / "mask.png", stripe(0, 10))
    dataset = masked((stripe(0, 10), stripe(0, 10)), (stripe(0, 10), path))

    def edit_in_the_database():
        sample = dataset.first()
        sample.pred.mask = stripe(0, 11)
        sample.save()

    def rename():
        dataset.default_mask_targets = {1: "person"}
        dataset.save()

    for change in (edit_in_the_database, lambda: saved(path, stripe(0, 30)), rename):
        audit = fof.evaluate(dataset, "pred")
        assert not audit.is_stale and not audit_cache.is_stale(dataset, "pred")
        change()
        assert audit.is_stale and audit_cache.is_stale(dataset, "pred")
        with pytest.warns(fof.FairnessWarning, match="stale"):
            fof.load_audit(dataset, "pred")


def two_people(fo, *, with_masks):
    """Each fills the left half of a box that is ten pixels wide."""
    mask = stripe(0, 5)[:, :10] > 0 if with_masks else None
    boxes = {"cap": [0, 0, 0.25, 1], "hood": [0.5, 0, 0.25, 1]}
    return fo.Detections(
        detections=[fo.Detection(label="person", bounding_box=box, mask=mask, hat=hat) for hat, box in boxes.items()]
    )


def test_each_person_has_the_share_of_them_that_is_kept(fo, masked):
    prediction = stripe(0, 8) + stripe(20, 22)
    true_mask = [fo.Segmentation(mask=stripe(0, 5) + stripe(20, 25))]
    with_masks = masked((two_people(fo, with_masks=True), prediction))
    with_boxes = masked((two_people(fo, with_masks=False), prediction), outlines=true_mask)

    for audit in (fof.evaluate(with_masks, "pred"), fof.evaluate(with_boxes, "pred", true_masks="outlines")):
        assert audit.to_pandas()[["hat", "kept"]].to_numpy().tolist() == [["cap", 1], ["hood", 0.4]]
        assert audit.estimate(metric="background_kept").value == pytest.approx(3 / 30)
        assert audit.view(missed=True, patches=True).values("ground_truth.hat") == ["hood"]
        assert not audit.is_stale
    with pytest.raises(fof.FairnessError, match="true_masks="):
        fof.evaluate(with_boxes, "pred")
    only_caps = with_masks.filter_labels("ground_truth", fo.ViewField("hat") == "cap")
    assert fof.evaluate(only_caps, "pred").estimate(metric="background_kept").value == pytest.approx(3 / 30)


def test_facets_people_are_found_in_its_field_of_masks(fo, masked):
    people, outlines = two_people(fo, with_masks=False), two_people(fo, with_masks=True)
    for labels in (people, outlines):
        for number, person in enumerate(labels.detections):
            person.person_id = number
    outlines.detections.reverse()

    assert column(masked((people, stripe(0, 22)), coco_masks=[outlines]), "kept") == [1, 0.4]


def test_only_the_class_of_a_person_keeps_them(fo, masked):
    targets = {"pred": {1: "sofa", 2: "person"}}
    dataset = masked((two_people(fo, with_masks=True), stripe(0, 5, 2) + stripe(20, 25, 1)), targets=targets)

    assert column(dataset, "kept") == [1, 0]
    for names, label in (({}, "2"), ({1: "sofa", 2: "person;individual"}, "person;individual")):
        dataset.mask_targets = {"pred": names}
        with pytest.raises(fof.FairnessError, match="List those that do in person_labels"):
            column(dataset, "kept")
        assert column(dataset, "kept", person_labels=[label]) == [1, 0]


def test_the_masks_of_frames_are_clustered_by_video(fo):
    def frame(right):
        return {"ground_truth": fo.Segmentation(mask=stripe(0, 10)), "pred": fo.Segmentation(mask=stripe(0, right))}

    audit = fof.evaluate(footage.dataset_of([{"frames": [frame(10), frame(right)]} for right in (5, 2)]), "frames.pred")

    assert audit.to_pandas()["iou"].tolist() == [1, 0.5, 1, 0.2]
    assert len(np.unique(audit.outcomes.clusters)) == 2
    assert audit.view(missed=True).values("frames.frame_number") == [[2]]


def test_the_form_the_panel_and_the_report_take_masks_and_find_a_gap_in_one_class(masked, tmp_path):
    truth = stripe(0, 10) + stripe(10, 20, 2)
    pairs = [(truth, stripe(0, 10) + stripe(10, right, 2)) for right in [20] * 15 + [11] * 15]
    names = {1: "face", 2: "hair"}
    dataset = masked(*pairs, targets={"ground_truth": names, "pred": names}, style=["straight"] * 15 + ["curly"] * 15)
    app_forms.send("evaluate", dataset)
    audit = fof.load_audit(dataset, "pred")

    assert audit.disparity({"style": "curly"}, concept="hair").value == pytest.approx(-0.9)
    assert audit.disparity({"style": "curly"}, concept="face").value == 0
    assert answers.overview(dataset, "pred")["worse"]
    assert "IoU of each class" in [exhibit.title for exhibit in audit.exhibits("style")]
    assert len(answers.show(dataset, "pred", group={"style": "curly"}, patches=True)[0]) == 15
    assert answers.compare(dataset, "pred", "pred", "style", concept="hair")["change"].value == 0
    assert answers.what_would_help(dataset, "pred", {"style": "curly"}) is not None
    assert "Boundary IoU" in fof.write_report(audit, tmp_path / "card.html").read_text()
    assert fof.open_audit(audit.save(tmp_path / "audit.npz")).estimate(concept="hair") == audit.estimate(concept="hair")
