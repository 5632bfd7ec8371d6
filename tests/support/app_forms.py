"""An operator's form and its run as the App asks for them, without a browser."""

PREFIX = "@community/fairness/"


def _operator_and_context(name, dataset, params):
    import fiftyone.operators as foo

    request = {"operator_uri": PREFIX + name, "dataset_name": dataset.name, "params": params}
    return foo.get_operator(PREFIX + name), foo.ExecutionContext(request)


def form(name, dataset, /, **params):
    """The form's fields, by name."""
    operator, context = _operator_and_context(name, dataset, params)
    return operator.resolve_input(context).type.properties


def send(name, dataset, /, **params):
    """Run the operator as the App does: with `params`, and every other field at the default that the form shows."""
    from fiftyone.operators.executor import ValidationContext

    defaults = {field: shown.default for field, shown in form(name, dataset, **params).items()}
    operator, context = _operator_and_context(name, dataset, {**defaults, **params})
    validation = ValidationContext(context, operator.resolve_input(context), operator)
    assert not validation.invalid, validation.to_json()
    return operator.run(context, lambda share, label: None)


def shown(name, dataset, /, **params):
    """The fields of what the App shows after a run with just these values, whether it ends well or stops."""
    from fiftyone_fairness.api.json_values import to_json
    from fiftyone_fairness.errors import FairnessError, collect_notes

    operator, context = _operator_and_context(name, dataset, params)
    try:
        with collect_notes() as notes:
            result = to_json({**operator.run(context, lambda share, label: None), "notes": notes})
    except FairnessError as error:
        result = {"error": str(error)}
    return operator.output(context, result).type.properties


def plain(markdown):
    """The text without the backslashes that keep Markdown from reading it."""
    return markdown.replace("\\", "")
