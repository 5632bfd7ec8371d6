"""What would help, in Chromium."""

import pandas as pd
from playwright.sync_api import expect

import fiftyone_fairness as fof


def test_the_slider_moves_every_groups_recall_with_its_cost_and_leads_on(open_app, demo, name, tmp_path):
    dataset = demo.clone(name)
    audit = fof.evaluate(dataset, "detector", key="by tone", attributes=["skin_tone_group"], min_confidence=0.25)
    darker = {"skin_tone_group": "darker"}
    app = open_app(dataset)
    app.settle()
    remedies = app.card("findings").locator("[data-cy=what-would-help]").first

    remedies.get_by_role("button", name="What would help").click()

    expect(remedies.locator("[data-cy=threshold]")).to_contain_text("At 0.25, the audit's own threshold")
    prices = audit.thresholds("skin_tone_group")
    for position in (0, 8, 83):
        remedies.get_by_role("slider").fill(str(position))
        rows = prices[prices["threshold"] == prices["threshold"].unique()[position]]
        cost = rows.iloc[0]
        expect(remedies.locator("[data-cy=threshold]")).to_contain_text(f"At {cost.threshold:g},")
        assert remedies.locator("[data-figure=recall]").all_text_contents() == [
            f"{row.recall:.1%} ({100 * row.low:.1f} to {100 * row.high:.1f}), {row.n} people"
            for row in rows.itertuples()
        ]
        expect(remedies.locator("[data-figure=cost]")).to_contain_text(f"{cost.fppi:.2f} ({cost.fppi_low:.2f} to")

    cause = "below the confidence threshold"
    remedies.get_by_role("button", name=f"Show: {cause}").click()
    expected = audit.view(darker, cause=cause, patches=True).values("id")
    assert sorted(app.view(len(expected), "patches").values("id")) == sorted(expected)
    expect(app.panel.locator("[data-cy=showing]")).to_contain_text(cause)

    app.press("Export the misses")
    app.fill({"Folder": tmp_path / "misses"})
    app.execute("Wrote")
    missed = audit.view(darker, missed=True, patches=True).values("id")
    assert sorted(pd.read_csv(tmp_path / "misses/people.csv", dtype=str)["id"]) == sorted(missed)
