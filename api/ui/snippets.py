"""Python that gives the same answer as the panel, and runs as it stands."""

import fiftyone as fo

from fiftyone_fairness.store import app_views


def script(dataset: fo.Dataset, key: str, view: str | None, call: str) -> str:
    """A script that opens the audit as `audit`, limited to the view if there is one, and prints the call's result."""
    imports = ["import fiftyone_fairness as fof"]
    if view is None:
        opening = [f"audit = fof.load_audit({dataset.name!r}, {key!r})"]
    else:
        imports_of_view, making_view = app_views.as_python(app_views.from_text(dataset, view))
        imports = [*imports_of_view, "import fiftyone as fo", *imports]
        opening = [
            f"dataset = fo.load_dataset({dataset.name!r})",
            *making_view,
            f"audit = fof.load_audit(dataset, {key!r}).subset(view)",
        ]
    return "\n".join([*imports, "", *opening, f"print({call})"])
