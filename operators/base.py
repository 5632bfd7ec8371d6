"""What all operators share: progress, notes, errors, delegation and the Python call."""

import asyncio
import inspect
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, ClassVar

import fiftyone as fo
import fiftyone.operators as foo
from fiftyone.operators import types

from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.api.ui import rewording
from fiftyone_fairness.errors import FairnessError, collect_notes
from fiftyone_fairness.operators import forms, outputs
from fiftyone_fairness.operators.field_names import FormWords
from fiftyone_fairness.operators.forms import Context

Report = Callable[[float, str], None]
Result = dict[str, Any]
"""JSON, with a `summary` in plain text. The App shows its `readout` from `api/ui/readouts.py`, if it has one."""

Update = tuple[float | None, str]
"""The share that is done, if it is known, and what is being done."""

_SECONDS_BETWEEN_UPDATES = 0.3
# An operator takes these from its context, never from its parameters.
_FROM_CONTEXT = {"samples", "dataset", "progress"}
_HOW_TO_SCHEDULE = (
    "Start the App with FIFTYONE_ALLOW_LEGACY_ORCHESTRATORS=true, and choose Schedule beside Execute. "
    'The command "fiftyone delegated launch" then does the work.'
)

logger = logging.getLogger("fiftyone_fairness")


class FairnessOperator(foo.Operator):
    """A subclass names itself, builds its `form`, and calls a public function in `run`.

    In the App, errors and notes call an argument by the label of the form's field of that name, and a run that stops
    leads back to the form.

    Attributes:
        NAME: the operator's name, which is that of its public function.
        LABEL, ICON: how the App lists it.
        NEEDS_DATASET: whether the form is blocked until a dataset is open.
        SLOW: whether it can be delegated.
        RISK: the worst that a call can do, which FiftyOne tells to agents that call operators. LOW only reads. MEDIUM
            adds or changes what is easily put back. HIGH can replace or delete a field, an audit or a suite.
            DANGEROUS can replace a whole dataset or a file, or load a model, which may run code.
    """

    NAME: ClassVar[str]
    LABEL: ClassVar[str]
    ICON: ClassVar[str] = "balance"
    NEEDS_DATASET: ClassVar[bool] = True
    SLOW: ClassVar[bool] = True
    RISK: ClassVar[types.RiskLevel]

    def __init_subclass__(cls) -> None:
        if "NAME" in vars(cls):
            rewording.FORM_LABELS[cls.NAME] = cls.LABEL

    def form(self, ctx: Context, inputs: types.Object) -> None:
        """Add the operator's fields. The App asks again whenever one of them changes."""
        raise NotImplementedError

    def run(self, ctx: Context, progress: Report) -> Result:
        """Do the work, with the values in `ctx.params`."""
        raise NotImplementedError

    async def refresh(self, ctx: Context, result: Result) -> AsyncIterator[Any]:
        """The App's steps after a run."""
        yield ctx.ops.reload_dataset()

    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(
            name=self.NAME,
            label=f"Fairness: {self.LABEL}",
            icon=self.ICON,
            risk_level=self.RISK,
            dynamic=True,
            execute_as_generator=True,
            allow_immediate_execution=True,
            allow_delegated_execution=self.SLOW,
            default_choice_to_delegated=False,
        )

    def resolve_input(self, ctx: Context) -> types.Property:
        inputs = types.Object()
        forms.last_error(ctx, inputs)
        if self.NEEDS_DATASET and ctx.dataset is None:
            forms.block(inputs, "Open a dataset first.")
        else:
            self.form(ctx, inputs)
        if forms.in_app(ctx):
            FormWords(ctx, self.form).reword_alerts(inputs)
        if self.SLOW and forms.shows_more(ctx) and not fo.config.allow_legacy_orchestrators:
            hint = types.Notice(label="To run this in the background", description=forms.literal(_HOW_TO_SCHEDULE))
            inputs.view("_schedule", hint)
        return types.Property(inputs, view=types.View(label=self.LABEL))

    def resolve_output(self, ctx: Context) -> types.Property | None:
        if not ctx.delegated:
            return None  # `_stream` has shown it
        return self.output(ctx, ctx.results or {})

    def output(self, ctx: Context, result: Result) -> types.Property:
        """What the App shows of a result, or of an `error`."""
        reword = FormWords(ctx, self.form).reword
        if "error" in result:
            return outputs.of_error(self.LABEL, reword(result["error"]), self.uri, ctx.params)
        return outputs.of_result(self.LABEL, result, reword)

    def execute(self, ctx: Context) -> Any:
        if ctx.delegated:
            return self._result(ctx, ctx.set_progress)
        if forms.in_app(ctx):
            return self._stream(ctx)
        return self._result(ctx, progress=True)

    def call(self, samples: Any, params: Mapping[str, Any]) -> Any:
        """Run from Python. Returns FiftyOne's result, whose `.result` is the JSON; in a notebook, a task to await."""
        # A delegated run's parameters are stored in the database, which takes no Path.
        given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in params.items()}
        delegate = bool(given.pop("delegate", False))
        context = {} if samples is None else {"view": samples.view()}
        return foo.execute_operator(self.uri, context, params=given, request_delegation=delegate)

    def _result(self, ctx: Context, progress: Any) -> Result:
        with collect_notes() as notes:
            result = self.run(ctx, progress)
        distinct_notes = list(dict.fromkeys(notes))
        return to_json({**result, "notes": distinct_notes})

    async def _stream(self, ctx: Context) -> AsyncIterator[Any]:
        """Work in a thread, so that the App can be told how far along it is."""
        # Only the latest update is worth showing, so each one replaces the one before.
        latest: deque[Update] = deque([(None, "Working...")], maxlen=1)

        def report(share: float, label: str) -> None:
            latest.append((share, label))

        work = asyncio.ensure_future(asyncio.to_thread(self._result_or_error, ctx, report))
        while not work.done():
            if latest:
                share, label = latest.pop()
                yield ctx.ops.set_progress(progress=share, label=label)
            await asyncio.wait([work], timeout=_SECONDS_BETWEEN_UPDATES)

        result = work.result()
        if "error" not in result:
            async for step in self.refresh(ctx, result):
                yield step
        yield ctx.ops.show_output(self.output(ctx, result).to_json(), {})

    def _result_or_error(self, ctx: Context, progress: Report) -> Result:
        """No exception gets out, as the App would then show the progress bar for ever."""
        try:
            return self._result(ctx, progress)
        except FairnessError as error:
            return {"error": str(error)}
        except Exception as error:
            logger.exception("%s failed", self.uri)
            return {"error": f"{type(error).__name__}: {error}. The server's log has the details."}


def arguments(ctx: Context, function: Callable[..., Any], *also: str) -> dict[str, Any]:
    """The parameters that are arguments of a public function, as it takes them. Blank ones keep its defaults.

    Args:
        also: further names to accept, such as those of the function's `**options`.
    """
    accepted = {*inspect.signature(function).parameters, *also} - _FROM_CONTEXT
    # The App also sends what was typed in fields that are hidden by now. From Python, an unknown name is a mistake.
    if not forms.in_app(ctx):
        unknown = [name for name in _given_arguments(ctx) if name not in accepted]
        if unknown:
            raise FairnessError(
                f"{function.__name__} has no argument {unknown[0]!r}. It takes: {', '.join(sorted(accepted))}."
            )
    return forms.values(ctx, accepted)


def _given_arguments(ctx: Context) -> list[str]:
    """The parameters with a value, but for those that only steer a form: "view_target", and any that start with "_"."""
    given = [name for name, value in ctx.params.items() if value is not None]
    return [name for name in given if name != "view_target" and not name.startswith("_")]
