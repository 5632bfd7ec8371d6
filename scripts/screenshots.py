"""Take the README's screenshot from the demo. With a folder, also every tab and form in both themes and both widths.

Run it with FIFTYONE_DO_NOT_TRACK=true, or a banner of the App's covers the panel's buttons.
"""

import sys
from pathlib import Path

import fiftyone as fo

import fiftyone_fairness as fof
from fiftyone_fairness.api.datasets.demo import demo
from fiftyone_fairness.operators import OPERATORS

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))

from support import browser  # noqa: E402

TABS = ("Overview", "Groups", "Grid", "Details", "Ask", "Discover", "Compare", "Suites", "Checks")


def readme(chromium, session):
    app = browser.App(chromium, session, (1500, 900))
    app.page.locator("[data-cy=action-toggle-sidebar], [title='Hide sidebar']").first.dispatch_event("click")
    app.press("Missed")
    app.panel.locator("[data-cy=finding]").first.click()
    app.settle()
    app.page.mouse.move(0, 0)
    # The grid gives its count long before it has drawn its tiles.
    app.page.locator("[data-cy=entry-counts]", has_text="patches").first.wait_for(timeout=60_000)
    app.page.locator("[data-cy=fo-grid] canvas").first.wait_for(timeout=90_000)
    app.page.wait_for_timeout(15_000)
    app.page.screenshot(path=ROOT / "docs" / "panel.png")
    app.page.close()


def every_form(app, folder, prefix):
    for operator in OPERATORS:
        request = ["@community/fairness/open_form", {"operator": operator.NAME, "params": {"_more": True}}]
        app.page.evaluate("([uri, params]) => window.__foo__.executeOperator(uri, params)", request)
        app.form.locator("form .MuiGrid-item").first.wait_for()
        app.form.screenshot(path=folder / f"{prefix}-form-{operator.NAME}.png")
        app.form.get_by_role("button", name="Cancel").click()
        app.form.wait_for(state="detached")


def every_tab(chromium, session, folder, width, size):
    app = browser.App(chromium, session, size, still=True)
    app.panel.get_by_role("button", name="What would help").first.click()
    app.settle()
    app.card("findings").screenshot(path=folder / f"{width}-dark-remedies.png")
    app.tab("Ask")
    app.pick("Is any of", "8", "9", "10")
    for theme in ("dark", "light"):
        for tab in TABS:
            app.tab(tab)
            app.page.wait_for_timeout(400)
            app.panel.screenshot(path=folder / f"{width}-{theme}-{tab}.png")
        every_form(app, folder, f"{width}-{theme}")
        if theme == "dark":
            app.light()
    app.page.close()


def main(folder):
    dataset, audit = demo()
    if folder is not None:
        fof.plan_labels(audit, 300)
    session = fof.launch_app(dataset, port=browser.free_port(), browser=False)
    with browser.open_browser() as chromium:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            every_tab(chromium, session, folder, "half", (1280, 1250))
        readme(chromium, session)
        if folder is not None:
            panel = fo.Panel(type="disparity_panel")
            session.spaces = fo.Space(
                children=[fo.Panel(type="Samples", pinned=True), panel], active_child=panel.component_id
            )
            every_tab(chromium, session, folder, "full", (1700, 1000))
    session.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
