"""Tests get a database and a plugins folder of their own. This runs before anything imports FiftyOne."""

import atexit
import gc
import os
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from support import shortcuts
from support.draws import IS_QUICK, draws


def _scratch_folder():
    """One in memory, where there is room. MongoDB waits for the disk with each collection and index that it makes."""
    in_memory = Path("/dev/shm")
    has_room = os.access(in_memory, os.W_OK) and shutil.disk_usage(in_memory).free > 4 * 2**30
    return tempfile.mkdtemp(prefix="fairness-tests-", dir=in_memory if has_room else None)


# FiftyOne runs one MongoDB for all its processes, so parallel workers share a folder, each with a database in it.
_worker = os.environ.get("PYTEST_XDIST_WORKER")
if _worker is None:
    os.environ["FAIRNESS_TEST_HOME"] = _scratch_folder()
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
    NUMBA_DISABLE_JIT="1",  # compiling SHAP's loops takes longer than running them as Python on a test's few rows
)
_absent = str(Path(__file__).parent / "support" / "absent")
sys.path.insert(0, _absent)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (_absent, os.environ.get("PYTHONPATH"))))
# FiftyOne's documents are many small containers, and at its usual pace the collector takes a tenth of the time.
gc.set_threshold(200_000, 20, 20)
settings.register_profile(
    "seeded",
    max_examples=draws(100),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# A test that uses one of these fixtures, even through another, gets its marker.
_MARKERS = {"chromium": "browser", "trained": "weights"}
_LONG_FILES = (
    "test_forms.py", "test_invariances.py", "test_packaging.py", "test_interruptions.py", "test_docs.py",
    "test_docstrings.py", "test_videos.py", "test_views.py", "test_both_errors.py", "test_accounting.py",
)  # fmt: skip


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail each skipped test, unless it needs a GPU")


def pytest_configure(config):
    if IS_QUICK and hasattr(config, "cache"):
        shortcuts.keep_drawn_pictures(config.cache.mkdir("pictures"))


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
    if fiftyone.config.database_uri:
        fiftyone.core.odm.get_db_client().drop_database(os.environ["FIFTYONE_DATABASE_NAME"])
    else:
        # The database's folder goes at the end. With no dataset listed, FiftyOne does not delete them one by one.
        fiftyone.core.odm.get_db_conn().datasets.drop()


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


@pytest.fixture(scope="session")
def _loaded_scene(fo, tmp_path_factory):
    import fiftyone_fairness as fof
    from support.scene import Scene

    scene = Scene(tmp_path_factory.mktemp("loaded-scene"))
    dataset = fof.load_coco(scene.images, scene.coco(), name="the-loaded-scene")
    fof.import_predictions(dataset, scene.results(), label_field="pred")
    return dataset, scene.folder


@pytest.fixture
def dataset(fo, scene, name, _loaded_scene):
    """The scene's people, with its detections as "pred"."""

    scene.coco()
    scene.results()
    loaded, folder = _loaded_scene
    return shortcuts.copy_of(fo, loaded, name, folder, scene.folder)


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
