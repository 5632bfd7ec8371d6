"""Messages in the words of an operator's own form, whose labels are read from the form itself."""

import functools
from collections.abc import Callable

from fiftyone.operators import types

from fiftyone_fairness.api.ui import rewording
from fiftyone_fairness.errors import FairnessError, quietly
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.forms import Context

BuildForm = Callable[[Context, types.Object], None]


class FormWords:
    """Rewords messages for one request. The form is only built once a message names an argument."""

    def __init__(self, ctx: Context, build_form: BuildForm) -> None:
        self._ctx = ctx
        self._build_form = build_form

    def reword(self, text: str) -> str:
        if not rewording.may_change(text):
            return text
        return rewording.reword(text, self._fields)

    def reword_alerts(self, inputs: types.Object) -> None:
        """Reword what `forms.block` and `forms.notes` have put in a form."""
        for shown in inputs.properties.values():
            if isinstance(shown.view, types.Warning) and shown.view.description == forms.literal(shown.error_message):
                shown.error_message = self.reword(shown.error_message)
                shown.view.description = forms.literal(shown.error_message)

    @functools.cached_property
    def _fields(self) -> dict[str, rewording.Field]:
        every_field = self._form(more=True)
        in_sight = every_field if forms.shows_more(self._ctx) else self._form(more=False)
        fields = {}
        for name, shown in every_field.items():
            label = shown.view and shown.view.label
            if label:
                choices = {str(choice.value): choice.label for choice in getattr(shown.view, "choices", ())}
                fields[name] = rewording.Field(label, choices, folded=name not in in_sight)
        if forms.REPLACE in fields:
            fields["overwrite"] = fields[forms.REPLACE]
        return fields

    def _form(self, *, more: bool) -> dict[str, types.Property]:
        inputs = types.Object()
        params = {**self._ctx.params, forms.MORE: more}
        try:
            with quietly():
                self._build_form(Context({**self._ctx.request_params, "params": params}), inputs)
        except FairnessError:
            pass  # the run may have changed what the form is about, and the fields so far will do
        return inputs.properties
