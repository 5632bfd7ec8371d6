"""The operators that make an audit: of a dataset's predictions for any task, or of pairs of faces."""

from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api import verification
from fiftyone_fairness.api.ui import choices, declarations, previews
from fiftyone_fairness.api.ui.choices import Offer
from fiftyone_fairness.operators import forms, option_fields
from fiftyone_fairness.operators.auditing import audit_result
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context

_BUILT_IN = "(built in)"
_USUAL_TRUTH = "ground_truth"
_SCORES = {"similarity": "A column of similarities", "distance": "A column of distances", "embeddings": "Embeddings"}
_USUAL_PAIRS_KEY = "verification"
_USUAL_TARGET_FMR = 0.001


class Evaluate(FairnessOperator):
    NAME = "evaluate"
    LABEL = "Evaluate a model"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Evaluate")
        workflows = choices.workflows()
        if workflows:
            forms.choice(ctx, inputs, "_workflow", "Workflow", [_BUILT_IN, *workflows], default=_BUILT_IN)
        truth, field = _field_inputs(ctx, inputs)
        if truth is None or field is None or not forms.in_app(ctx):
            return

        task, offers = _task_and_offers(ctx, truth, field)
        if _workflow(ctx) is None:
            titles = {fitting.name: fitting.title for fitting in choices.tasks(ctx.dataset, truth, field)}
            if len(titles) > 1:
                forms.choice(ctx, inputs, "task", "Task", titles, default=task)
        option_fields.add(ctx, inputs, offers, usual=True)
        attributes = choices.attributes(ctx.dataset, truth)
        forms.several(inputs, "attributes", "Attributes", attributes, "By default all", free=True)
        _key_input(ctx, inputs, field)
        if forms.more_options(ctx, inputs):
            option_fields.add(ctx, inputs, offers, usual=False)

    def run(self, ctx: Context, progress: Report) -> Result:
        if forms.in_app(ctx):
            options = _as_shown(ctx)
        else:
            options = arguments(ctx, fof.evaluate, *declarations.by_name(declarations.DATASET))
            options |= option_fields.stated_nones(ctx, declarations.DATASET)
        return audit_result(fof.evaluate(ctx.target_view(), **options, progress=progress))

    def __call__(
        self, samples: Any, pred_field: str, *, key: str | None = None, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(samples, {"pred_field": pred_field, "key": key, "delegate": delegate, **options})


def _workflow(ctx: Context) -> str | None:
    chosen = ctx.params.get("_workflow")
    return chosen if chosen in choices.workflows() else None


def _field_inputs(ctx: Context, inputs: types.Object) -> tuple[str | None, str | None]:
    """Returns the fields of the ground truth and of the predictions, as far as they are chosen."""
    dataset = ctx.dataset
    takes_any_field = _workflow(ctx) is not None
    truths = choices.all_fields(dataset) if takes_any_field else choices.truths_to_evaluate(dataset)
    if not truths and "gt_field" not in ctx.params:
        forms.block(inputs, "This dataset has no ground truth. Load labelled photos first.")
        return None, None
    truth = forms.choice(ctx, inputs, "gt_field", "Ground truth", truths, default=forms.usual(truths, _USUAL_TRUTH))

    other_fields = [name for name in truths if name != truth]
    predictions = other_fields if takes_any_field else _predictions_on_offer(ctx, inputs, truth)
    if not predictions and (forms.in_app(ctx) or "pred_field" not in ctx.params):
        advice = "Run a model or import its results first."
        if "_any_field" in inputs.properties:
            advice = "Run a model or import its results, or tick the box above to choose any field."
        forms.block(inputs, f"This dataset has no predictions. {advice}")
        return truth, None
    only = predictions[0] if len(predictions) == 1 and forms.in_app(ctx) else None
    return truth, forms.choice(ctx, inputs, "pred_field", "Predictions", predictions, required=True, default=only)


def _predictions_on_offer(ctx: Context, inputs: types.Object, truth: str | None) -> list[str]:
    """The fields that are known to hold predictions; or with a tick, all that could."""
    possible = choices.to_evaluate(ctx.dataset, truth)
    if not forms.in_app(ctx):
        return possible
    known = choices.known_predictions(ctx.dataset, truth)
    if known != possible:
        forms.flag(inputs, "_any_field", "Also offer fields that show no sign of a model")
    return possible if ctx.params.get("_any_field") else known


def _task_and_offers(ctx: Context, truth: str, field: str) -> tuple[str, list[Offer]]:
    """The name of the chosen workflow or task, and those of its options that can apply."""
    workflow = _workflow(ctx)
    if workflow is not None:
        return workflow, choices.offers(ctx.dataset, truth, field, declarations.of_workflows())
    fitting = choices.tasks(ctx.dataset, truth, field)
    task = next((task for task in fitting if task.name == ctx.params.get("task")), fitting[0])
    return task.name, choices.offers(ctx.dataset, truth, field, declarations.of_task(task))


def _key_input(ctx: Context, inputs: types.Object, field: str) -> None:
    inputs.str("key", label="Audit name", description="By default the predictions' field")
    by_masks = "use_masks" in inputs.properties and ctx.params.get("use_masks")
    usual_key = f"{field}_masks" if by_masks else field
    _replace_input(ctx, inputs, usual_key)


def _replace_input(ctx: Context, inputs: types.Object, usual_key: str) -> None:
    key = ctx.params.get("key") or usual_key
    if key in choices.audits(ctx.dataset):
        warning = f"An audit named {key} exists. Choose another name, or replace it."
        forms.confirm_replacing(ctx, inputs, warning, "Replace the audit")


def _as_shown(ctx: Context) -> dict[str, Any]:
    """The App keeps what was typed for one task after another is chosen. That must not count."""
    given = forms.values(ctx, ("gt_field", "pred_field", "attributes", "key"))
    task, offers = _task_and_offers(ctx, given.get("gt_field", _USUAL_TRUTH), given["pred_field"])
    return {**given, "task": task, **option_fields.read(ctx, offers)}


class EvaluatePairs(FairnessOperator):
    NAME = "evaluate_pairs"
    LABEL = "Evaluate face verification"
    ICON = "people"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        pairs = forms.path(ctx, inputs, "pairs", "Pairs", "A table, LFW's pairs.txt or RFW's folder", folder=False)
        if not pairs or not forms.in_app(ctx):
            return
        columns = forms.preview(ctx, inputs, lambda: previews.of_pairs(pairs))
        if not columns:
            return
        _score_inputs(ctx, inputs, columns)
        names = dict.fromkeys([*choices.attributes(ctx.dataset, "filepath"), *columns])
        forms.several(inputs, "attributes", "Attributes", names, "By default those of the images", free=True)

        offers = _pair_offers(ctx)
        for offer in offers:
            if offer.option.name == "target_fmr":
                _target_input(inputs, offer)
        others = [offer for offer in offers if offer.option.name != "target_fmr"]
        option_fields.add(ctx, inputs, others, usual=True)
        inputs.str("key", label="Audit name", default=_USUAL_PAIRS_KEY)
        _replace_input(ctx, inputs, _USUAL_PAIRS_KEY)
        if forms.more_options(ctx, inputs):
            option_fields.add(ctx, inputs, others, usual=False)
            _pair_column_inputs(ctx, inputs, columns)

    def run(self, ctx: Context, progress: Report) -> Result:
        declared = declarations.by_name(declarations.PAIRS)
        options = arguments(ctx, fof.evaluate_pairs, *declared, *verification.READING_OPTIONS)
        if forms.in_app(ctx):
            other_scores = set(_SCORES) - {ctx.params.get("_scores", "similarity")}
            options = {name: value for name, value in options.items() if name not in {*declared, *other_scores}}
            options |= option_fields.read(ctx, _pair_offers(ctx))
        elif isinstance(options.get("baseline"), str):
            options["baseline"] = forms.pairs(options["baseline"])
        options.setdefault("attributes", choices.attributes(ctx.dataset, "filepath"))
        return audit_result(fof.evaluate_pairs(samples=ctx.dataset, **options, progress=progress))

    def __call__(self, dataset: Any, pairs: Any, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"pairs": pairs, "delegate": delegate, **options})


def _score_inputs(ctx: Context, inputs: types.Object, columns: list[str]) -> None:
    way = forms.choice(ctx, inputs, "_scores", "Scores", _SCORES, default="similarity")
    if way == "embeddings":
        forms.choice(ctx, inputs, way, "Field of embeddings", choices.vector_fields(ctx.dataset), required=True)
    else:
        forms.choice(ctx, inputs, way, "Column", columns, required=True, default=way if way in columns else None)


def _pair_column_inputs(ctx: Context, inputs: types.Object, columns: list[str]) -> None:
    hint = "One for each side, where they do not have the usual names"
    forms.several(inputs, "image_columns", "Image columns", columns, hint)
    forms.several(inputs, "identity_columns", "Identity columns", columns, hint)
    forms.choice(ctx, inputs, "genuine", "Same person column", columns, description="It is 1 for a pair of one person")


def _pair_offers(ctx: Context) -> list[Offer]:
    """A fixed threshold takes the place of the target, whose field is never blank."""
    has_threshold = ctx.params.get("threshold") is not None
    return [Offer(option) for option in declarations.of_pairs() if not (has_threshold and option.name == "target_fmr")]


def _target_input(inputs: types.Object, offer: Offer) -> None:
    """The API has no default and takes several rates. The form starts on the usual one, and takes one."""
    option = offer.option
    inputs.float(option.name, label=option.label, default=_USUAL_TARGET_FMR, min=0, max=1, required=True)
