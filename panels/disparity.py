"""The panel's Python side: it passes the script's questions to `answers`, and opens forms in the App."""

import logging
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.panels import answers

logger = logging.getLogger("fiftyone_fairness")


class DisparityPanel(foo.Panel):
    @property
    def config(self) -> foo.PanelConfig:
        return foo.PanelConfig(name="disparity_panel", label="Disparity", icon="balance", surfaces="grid")

    @property
    def risk_level(self) -> types.RiskLevel:
        # Its Checks tab can load a model's weights and store what that predicts, as the operator `check` can.
        # `PanelConfig` drops a level that it is given, so it is stated here.
        return types.RiskLevel.DANGEROUS

    def render(self, ctx: foo.ExecutionContext) -> types.Property:
        return types.Property(
            types.Object(), view=types.View(component="DisparityView", composite_view=True, ask=self.ask)
        )

    def ask(self, ctx: foo.ExecutionContext) -> dict[str, Any]:
        """Answer one question. An exception would replace the whole panel, so it is sent as a message."""
        try:
            return {"answer": to_json(self._answer(ctx, ctx.params["what"], ctx.params.get("about") or {}))}
        except FairnessError as error:
            return {"error": reword(str(error))}
        except Exception as error:
            logger.exception("The disparity panel failed")
            return {
                "error": f"Something went wrong ({type(error).__name__}: {error}). The server's log has the details."
            }

    def _answer(self, ctx: foo.ExecutionContext, what: str, about: dict[str, Any]) -> Any:
        if what == "form":
            ctx.prompt(f"{self.plugin_name}/{about['operator']}", params=about.get("params"))
            return None
        return answers.QUESTIONS[what](ctx.dataset, **about)
