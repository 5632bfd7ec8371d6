"""Driving a real App in Chromium. The tests, the screenshot script and the panel benchmark share this."""

import contextlib
import os
import re
import shutil
import socket
import time

from playwright.sync_api import TimeoutError as PageTimeout
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=45_000)

# Without a GPU, a spinner takes a whole core from the work that it waits for.
_STILL = "*, ::before, ::after { animation: none !important; transition: none !important }"
# FiftyOne's grid hands a tile's masks to a worker to paint, and hands them over again if it is redrawn meanwhile.
# Selecting a few tiles with large masks shows it in an App without any plugin.
_MASKS_HANDED_OVER_TWICE = "Failed to execute 'postMessage' on 'Worker': An ArrayBuffer is detached"


def chromium():
    names = (os.environ.get("FAIRNESS_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def open_browser():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    flags.append("--no-proxy-server")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=flags)
        try:
            yield browser
        finally:
            browser.close()


def show(session, dataset, spaces):
    """Point the session at a dataset. Its client may still be connecting."""
    deadline = time.monotonic() + 60
    while not session._client._connected and time.monotonic() < deadline:
        time.sleep(0.2)
    session.dataset = dataset
    time.sleep(1)
    session.spaces = spaces
    time.sleep(1)


class App:
    """One browser tab on the App, with the disparity panel open."""

    def __init__(self, browser, session, size=(1600, 1000), still=False):
        self.session, self.errors, self._still = session, [], still
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        # Loading the App can take longer than Playwright's 30 seconds on a busy machine.
        page.set_default_timeout(90_000)
        page.on("console", self._note_console)
        page.on("pageerror", self._note_error)
        self._forms_asked_for = set()
        page.on("request", self._note_request)
        page.on("requestfinished", lambda request: self._forms_asked_for.discard(request))
        page.on("requestfailed", lambda request: self._forms_asked_for.discard(request))
        page.add_locator_handler(page.get_by_role("button", name="Dismiss"), lambda button: button.click())
        page.goto(f"http://127.0.0.1:{session.server_port}/")
        self.panel = page.locator("[data-cy=disparity]")
        self.form = page.locator("[data-cy=operators-prompt-modal]")
        self._wait_for_page()

    def reload(self):
        self.page.reload()
        self._wait_for_page()

    def _wait_for_page(self):
        if self._still:
            self.page.add_style_tag(content=_STILL)
        self.settle()

    def _note_request(self, request):
        if request.url.endswith("/operators/resolve-type"):
            self._forms_asked_for.add(request)

    def _note_console(self, message):
        # Fonts and other requests to the outside fail on purpose.
        if message.type != "error" or "net::ERR_NAME_NOT_RESOLVED" in message.text:
            return
        error = f"{message.text} {message.location.get('url')}"
        is_the_grids_own = _MASKS_HANDED_OVER_TWICE in error and "/plugins/" not in error
        if not is_the_grids_own:
            self.errors.append(error)

    def _note_error(self, error):
        # FiftyOne's router throws this when one navigation overtakes another, and then finishes the later one.
        # The App saves its pane sizes by a navigation of its own, so on a slow machine any other can collide with it.
        if error.message != "entry is loading" or "/plugins/" in error.stack:
            self.errors.append(f"{error.message} {error.stack}")

    def settle(self):
        expect(self.panel).to_be_visible(timeout=90_000)
        expect(self.panel).to_have_attribute("aria-busy", "false")
        expect(self.panel.locator("section, [data-cy=start], [role=alert]").first).to_be_visible()
        expect(self.panel.locator("[aria-busy=true], [aria-label=Loading]")).to_have_count(0)

    def tab(self, name):
        self.panel.get_by_role("tab", name=name).click()
        self.settle()

    def card(self, name):
        return self.panel.locator(f"[data-card={name}]")

    def pick(self, label, *options, within=None):
        (within or self.panel).locator(f'[data-pick="{label}"]').last.click()
        for option in options:
            self.page.get_by_role("option", name=option, exact=True).click()
        menu = self.page.locator("[role=listbox][aria-multiselectable=true]")
        if menu.count():
            menu.press("Escape")
        expect(self.page.get_by_role("listbox")).to_have_count(0)
        self.settle()

    def press(self, name):
        self.panel.get_by_role("button", name=name, exact=True).click()

    def download(self, card, kind):
        """The text of a card's CSV or SVG."""
        with self.page.expect_download() as saved:
            self.press(f"Download {card} as {kind}")
        return saved.value.path().read_text(encoding="utf-8-sig")

    def action(self, name):
        self.panel.get_by_role("button", name="Actions").click()
        self.page.get_by_role("menuitem", name=name, exact=True).click()
        self._wait_for_new_form()

    def expect_grid(self, text):
        expect(self.page.locator("[data-cy=entry-counts]").first).to_have_text(text, timeout=60_000)

    def view(self, count, unit):
        """The grid's view, once it has this size. The Python session hears of it later than the grid does."""
        self.expect_grid(f"{count:,} {unit}")
        deadline = time.monotonic() + 45
        while len(self.session.view or ()) != count and time.monotonic() < deadline:
            self.page.wait_for_timeout(200)
        return self.session.view

    @contextlib.contextmanager
    def slow_frames(self, seconds):
        """The App changes its page in an animation frame, which a busy machine grants late."""
        self.page.evaluate(
            """(lag) => {
                const frame = (window.timelyFrame = window.requestAnimationFrame);
                window.requestAnimationFrame = (draw) => setTimeout(() => frame(draw), lag);
            }""",
            1000 * seconds,
        )
        yield
        self.page.evaluate("() => { window.requestAnimationFrame = window.timelyFrame }")

    @contextlib.contextmanager
    def while_asking(self, question, look):
        """Gives what `look` returns each time that the panel has asked this question, and has no answer yet."""
        seen = []

        def hold(route):
            if route.request.post_data_json.get("params", {}).get("what") == question:
                seen.append(look())
            route.continue_()

        self.page.route("**/operators/execute", hold)
        yield seen
        self.page.unroute_all(behavior="wait")

    def light(self):
        self.page.locator("[title='Light mode']").click()

    def field(self, label):
        items = self.form.locator("form .MuiGrid-item")
        return items.filter(has=self.page.get_by_text(re.compile(rf"^{re.escape(label)}\s*\*?$"))).last

    def fill(self, values):
        for label, value in values.items():
            box = self._field_to_change(label).locator("input").first
            box.fill(str(value))
            box.blur()
            self._wait_for_form()

    def add(self, label, text):
        """Type a further value into a field that takes several."""
        box = self._field_to_change(label).locator("input").first
        box.fill(text)
        box.press("Enter")
        box.blur()
        self._wait_for_form()

    def choose(self, label, option):
        self._field_to_change(label).get_by_role("combobox").click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self._wait_for_form()

    def _field_to_change(self, label):
        field = self.field(label)
        field.wait_for()
        self._wait_for_new_form()
        return field

    def _wait_for_new_form(self):
        """The App asks again for a form that has just opened, and redrawing it can drop text that is being typed."""
        if self.form.get_attribute("data-settled") is None:
            self._wait_for_form()
            self.form.evaluate("form => form.toggleAttribute('data-settled', true)")

    def _wait_for_form(self):
        # The App asks for the form again half a second after the last change.
        self.page.wait_for_timeout(1200)
        # On a busy machine, the answer to an earlier change could otherwise arrive after that to the next.
        deadline = time.monotonic() + 30
        while self._forms_asked_for and time.monotonic() < deadline:
            self.page.wait_for_timeout(200)
        self._forms_asked_for.clear()

    def _submit(self):
        """The App drops a click that comes while it checks the form. One that it takes disables the button."""
        button, deadline = self.form.get_by_role("button", name="Execute", exact=True), time.monotonic() + 90
        expect(button).to_be_enabled()
        while button.count() and time.monotonic() < deadline:
            with contextlib.suppress(PageTimeout):
                button.click(timeout=10_000)
            with contextlib.suppress(PageTimeout):
                button.wait_for(state="detached", timeout=10_000)

    def execute(self, expected, progress=None):
        self._submit()
        if progress:
            expect(self.page.get_by_text(progress)).to_be_visible(timeout=120_000)
        # The panel may hold the same words while the dialog still shows its progress.
        in_the_dialog = self.page.get_by_text(expected).and_(self.page.locator(":not([data-cy=disparity] *)"))
        expect(in_the_dialog.last).to_be_visible(timeout=900_000 if progress else 180_000)
        self.page.get_by_role("button", name="Done").last.click()
        self.page.wait_for_timeout(1000)
        self.settle()
