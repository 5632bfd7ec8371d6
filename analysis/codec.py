"""Outcome tables as bytes: an `.npz` archive with a JSON header and no pickles. `docs/storage.md` gives the format."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.errors import FairnessError

FORMAT_VERSION = 2


def encode(table: Outcomes) -> bytes:
    arrays: dict[str, Any] = {"ids": table.ids, "clusters": table.clusters, "missed": table.missed}
    for i, attribute in enumerate(table.attributes.values()):
        arrays[f"codes{i}"] = attribute.codes.astype(np.min_scalar_type(len(attribute.sets)))
        if attribute.numbers is not None:
            arrays[f"numbers{i}"] = attribute.numbers
    arrays |= {
        f"scores{i}": table.scores[metric.name] for i, metric in enumerate(table.metrics) if metric.name in table.scores
    }
    for i, part in enumerate(table.parts.values()):
        arrays |= {f"part{i}_{column}": cells for column, cells in part.items()}
    if table.auxiliary is not None:
        arrays["auxiliary"] = table.auxiliary
    arrays |= {f"detail{i}": detail for i, detail in enumerate(table.details.values())}
    header = {
        "version": FORMAT_VERSION,
        "task": table.task,
        "attributes": [
            {"name": name, "values": a.values, "sets": a.sets, "ordered": a.ordered, "derived": a.derived}
            for name, a in table.attributes.items()
        ],
        "metrics": [asdict(metric) for metric in table.metrics],
        "details": list(table.details),
        "settings": table.settings,
        "parts": {name: list(part) for name, part in table.parts.items()},
    }
    arrays["header"] = np.array(json.dumps(header))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _packed(array), allow_pickle=False)
    return buffer.getvalue()


def decode(data: bytes) -> Outcomes:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = {name: _unpacked(archive[name]) for name in archive.files}
    header = json.loads(str(arrays["header"]))
    if header["version"] > FORMAT_VERSION:
        raise FairnessError("This audit was stored by a newer fiftyone-fairness. Upgrade to open it.")
    metrics = tuple(Metric(**{**fields, "blind_to": tuple(fields.get("blind_to", ()))}) for fields in header["metrics"])
    attributes = {
        entry["name"]: Attribute(
            values=tuple(entry["values"]),
            sets=tuple(map(tuple, entry["sets"])),
            codes=arrays[f"codes{i}"].astype(np.intp),
            ordered=entry["ordered"],
            derived=entry["derived"],
            numbers=arrays.get(f"numbers{i}"),
        )
        for i, entry in enumerate(header["attributes"])
    }
    return Outcomes(
        task=header["task"],
        ids=arrays["ids"],
        clusters=arrays["clusters"].astype(np.intp),
        attributes=attributes,
        metrics=metrics,
        scores={metric.name: arrays[f"scores{i}"] for i, metric in enumerate(metrics) if f"scores{i}" in arrays},
        missed=arrays["missed"],
        details={name: arrays[f"detail{i}"] for i, name in enumerate(header["details"])},
        settings=header["settings"],
        parts={
            name: {column: arrays[f"part{i}_{column}"] for column in columns}
            for i, (name, columns) in enumerate(header.get("parts", {}).items())
        },
        auxiliary=arrays.get("auxiliary"),
    )


def _packed(array: Any) -> Any:
    """ASCII text takes a byte a character in place of four."""
    if array.dtype.kind != "U":
        return array
    try:
        return array.astype("S")
    except UnicodeEncodeError:
        return array


def _unpacked(array: Any) -> Any:
    return array.astype("U") if array.dtype.kind == "S" else array
