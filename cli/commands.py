"""What each sub-command does. Its flags arrive as the public function's own keyword arguments."""

import contextlib
import logging
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.errors import FairnessError, counted, listing

# The flags whose argument has another name, because `check` and `report` use that name for something else.
_ARGUMENT_NAMES = {"baseline_group": "baseline", "face_table": "faces"}
_NOT_FOR_A_PREVIEW = ("name", "overwrite", "missing_images")


def demo(*, no_app: bool = False, port: int | None = None, no_browser: bool = False, **options: Any) -> None:
    from fiftyone_fairness.api.datasets.demo import demo

    dataset, audit = demo(**options)
    print(f"{dataset.name}: synthetic drawn people and simulated predictions. Two gaps were planted in the detector:")
    print("darker skin tones, and poor light. People in caps only stand further off.\n")
    print(audit, end="\n\n")
    _print_groups(audit, "skin_tone_group")
    if not no_app:
        app(dataset=dataset, port=port, no_browser=no_browser)


def app(*, dataset: Any = None, port: int | None = None, no_browser: bool = False) -> None:
    logging.getLogger("fiftyone.core.session.session").disabled = True
    session = fof.launch_app(dataset, port=port, browser=not no_browser)
    print(f"The App is at http://127.0.0.1:{session.server_port}/. Press Ctrl+C to stop it.", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Event().wait()
    session.close()


def setup(*, mongod: str | None = None) -> None:
    from fiftyone_fairness.api.datasets.app import setup

    for part, place in setup(mongod).items():
        print(f"{part}: {place}")


def load(function: str, **options: Any) -> None:
    dataset = getattr(fof, function)(**options)
    print(f"Loaded {counted(len(dataset), dataset.media_type or 'image')} into the dataset {dataset.name!r}.")


def load_table(*, preview: bool = False, **options: Any) -> None:
    if not preview:
        load("load_table", **options)
        return
    from fiftyone_fairness.api.ui import previews

    layout = {name: value for name, value in options.items() if name not in _NOT_FOR_A_PREVIEW}
    print(previews.of_table(**layout))


def load_predictions(*, dataset: str, slices: Sequence[str] = (), **options: Any) -> None:
    imported = fof.import_predictions(_open(dataset, slices), **options)
    unit = "frame" if imported.label_field.startswith("frames.") else "sample"
    print(
        f"Imported {counted(imported.predictions, 'prediction')} onto {counted(imported.samples, unit)} "
        f"as {imported.label_field!r}."
    )


def load_attributes(*, dataset: str, slices: Sequence[str] = (), **options: Any) -> None:
    joined = fof.add_attributes(_open(dataset, slices), **options)
    print(
        f"Added {', '.join(joined.attributes)} to {joined.matched:,} people or images. "
        f"{counted(len(joined.unmatched_rows), 'row')} matched nothing."
    )


def predict(function: str, *, dataset: str, slices: Sequence[str] = (), **options: Any) -> None:
    run = getattr(fof, function)(_open(dataset, slices), **options)
    print(
        f"Ran {run.provenance['model']} on {counted(run.processed, run.unit)} into {run.label_field!r}; "
        f"{run.already_done:,} were done before and {len(run.unreadable):,} could not be read."
    )


def evaluate(*, dataset: str | None = None, by: Sequence[str] = (), save: str | None = None, **flags: Any) -> None:
    audit = _audit(dataset, by, flags)
    print(audit)
    for attribute in by:
        print()
        _print_groups(audit, attribute)
    if save is not None:
        print(f"\nWrote {audit.save(save)}.")


def names_label_files(flags: Mapping[str, Any]) -> bool:
    return "ground_truth" in flags or "predictions" in flags


def of_label_files(flags: Mapping[str, Any]) -> "fof.Audit":
    """The audit of --ground-truth and --predictions."""
    if "ground_truth" not in flags or "predictions" not in flags:
        raise FairnessError("--ground-truth and --predictions go together. Give both.")
    if "labels" in flags:
        raise FairnessError("--labels names the score columns of a --table. Leave it out.")
    options = dict(flags)
    return fof.evaluate_files(options.pop("ground_truth"), **options)


def of_predictions_or_saved(path: str, flags: Mapping[str, Any]) -> "fof.Audit":
    """A saved audit, or the audit of other predictions with the same --ground-truth and settings."""
    from fiftyone_fairness.api.files.opening import is_audit_file

    return fof.open_audit(path) if is_audit_file(path) else of_label_files({**flags, "predictions": path})


def saved_or_stored(name: str, dataset: str | None, *, check_stale: bool) -> "fof.Audit":
    """The audit in a file or, with a dataset, under a key. A key goes before a file of the same name."""
    from fiftyone_fairness.api.files.opening import is_audit_file

    if dataset is None or (is_audit_file(name) and name not in fof.list_audits(dataset)):
        return fof.open_audit(name)
    return fof.load_audit(dataset, name, check_stale=check_stale)


def refuse_settings(flags: Mapping[str, Any]) -> None:
    if flags:
        stray = listing(f"--{name.replace('_', '-')}" for name in flags)
        raise FairnessError(f"A stored audit has its settings already. Leave out {stray}, or evaluate again.")


def of_file(attributes: Sequence[str], flags: Mapping[str, Any]) -> "fof.Audit":
    """The audit of --table or --pairs. `attributes` are those to use without --attributes."""
    options = {_ARGUMENT_NAMES.get(name, name): value for name, value in flags.items()}
    options.setdefault("attributes", list(attributes))
    if "pairs" in options:
        return fof.evaluate_pairs(**options)
    return fof.evaluate_table(**options)


def _audit(dataset: str | None, by: Sequence[str], flags: Mapping[str, Any]) -> "fof.Audit":
    if "slices" in flags and "pred_field" not in flags:
        raise FairnessError("--slices goes with --dataset and --pred-field.")
    if dataset is None and ("table" in flags or "pairs" in flags):
        return of_file(by, flags)
    if dataset is None and names_label_files(flags):
        return of_label_files(flags)
    if dataset is None or "table" in flags or names_label_files(flags):
        raise FairnessError("Name what to audit: one of --dataset, --table and --pairs, or else --ground-truth.")
    if "pairs" in flags:
        return of_file(by, {**flags, "samples": _open(dataset)})
    if "pred_field" not in flags:
        raise FairnessError("With --dataset, name the predictions with --pred-field.")
    options = dict(flags)
    return fof.evaluate(_open(dataset, options.pop("slices", ())), **options)


def _open(name: str | None, slices: Sequence[str] = ()) -> Any:
    from fiftyone_fairness.api.datasets.audits import open_dataset, open_slices

    return open_slices(name, slices) if slices else open_dataset(name)


def _print_groups(audit: "fof.Audit", attribute: str) -> None:
    gaps = audit.disparities(attribute)
    groups = audit.by_group(attribute).rename(columns={"value": audit.metrics[0]})
    groups = groups.assign(gap=gaps["value"], gap_low=gaps["low"], gap_high=gaps["high"])
    print_frame(groups)


def print_frame(frame: Any) -> None:
    print(frame.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
