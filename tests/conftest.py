"""Tests get a database and a plugins folder of their own. This runs before anything imports FiftyOne."""

import atexit
import gc
import os
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

# FiftyOne runs one MongoDB for all its processes, so parallel workers share a folder, each with a database in it.
_worker = os.environ.get("PYTEST_XDIST_WORKER")
if _worker is None:
    os.environ["FAIRNESS_TEST_HOME"] = tempfile.mkdtemp(prefix="fairness-tests-")
    atexit.register(shutil.rmtree, os.environ["FAIRNESS_TEST_HOME"], ignore_errors=True)
else:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
_shared = Path(os.environ["FAIRNESS_TEST_HOME"])
_home = _shared / (_worker or "main")
_home.mkdir()
os.environ.update(
    FIFTYONE_DO_NOT_TRACK="true",
    FIFTYONE_APP_GRID_ZOOM="10",  # the fewest tiles to draw
    FIFTYONE_DATABASE_DIR=str(_shared / "db"),
    FIFTYONE_DATABASE_NAME=f"fairness_tests_{uuid.uuid4().hex[:8]}",
    FIFTYONE_DEFAULT_DATASET_DIR=str(_home / "datasets"),
    FIFTYONE_PLUGINS_DIR=str(_home / "plugins"),
    FIFTYONE_SHOW_PROGRESS_BARS="false",
    YOLO_CONFIG_DIR=str(_home),
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    ULTRALYTICS_SAFE_LOAD="1",
    MPLBACKEND="Agg",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
)
# FiftyOne's documents are many small containers, and at its usual pace the collector takes a tenth of the time.
gc.set_threshold(50_000)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# A test that uses one of these fixtures, even through another, gets its marker.
_MARKERS = {"chromium": "browser", "trained": "weights"}
_LONG_FILES = ("test_forms.py", "test_packaging.py", "test_interruptions.py", "test_docs.py", "test_docstrings.py")


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail each skipped test, unless it needs a GPU")


# First, so that the markers are there when `-m` selects by them.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in _MARKERS.keys() & set(item.fixturenames):
            item.add_marker(_MARKERS[fixture])
        if item.path.name == "test_gpu.py":
            item.add_marker("gpu")
    # Parallel workers take whole files in this order, and a long one must not be left for last.
    items.sort(key=lambda item: item.path.name not in _LONG_FILES)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _without_skip(item, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _without_skip(collector, (yield))


def _without_skip(node, report):
    """With --forbid-skips, a machine that lacks data, weights or a program cannot pass by testing less."""
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and node.config.getoption("forbid_skips") and node.get_closest_marker("gpu") is None:
        _path, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"--forbid-skips: {reason}"
    return report


def _data_folder():
    folder = os.environ.get("FAIRNESS_TEST_DATA")
    return Path(folder).resolve() if folder and Path(folder).is_dir() else None


@pytest.fixture(scope="session")
def data():
    folder = _data_folder()
    if folder is None:
        pytest.skip("FAIRNESS_TEST_DATA does not name the folder of real test data")
    return folder


@pytest.fixture(scope="session")
def fo():
    """FiftyOne, connected, with the plugin installed."""
    import fiftyone

    from fiftyone_fairness.store import app, database

    with FileLock(_shared / "db.lock"):
        database.connect()
    app.install_plugin()
    yield fiftyone
    fiftyone.core.odm.get_db_client().drop_database(os.environ["FIFTYONE_DATABASE_NAME"])


@pytest.fixture
def name(fo):
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture(scope="session")
def demo(fo):
    """The demo's dataset. Tests that change it work on a clone."""
    from fiftyone_fairness.api.datasets.demo import demo

    return demo(images=500)[0]


@pytest.fixture
def scene(tmp_path):
    from support.scene import Scene

    return Scene(tmp_path)


@pytest.fixture
def dataset(scene, name):
    """The scene's people, with its detections as "pred"."""
    import fiftyone_fairness as fof

    dataset = fof.load_coco(scene.images, scene.coco(), name=name)
    fof.import_predictions(dataset, scene.results(), label_field="pred")
    return dataset


@pytest.fixture(scope="session")
def trained():
    """Fetches weights by their function in `support.weights`, or skips the test if they cannot be had."""
    from support import weights

    def fetch(name, *arguments):
        try:
            with FileLock(_shared / "weights.lock"):
                return getattr(weights, name)(*arguments)
        except weights.UnavailableError as error:
            pytest.skip(str(error))

    return fetch


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """`images/` and `instances.json`: COCO's photos of people or, without the test data, those of Ultralytics."""
    from support import shipped_photos

    folder = _data_folder()
    if folder is not None:
        return folder / "coco_people"
    return shipped_photos.write(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def photos(photo_folder, name):
    """28 real photos, with their people labelled."""
    import fiftyone_fairness as fof

    return fof.load_coco(photo_folder / "images", photo_folder / "instances.json", name=name)
