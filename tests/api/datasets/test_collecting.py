"""What to collect."""

import numpy as np
import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.slices import resemblance

PLANTED = {
    "people": ("baby", "boy", "girl", "man", "woman"),
    "insects": ("bee", "beetle", "butterfly", "caterpillar", "cockroach"),
    "dishes": ("bottle", "bowl", "can", "cup", "plate"),
}


@pytest.mark.parametrize("classes", PLANTED.values(), ids=PLANTED)
def test_the_top_200_hold_eight_times_the_pools_share_of_a_planted_slice(data, classes):
    stored = np.load(data / "embeddings/cifar100_dinov2.npz")
    audited, pool = np.split(stored["vectors"], 2)
    in_the_audit, in_the_pool = np.split(np.isin(stored["classes"], classes), 2)
    missed = in_the_audit & (np.random.default_rng(0).random(len(audited)) < 0.3)

    ranking = resemblance.rank(audited, missed, pool, np.arange(len(pool)), 200)

    assert len(set(ranking.images.tolist())) == 200
    assert in_the_pool[ranking.images].mean() >= 8 * in_the_pool.mean()
    assert set(stored["classes"][len(audited) :][ranking.images]) >= set(classes)


def test_a_burst_of_one_scene_takes_one_place_and_copies_of_audited_photos_none():
    rng = np.random.default_rng(0)
    audited = rng.normal(size=(40, 64))
    audited[:10] += 2 * np.eye(64)[:16].sum(axis=0)
    alike = rng.normal(size=(6, 64)) + 2 * np.eye(64)[:16].sum(axis=0)
    burst = audited[:10].mean(axis=0) + 0.01 * rng.normal(size=(5, 64))
    copies = audited[[0, 1, 30]] + 0.1 * rng.normal(size=(3, 64))
    pool = np.concatenate((copies, burst, alike, rng.normal(size=(50, 64))))

    ranking = resemblance.rank(audited, np.arange(40) < 10, pool, np.arange(len(pool)), 7)

    assert ranking.n_copies == 3
    assert ranking.images[0] in range(3, 8)
    assert sorted(ranking.images[1:]) == list(range(8, 14))


@pytest.fixture
def pool(fo, dataset):
    """One of the audited files, and three others, of which "near" is like the image of the one missed person."""
    dataset.set_values("look", list(np.eye(len(dataset), 8)))
    of_the_miss = fof.evaluate(dataset, "pred").view(missed=True).first()
    looks = {of_the_miss.filepath: of_the_miss.look + np.eye(8)[5], "/synthetic/far.jpg": np.eye(8)[6]}
    looks |= {"/synthetic/near.jpg": of_the_miss.look + np.eye(8)[7], "/synthetic/copy.jpg": of_the_miss.look}
    pool = fo.Dataset()
    pool.add_samples(fo.Sample(path, look=look) for path, look in looks.items())
    return pool


def test_the_view_has_the_best_first_and_nothing_that_was_audited(dataset, pool):
    audit = fof.load_audit(dataset, "pred")

    with pytest.warns(fof.FairnessWarning, match="1 near copy"):
        view = fof.similar(audit, pool, {"hair": "curly"}, k=10, embeddings="look")

    assert [sample.filename for sample in view] == ["near.jpg", "far.jpg"]
    with pytest.raises(fof.FairnessError, match="Nobody in this group was missed"):
        fof.similar(audit, pool, {"hair": "wavy"}, embeddings="look")
    with pytest.raises(fof.FairnessError, match="length 8, and the pool's 9"):
        fof.similar(audit, pool, embeddings=(np.eye(6, 8), np.eye(4, 9)))


def test_the_operator_tags_the_pool_and_the_command_too(fo, dataset, pool):
    import fiftyone.operators as foo

    from fiftyone_fairness.cli.main import main

    foo.get_operator("@community/fairness/similar")(dataset, "pred", pool.name, k=1, embeddings="look", tag="first")
    names = ["--dataset", dataset.name, "--audit", "pred", "--pool", pool.name]
    assert main(["similar", *names, "--embeddings", "look", "--tag", "both"]) == 0

    assert pool.values("tags") == [[], ["both"], ["first", "both"], []]


def test_dinov2_knows_resized_and_recompressed_copies_of_real_photos(fo, data, name, trained, tmp_path):
    model = f"hf:{trained('from_hub', 'facebook/dinov2-small')}"
    source = data / "coco_people"
    dataset = fof.load_coco(source / "images", source / "instances.json", name=name)
    fof.import_predictions(dataset, source / "detr_results.json", label_field="pred")
    audit = fof.evaluate(dataset.limit(8), "pred", min_confidence=0.9)
    others = dataset.skip(8).limit(8).values("filepath")
    copies = [tmp_path / f"copy{number}.jpg" for number in range(4)]
    for path, copy in zip(dataset.values("filepath"), copies, strict=False):
        with Image.open(path) as photo:
            photo.resize((photo.width // 2, photo.height // 2)).save(copy, quality=60)
    pool = fo.Dataset.from_images([*map(str, copies), *others])

    view = fof.similar(audit, pool, embeddings=model, image_size=112, progress=False)

    assert sorted(view.values("filepath")) == sorted(others)
