"""The models that the README and Voxel51's tutorial name, from their download to an audit.

Other weights stand in for the official ones: a trained YOLOv8s that finds people, and an untrained ViT-B/32.
"""

import http.server
import re
import threading

import pytest
import requests

import fiftyone_fairness as fof
from fiftyone_fairness.models import yolo
from fiftyone_fairness.models.base import DetectorSettings
from fiftyone_fairness.store import zoo, zoo_names

RELEASES = "https://github.com/ultralytics/assets/releases/download/"


@pytest.fixture(scope="module")
def person_finder(trained, tmp_path_factory):
    return trained("yolo_seg", tmp_path_factory.mktemp("weights") / "people.pt")


@pytest.fixture
def github(fo, person_finder, tmp_path, monkeypatch):
    """Serves the weights on 127.0.0.1 in GitHub's place, to empty caches. It first answers with its `failures`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path.rpartition("/")[2])
            if server.failures:
                self.send_error(server.failures.pop())
                return
            content = person_finder.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def get(url, **options):
        assert url.startswith(RELEASES)
        with requests.Session() as session:
            session.trust_env = False
            return session.get(url.replace(RELEASES, f"http://127.0.0.1:{server.server_port}/"), **options)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.failures = [], []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(requests, "get", get)
    monkeypatch.setattr(yolo, "_SECONDS_BEFORE_RETRIES", (0, 0, 0))
    monkeypatch.setattr(fo.config, "model_zoo_dir", str(tmp_path / "zoo"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("model", ["yolov5mu.pt", "yolov5m-coco-torch"])
def test_yolov5_is_downloaded_once_despite_a_503_and_audited(photos, github, model):
    github.failures.append(503)
    view = photos.limit(2)

    fof.apply_detector(view.limit(1), model, label_field="yolov5m", image_size=320)
    fof.apply_detector(view, model, label_field="yolov5m", image_size=320)

    audit = fof.evaluate(view, "yolov5m")
    assert github.asked == ["yolov5mu.pt", "yolov5mu.pt"]
    assert audit.estimate(metric="ar50").value > 0.3
    assert (audit.info["model"]["model"], audit.info["model"]["image_size"]) == (model, 320)


def test_a_download_that_keeps_failing_says_where_the_file_goes(dataset, github, tmp_path):
    github.failures += [503] * 4

    with pytest.raises(fof.FairnessError, match=r"yolov5mu\.pt cannot be downloaded: 503.*fiftyone-fairness"):
        fof.apply_detector(dataset, "yolov5mu.pt", label_field="new")
    assert (list((tmp_path / "cache/fiftyone-fairness").iterdir()), dataset.has_field("new")) == ([], False)


def test_the_zoos_own_copy_is_used_where_it_has_one(dataset, github, person_finder, tmp_path):
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo/yolov5m-coco.pt").symlink_to(person_finder)

    run = fof.apply_detector(dataset.limit(1), "yolov5m-coco-torch", label_field="yolov5m", image_size=64)

    assert (run.processed, github.asked) == (1, [])


def test_the_zoos_ultralytics_names_are_official_files_or_take_prompts(github):
    official = yolo.import_ultralytics().utils.downloads.GITHUB_ASSETS_NAMES
    # FiftyOne reads its whole list again for each name, so this takes one size of each family.
    large = [name for name in zoo.names() if re.search(r"^(yolo|rtdetr).*[lc]-", name)]
    listed = [entry for entry in map(zoo_names.ZooEntry, large) if entry.from_ultralytics]

    files = {entry.weights_file() for entry in listed if not entry.takes_prompts}

    assert len(files) > 10
    assert files - set(official) == set()


def test_a_zoo_model_that_fiftyone_runs_is_given_the_classes(fo, monkeypatch):
    given = {}
    monkeypatch.setattr("fiftyone.zoo.load_zoo_model", lambda name, **options: given.update(options))

    zoo.ZooDetector("yolov8s-world-torch", DetectorSettings("cpu", classes=("singer", "judge")))

    assert (given["classes"], given["ensure_requirements"]) == (["singer", "judge"], False)


def test_the_tutorials_clip_is_the_default_model_and_is_audited(dataset, trained, tmp_path, monkeypatch):
    _, weights = trained("untrained_clip")
    cached = tmp_path / "hub/models--timm--vit_base_patch32_clip_224.openai"
    commit = "0" * 40
    (cached / "snapshots" / commit).mkdir(parents=True)
    (cached / "snapshots" / commit / "open_clip_model.safetensors").symlink_to(weights)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    view = dataset.limit(1)

    by_zoo_name = fof.apply_clip(view, "clip-vit-base32-torch", classes=["person", "dog"])
    by_default = fof.apply_clip(view, classes=["person", "dog"], label_field="usual")

    audit = fof.evaluate(view, "clip")
    assert (len(audit), audit.info["model"]["model"]) == (3, "clip-vit-base32-torch")
    assert by_zoo_name.provenance["weights"] == by_default.provenance["weights"]
    people = view.first().ground_truth.detections
    assert [person.clip_confidence for person in people] == [person.usual_confidence for person in people]
