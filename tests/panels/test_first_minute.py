"""The commands `demo` and `app`, each started as a user starts it, and followed in Chromium."""

import contextlib
import functools
import signal
import subprocess
import sys
from types import SimpleNamespace

from playwright.sync_api import expect

from support import browser


class AppWithoutDataset(browser.App):
    def settle(self):
        expect(self.page.locator("[data-cy=welcome], [data-cy=disparity]")).to_be_visible(timeout=90_000)


@contextlib.contextmanager
def serving(*arguments):
    """Runs the command until the block ends. Gives its port, and then everything that it printed."""
    command = SimpleNamespace(server_port=browser.free_port(), printed="")
    words = [sys.executable, "-m", "fiftyone_fairness.cli.main", *arguments]
    words += ["--no-browser", "--port", str(command.server_port)]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, preexec_fn=heed_ctrl_c, **output) as process:
        try:
            for line in process.stdout:
                command.printed += line
                if line.startswith("The App is at"):
                    break
            assert "The App is at" in command.printed
            yield command
        finally:
            process.send_signal(signal.SIGINT)
            try:
                command.printed += process.communicate(timeout=120)[0]
            finally:
                process.kill()
    assert process.returncode == 0, command.printed


def test_the_demo_reaches_the_overview_with_boxes_only(fo, chromium, name, tmp_path):
    with serving("demo", "--images", "40", "--name", name, "--folder", str(tmp_path)) as command:
        app = browser.App(chromium, command, still=True)

        expect(app.panel.get_by_role("tab", name="Overview")).to_have_attribute("aria-selected", "true")
        expect(app.panel.locator("[data-cy=headline]")).to_be_visible()
        expect(app.page.locator("[data-cy=checkbox-ground_truth] input")).to_be_checked()
        expect(app.page.locator("[data-cy=checkbox-detector] input")).to_be_checked()
        expect(app.page.locator("[data-cy^=checkbox-] input:checked")).to_have_count(3)
        expect(app.page.locator("[data-cy=checkbox-coco_masks] input")).not_to_be_checked()
        app.page.close()

    assert app.errors == []
    assert "Could not connect session" not in command.printed


def test_with_no_dataset_the_app_leads_to_the_loaders(fo, chromium, scene, name):
    with serving("app") as command:
        app = AppWithoutDataset(chromium, command, still=True)
        welcome = app.page.locator("[data-cy=welcome]")

        welcome.get_by_role("button", name="Photos and a spreadsheet").click()
        app.fill({"Photos": scene.images, "Table": scene.table(), "Dataset name": name})
        app.execute("Loaded 4 images")

        expect(app.panel).to_contain_text("Ground truth: ground_truth")
        expect(welcome).to_have_count(0)
        app.page.close()

    assert app.errors == []
    assert "Could not connect session" not in command.printed
