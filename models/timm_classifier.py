"""Trained classifiers from timm."""

from collections.abc import Sequence
from typing import Any

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base, categories, patches
from fiftyone_fairness.models.base import BackEnd, ClassifierSettings, Job

PREFIX = "timm:"


class TimmClassifier:
    def __init__(self, name: str, settings: ClassifierSettings) -> None:
        timm = base.need("timm", "timm")
        self.device = base.choose_device(settings.device)
        self.settings = settings
        try:
            self.model = timm.create_model(_as_timm_spells_it(name), pretrained=True)
        except Exception as error:  # the Hub, torch and timm each fail in their own way
            raise FairnessError(
                f"{name} cannot be loaded with trained weights: {base.first_line(error)} Check the name and the "
                "connection, or give 'timm:local-dir:FOLDER'."
            ) from error
        if not self.model.num_classes:
            raise FairnessError(f"{name} gives features, and has no classes. Use a model that was trained to classify.")
        built_in = _class_names(self.model)
        names = categories.renamed(built_in, settings.categories, name) if built_in else settings.categories
        self.names = categories.of_outputs(self.model.num_classes, names, name)
        self.transform = transform_of(self.model)
        inputs = timm.data.resolve_model_data_config(self.model)
        self.least_pixels = round(max(inputs["input_size"]) / inputs["crop_pct"]) if settings.reduced_decode else None
        self.identity = Provenance(
            name,
            library=f"{BACK_END.library} {timm.__version__}",
            weights=base.weights_digest(self.model),
            classes=categories.distinct_names(names),
            categories=categories.as_recorded(settings.categories),
        )
        self.model.to(self.device).eval()

    def prepare(self, job: Job) -> patches.Pictures:
        return patches.cut_out(job, self.transform, self.least_pixels)

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        return patches.answer(batch, self._classify)

    def _classify(self, pictures: list[Any]) -> list[Label]:
        import torch

        with torch.inference_mode(), base.precision(self.device, self.settings.half):
            logits = self.model(base.to_device(torch.stack(pictures), self.device))
        return patches.best_classes(logits, self.names)


def transform_of(model: Any) -> Any:
    """The preprocessing that a timm model's config asks for."""
    from timm import data

    return data.create_transform(**data.resolve_model_data_config(model), is_training=False)


def _as_timm_spells_it(name: str) -> str:
    """timm wants "hf-hub:" before a repository's ORG/NAME."""
    model = name.removeprefix(PREFIX)
    if "/" in model and ":" not in model:
        return f"hf-hub:{model}"
    return model


def _class_names(model: Any) -> dict[int, str]:
    """The names in the model's config or else, as timm's own scripts do, ImageNet's if it has that many classes."""
    from timm import data

    listed = model.pretrained_cfg.get("label_names")
    if listed:
        return categories.by_number(listed) or {}
    subset = data.infer_imagenet_subset(model)
    if subset is None:
        return {}
    imagenet = data.ImageNetInfo(subset)
    return {number: imagenet.index_to_description(number) for number in range(imagenet.num_classes())}


BACK_END = BackEnd(
    library="timm",
    takes=f"'{PREFIX}NAME' for timm",
    recognises=lambda model: isinstance(model, str) and model.startswith(PREFIX),
    load=TimmClassifier,
)
