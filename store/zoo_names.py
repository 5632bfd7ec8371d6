"""Names from FiftyOne's model zoo that stand for models which this package runs itself.

Run that way, they need no more than our own extras, and take every option. Reading the zoo's list needs no network.
"""

from typing import Any

import fiftyone as fo
import fiftyone.zoo as foz

from fiftyone_fairness.models import base, clip, hub
from fiftyone_fairness.models.base import DetectorSettings

_ULTRALYTICS = "fiftyone.utils.ultralytics."
_DETECTOR = "fiftyone.utils.transformers.FiftyOneTransformerForObjectDetection"
_ZERO_SHOT_DETECTOR = "fiftyone.utils.transformers.FiftyOneZeroShotTransformerForObjectDetection"
_ZERO_SHOT_CLASSIFIER = "fiftyone.utils.transformers.FiftyOneZeroShotTransformerForImageClassification"
# The constant that holds the repository of a zoo model which names none.
_DEFAULT_REPOSITORIES = {
    _DETECTOR: "DEFAULT_DETECTION_PATH",
    _ZERO_SHOT_DETECTOR: "DEFAULT_ZERO_SHOT_DETECTION_PATH",
    _ZERO_SHOT_CLASSIFIER: "DEFAULT_ZERO_SHOT_CLASSIFICATION_PATH",
}
_OPENAIS_CLIP = ("clip-vit-base32-torch", "open-clip-torch")
# Every name in the zoo is of one word, so the others need no look-up.
_NOT_IN_ZOO_NAMES = (":", "/")


class ZooEntry:
    """What the zoo's list says of one model."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.listed = foz.get_zoo_model(name)
        deployment = self.listed.default_deployment_config_dict or {}
        self.wrapper: str = deployment.get("type", "")
        self.config: dict[str, Any] = deployment.get("config", {})

    @property
    def from_ultralytics(self) -> bool:
        return self.wrapper.startswith(_ULTRALYTICS)

    @property
    def takes_prompts(self) -> bool:
        # The zoo also tags the prompt-free YOLOE models so, although their classes are fixed.
        return self.listed.has_tag("zero-shot") and "-pf-" not in self.name

    def weights_file(self) -> str:
        """The zoo's copy of an Ultralytics model if it has one, and else the official name."""
        if self.listed.is_in_dir(fo.config.model_zoo_dir):
            return self.listed.get_path_in_dir(fo.config.model_zoo_dir)
        return self.config["entrypoint_args"]["model"]

    def hub_name(self) -> str:
        repository = self.config.get("name_or_path")
        if repository is None:
            base.need("transformers", "transformers timm torch torchvision")
            from fiftyone.utils import transformers

            repository = getattr(transformers, _DEFAULT_REPOSITORIES[self.wrapper])
        return f"{hub.PREFIX}{repository}"


def entry(model: object) -> ZooEntry | None:
    if not isinstance(model, str) or any(mark in model for mark in _NOT_IN_ZOO_NAMES):
        return None
    name_without_version = model.partition("@")[0]
    if name_without_version not in foz.list_zoo_models():
        return None
    return ZooEntry(name_without_version)


def detector_behind(model: object, settings: DetectorSettings) -> str | None:
    """Our name for a zoo detector, or None if it is not one or is left to FiftyOne."""
    listed = entry(model)
    if listed is None:
        return None
    if listed.from_ultralytics and not listed.takes_prompts:
        return listed.weights_file()
    if listed.wrapper == _ZERO_SHOT_DETECTOR:
        return listed.hub_name()
    # Without these options FiftyOne runs it, so that a field which it began can be continued.
    if listed.wrapper == _DETECTOR and (settings.half or settings.image_size or settings.categories):
        return listed.hub_name()
    return None


def zero_shot_classifier_behind(model: object) -> str | None:
    """Our name for one of the zoo's zero-shot classifiers, or None if it is not one."""
    if isinstance(model, str) and model in _OPENAIS_CLIP:
        return clip.DEFAULT_MODEL
    listed = entry(model)
    if listed is not None and listed.wrapper == _ZERO_SHOT_CLASSIFIER:
        return listed.hub_name()
    return None
