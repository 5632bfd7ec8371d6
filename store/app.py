"""Making the plugin known to FiftyOne, and opening the App on its panel."""

import shutil
from pathlib import Path

import fiftyone as fo
import fiftyone.plugins as fop

from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Samples

PLUGIN = "@community/fairness"
_ADDRESS = "127.0.0.1"
_PACKAGE = Path(__file__).parent.parent
_MARKER = ".copied-by-fiftyone-fairness"


def install_plugin() -> Path:
    """Put the plugin in FiftyOne's plugins directory, unless the user has put it there themselves.

    The App serves every file of a plugin's folder. An installed package is linked, so that it follows upgrades. A
    checkout may hold private files, so only its manifest, its entry point and the panel's scripts are copied.
    """
    target = Path(fo.config.plugins_dir) / PLUGIN
    if not _was_installed_here(target):
        for plugin in fop.list_plugins(enabled="all"):
            if plugin.name == PLUGIN:
                return Path(plugin.directory)
        if target.exists():
            raise FairnessError(f"{target} is in the way of the plugin. Move it.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        is_checkout = (_PACKAGE / "pyproject.toml").exists()
        if is_checkout or not _link(target):
            _copy(target)
    except OSError as error:
        raise FairnessError(
            f"Cannot write {target} ({error.strerror}). Set FIFTYONE_PLUGINS_DIR to a folder of yours."
        ) from error
    return target


def _was_installed_here(target: Path) -> bool:
    """Whether `install_plugin` made this folder or link, and so may replace it. A broken link is nobody's."""
    if target.is_symlink() and (target.readlink().name == "fiftyone_fairness" or not target.exists()):
        return True
    return (target / _MARKER).exists()


def _link(target: Path) -> bool:
    shutil.rmtree(target, ignore_errors=True)
    try:
        target.symlink_to(_PACKAGE, target_is_directory=True)
    except OSError:
        return False  # Windows allows links only in developer mode
    return True


def _copy(target: Path) -> None:
    shutil.copytree(_PACKAGE / "panels" / "web", target / "panels" / "web", dirs_exist_ok=True)
    (target / _MARKER).touch()
    for name in ("__init__.py", "requirements.txt", "fiftyone.yml"):
        shutil.copyfile(_PACKAGE / name, target / name)


def spaces() -> fo.Space:
    panels = [fo.Panel(type="Samples", pinned=True), fo.Panel(type="disparity_panel")]
    # A pane without `active_child` stays blank.
    panes = [fo.Space(children=[panel], active_child=panel.component_id) for panel in panels]
    return fo.Space(children=panes, orientation="horizontal", sizes=[0.42, 0.58])


def show_boxes_only(dataset: fo.Dataset) -> None:
    """Have the App open with FACET's masks unticked in the sidebar, as they are painted over the people.

    The App then ticks every field that is not named here, such as a later model's, so the plain ones are named too.
    """
    labels = dataset.get_field_schema(embedded_doc_type=fo.Label)
    plain = [path for path in dataset.get_field_schema(flat=True) if path.partition(".")[0] not in labels]
    # Patches gain `sample_id`, which would be printed on each of them.
    dataset.app_config.active_fields = fo.ActiveFields(paths=[MASKS, *plain, "sample_id"], exclude=True)
    dataset.save()


def launch(samples: Samples | None, *, port: int | None, browser: bool) -> fo.Session:
    install_plugin()
    # A session waits only ten seconds for the server that it starts, and then prints that it could not connect.
    private.start_app_server(_ADDRESS, fo.config.default_app_port if port is None else port)
    return fo.launch_app(samples, spaces=spaces(), address=_ADDRESS, port=port, remote=not browser)
