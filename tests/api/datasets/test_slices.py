import numpy as np
import pytest
from PIL import Image, ImageDraw

import fiftyone_fairness as fof
from fiftyone_fairness.api.datasets import embedding
from fiftyone_fairness.cli.main import main
from support import looks
from support.app_forms import PREFIX
from support.weights import DINO


@pytest.fixture(scope="module")
def original(fo):
    dataset = looks.build(fo, "looks-of-the-slice-tests")
    yield dataset
    dataset.delete()


@pytest.fixture
def people(original, name):
    return original.clone(name)


def test_a_slice_is_stored_shown_kept_and_confirmed_on_new_people(fo, people, name, capsys):
    import fiftyone.operators as foo

    result = foo.get_operator(PREFIX + "discover")(people, "pred", "look").result
    fof.rename_audit(people, "pred", "renamed")
    discovery = fof.load_discovery(people, "renamed")
    odd_ids = people.values("ground_truth.detections.id", unwind=True)[:40]

    assert [one["size"] for one in result["slices"]] == [40]
    assert discovery.view(1).values("ground_truth.detections.id", unwind=True) == discovery.ids(1) == odd_ids

    assert main(["keep-slice", "1", "odd_look", "--dataset", people.name]) == 0
    assert "odd_look was found on these same people" in " ".join(capsys.readouterr().out.split())
    assert fof.load_audit(people, "renamed").disparity({"odd_look": True}).value == pytest.approx(-0.8)
    assert fof.load_discovery(people, "renamed").ids(1) == odd_ids

    new = looks.build(fo, f"{name}-new", seed=1)
    foo.get_operator(PREFIX + "apply_slice")(new, "odd_look", source=people.name)
    assert new.values("ground_truth.detections.odd_look", unwind=True) == looks.ODD.tolist()
    assert "was found on" not in " ".join(str(fof.rerun_audit(new, "pred")).split())


def test_embeddings_that_were_made_before_a_box_moved_are_refused(people):
    audit = fof.load_audit(people, "pred")
    fof.discover(audit, "look")
    sample = people.first()
    sample.ground_truth.detections[0].bounding_box = [0.2, 0.2, 0.2, 0.2]
    sample.save()

    with pytest.raises(fof.FairnessError, match="is stale: its boxes"):
        fof.discover(audit, "look")
    rerun = fof.rerun_audit(people, "pred")
    for embeddings in ("look", looks.vectors()):
        with pytest.raises(fof.FairnessError, match=r"of 1 person in .* made before their boxes changed"):
            fof.discover(rerun, embeddings)


@pytest.mark.parametrize(
    ("vector", "field", "message"),
    [(np.ones(3), "look", "has the length 3"), (np.full(16, np.nan), "look", "holds NaN"), (None, "lok", "no field")],
)
def test_a_bad_field_of_embeddings_is_refused(people, vector, field, message):
    sample = people.last()
    sample.ground_truth.detections[0]["look"] = vector
    sample.save()

    with pytest.raises(fof.FairnessError, match=message):
        fof.discover(fof.load_audit(people, "pred"), field)


def striped(demo, name, folder):
    """Some of the demo's photos, in which every fifth person gets stripes and is then mostly missed."""
    dataset = demo.limit(120).clone(name)
    rng = np.random.default_rng(0)
    planted = set()
    for sample in dataset.iter_samples(autosave=True):
        photo = Image.open(sample.filepath)
        found = []
        for person in sample.ground_truth.detections:
            left, top, width, height = np.array(person.bounding_box) * (photo.size * 2)
            has_stripes = rng.random() < 0.2
            if has_stripes:
                planted.add(person.id)
                for row in top + height * np.linspace(0.3, 0.9, 5):
                    ImageDraw.Draw(photo).rectangle((left, row, left + width, row + height / 16), fill="#101010")
            if rng.random() < (0.3 if has_stripes else 0.95):
                found.append(type(person)(label="person", bounding_box=person.bounding_box, confidence=0.9))
        sample.detector.detections = found
        sample.filepath = str(folder / f"{sample.id}.jpg")
        photo.save(sample.filepath, quality=90)
    return dataset, planted


def test_dinov2_finds_a_planted_look_that_no_condition_measures(demo, name, tmp_path, trained):
    model = f"hf:{trained('from_hub', DINO)}"
    dataset, planted = striped(demo, name, tmp_path)
    fof.measure_conditions(dataset)
    audit = fof.evaluate(dataset, "detector", attributes=[], key="blind")

    discovery = fof.discover(audit, model, image_size=56)
    first = set(discovery.ids(1))

    assert audit.conditions().empty
    assert 2 * len(first & planted) / (len(first) + len(planted)) > 0.8
    assert set(discovery.ids(1, typical=True)) <= planted
    assert "Typical of slice 1" in fof.write_report(audit, tmp_path / "card.html", faces=True).read_text("utf-8")

    # Only the box that moved is embedded again.
    fof.keep_slice(discovery, 1, "stripes")
    sample = dataset.first()
    sample.ground_truth.detections[0].bounding_box = [0.1, 0.1, 0.2, 0.2]
    sample.save()
    assert embedding.embed(dataset, "ground_truth", model, embedding.Running(image_size=56)).n_new == 1
    assert abs(fof.apply_slice(dataset, "stripes").inside - len(first)) <= 1


def test_a_crops_vector_is_what_transformers_gives_for_it(dataset, scene, trained):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    folder = trained("from_hub", DINO)
    crop = Image.open(scene.images / "lane.jpg").crop((120, 30, 180, 90))
    inputs = AutoImageProcessor.from_pretrained(folder)(crop, size={"shortest_edge": 224}, return_tensors="pt")
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder)(**inputs).pooler_output[0].numpy()
    lane = dataset.match({"filepath": str(scene.images / "lane.jpg")})

    assert embedding.embed(lane, "ground_truth", f"hf:{folder}").vectors[0] == pytest.approx(expected, abs=0.1)
