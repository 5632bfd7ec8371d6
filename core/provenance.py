"""The record of which model wrote a field, and with which settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

IMPORTED = "imported"
"""The `library` of predictions that came from a file."""


@dataclass(frozen=True)
class Provenance:
    """Who wrote a field of predictions. Whatever does not apply to the model, or is not known, is None.

    Attributes:
        model: the model's name.
        library: what ran it and its version, or "imported".
        weights: a digest of its weights.
        revision: the commit of a Hugging Face repository.
        classes: every class that the model can give.
        categories: the names that the user gave to the model's class numbers.
        image_size: the network's input size, as one number or by side.
        kept_classes: the classes that were stored, where the user asked for only some.
        half: whether it ran in half precision.
        reduced_decode: whether large JPEGs were decoded at a smaller size.
        min_confidence: the lowest confidence that was stored.
        prompt: the sentence into which each class's name was put.
        fit, patches_field: how a classifier's pictures were made square, and which people they show.
        transform: a digest of the preprocessing that the user gave with a classifier.
        alteration: how the photos were made worse, such as "blur:0.004".
        device: where it ran.
        source: the name of the file that was imported.
        created: when the field was first written.
        unreadable: the paths of images that were skipped.
        mixed_from: the models that wrote the field, where more than one model or setting did.
        unfinished: whether an import was stopped while it changed the field.
        null_keys: the keys that the JSON form lists even when they are None. It omits the others.
        other: keys of the JSON form that this version does not know.
    """

    model: str
    library: str | None = None
    weights: str | None = None
    revision: str | None = None
    classes: tuple[str, ...] | None = None
    categories: dict[str, str] | None = None
    image_size: int | dict[str, int] | None = None
    kept_classes: tuple[str, ...] | None = None
    half: bool | None = None
    reduced_decode: bool | None = None
    min_confidence: float | None = None
    prompt: str | None = None
    fit: str | None = None
    patches_field: str | None = None
    transform: str | None = None
    alteration: str | None = None
    device: str | None = None
    source: str | None = None
    created: str | None = None
    unreadable: tuple[str, ...] | None = None
    mixed_from: tuple[str, ...] | None = None
    unfinished: bool = False
    null_keys: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    other: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def imported(self) -> bool:
        """Whether the predictions came from a file, and not from a model that this package ran."""
        return self.library == IMPORTED

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        known = {key: _frozen(value) for key, value in stored.items() if key in _KEYS}
        return cls(
            **known,
            null_keys=frozenset(key for key, value in known.items() if value is None),
            other={key: value for key, value in stored.items() if key not in _KEYS},
        )

    def to_json(self) -> dict[str, Any]:
        """The form that is stored on the field, and that `audit.info["model"]` shows."""
        stored = {}
        for key in _KEYS:
            value = getattr(self, key)
            if value is not None or key in self.null_keys:
                stored[key] = list(value) if isinstance(value, tuple) else value
        if not self.unfinished:
            del stored["unfinished"]
        return {**stored, **self.other}


_KEYS = tuple(entry.name for entry in fields(Provenance) if entry.name not in ("null_keys", "other"))


def mix(earlier: Provenance | None, later: Provenance) -> Provenance:
    """The record of a field in which `later` wrote beside what was there. It passes for neither model."""
    earlier = earlier or Provenance("labels of unknown origin")
    models = tuple(dict.fromkeys([*(earlier.mixed_from or [earlier.model]), later.model]))
    name = f"a mix of {' and '.join(models)}" if len(models) > 1 else f"a mix of runs of {later.model}"
    return Provenance(
        name,
        library=later.library if later.library == earlier.library else None,
        classes=classes_of_both(earlier, later),
        source=later.source,
        created=later.created,
        mixed_from=models,
    )


def classes_of_both(first: Provenance, second: Provenance) -> tuple[str, ...] | None:
    """The classes that either may have stored, or None if that is not known of one."""
    first_classes = first.kept_classes or first.classes
    second_classes = second.kept_classes or second.classes
    if first_classes is None or second_classes is None:
        return None
    return tuple(sorted({*first_classes, *second_classes}))


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
