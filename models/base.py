"""What every model looks like from outside, and what they share."""

import hashlib
import importlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from PIL import Image

from fiftyone_fairness.core import alterations, images
from fiftyone_fairness.core.masks import Box
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError, no_such


@dataclass(frozen=True, slots=True)
class Job:
    """One image, and for a patch classifier the id and box of each person in it."""

    sample_id: str
    path: str
    people: tuple[tuple[str, Box], ...] | None = None
    alteration: str | None = None

    @property
    def size(self) -> int:
        return 1 if self.people is None else len(self.people)

    def read(self, longest: int | None) -> tuple[Image.Image, tuple[int, int]]:
        """As `images.read_reduced`. A picture is altered at full size, and then reduced as it would have been."""
        if self.alteration is None:
            return images.read_reduced(self.path, longest)
        image = alterations.alter(images.read_upright(self.path), self.alteration)
        if longest is not None and images.read_header(self.path).mime_type == "image/jpeg":
            for factor in (8, 4, 2):
                if max(image.size) >= factor * longest:
                    return image.reduce(factor), image.size
        return image, image.size


@dataclass(frozen=True)
class DetectorSettings:
    """How to run a detector. A back end records, in its model's identity, those of the settings that it applied.

    Attributes:
        classes: the classes to keep, or None for all. An open-vocabulary detector searches for them.
        reduced_decode: whether a large JPEG may decode smaller.
        categories: the names of the model's class numbers.
        prompt: the sentence into which an open-vocabulary detector puts each class.
    """

    device: str = "auto"
    half: bool = False
    classes: tuple[str, ...] | None = None
    image_size: int | None = None
    reduced_decode: bool = False
    categories: Mapping[int, str] | None = None
    prompt: str | None = None

    def keeps(self, label: str | None) -> bool:
        return self.classes is None or label in self.classes


@dataclass(frozen=True)
class ClassifierSettings:
    """How to run a trained classifier. `transform` turns a picture into the tensor that a torch module takes."""

    device: str = "auto"
    half: bool = False
    reduced_decode: bool = False
    categories: Mapping[int, str] | None = None
    transform: Callable[[Image.Image], Any] | None = None


class Model(Protocol):
    """A model that is loaded and ready.

    Attributes:
        identity: the model, its weights and its classes, for the record.
        portable_prepare: optional. It does what `prepare` does, and pickles without the network or torch, so that
            worker processes can run it.
    """

    device: str
    identity: Provenance

    def prepare(self, job: Job) -> Any:
        """Decode and preprocess. This runs ahead of the model, in other threads."""

    def predict(self, batch: Sequence[Any]) -> list[Any]:
        """One result for each prepared job. It does not depend on what else is in the batch.

        A result is the image's detections or its class; or for a job with people, each one's class or None.
        """


@dataclass(frozen=True)
class BackEnd:
    """One way of running models, as its own file declares it.

    Attributes:
        library: the first word of the `library` that its models record.
        takes: how its models are given, for messages.
        recognises: whether the user's `model` argument is one of its models.
        load: makes the `Model` from that argument and the settings. Dask sends it to the workers.
        locate: turns the argument into what `load` takes, which on workers must mean the same in another process.
        names: models to suggest to a user who has mistyped one.
        runs_on_workers: whether a Dask worker can load it.
        runs_users_code: whether its models are the user's own code, which a stored record must never start.
        caution_on_continuing: what the user should know when a run adds to an earlier one's predictions.
    """

    library: str
    takes: str
    recognises: Callable[[Any], bool]
    load: Callable[[Any, Any], Model]
    locate: Callable[[Any], Any] = lambda model: model
    names: Callable[[], Sequence[str]] = tuple
    runs_on_workers: bool = True
    runs_users_code: bool = False
    caution_on_continuing: str | None = None

    def wrote(self, record: Provenance) -> bool:
        return (record.library or "").partition(" ")[0] == self.library


def need(module: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FairnessError(
            f"This model needs {module}, which does not import ({error}). Run `pip install {package}`."
        ) from error


def gpus() -> list[str]:
    cuda = need("torch", "torch").cuda
    return [f"cuda:{i}" for i in range(cuda.device_count())] if cuda.is_available() else []


def choose_device(device: str) -> str:
    """CUDA if there is one, else Apple's MPS, else the CPU; or the named device, if it exists."""
    available = [*gpus()]
    if need("torch", "torch").backends.mps.is_available():
        available.append("mps")
    available.append("cpu")
    chosen = {"auto": available[0], "cuda": "cuda:0"}.get(device, device)
    if chosen not in available:
        raise FairnessError(f"There is no device {device!r} here. Choose 'auto' or one of: {', '.join(available)}.")
    return chosen


def detects_in_half(device: str, asked: bool) -> bool:
    """Never on a CPU. Its bfloat16 rounds boxes by pixels, which costs small people recall and so makes a gap."""
    return asked and device != "cpu"


def precision(device: str, half: bool) -> Any:
    """A context in which the forward pass runs in half precision if asked: bfloat16 on the CPU, else float16."""
    import torch

    kind = device.partition(":")[0]
    return torch.autocast(kind, dtype=torch.bfloat16 if kind == "cpu" else torch.float16, enabled=half)


def to_device(tensor: Any, device: str) -> Any:
    return tensor.pin_memory().to(device, non_blocking=True) if device.startswith("cuda") else tensor.to(device)


def empty_pixels(shape: tuple[int, ...], device: str) -> Any:
    """A tensor of bytes to fill on the CPU, in the memory from which this device takes it most quickly."""
    import torch

    if device.startswith("cuda"):
        return torch.empty(shape, dtype=torch.uint8, pin_memory=True)
    # NumPy asks the kernel for large pages, so its new memory comes in half the time of torch's.
    return torch.from_numpy(np.empty(shape, np.uint8))


def as_fractions(pixels: Any, device: str) -> Any:
    """The tensor of `empty_pixels`, once filled, as floats from 0 to 1 on the device."""
    import torch

    if device == "cpu":
        return torch.from_numpy(pixels.numpy() / np.float32(255))
    return pixels.to(device, non_blocking=device.startswith("cuda")).float().div_(255)


def by_shape(
    batch: Sequence[Any], shape: Callable[[Any], Hashable], run: Callable[[list[Any]], list[Any]]
) -> list[Any]:
    """Run inputs of one shape together. Padding to a common shape would make a result depend on its batch."""
    groups: dict[Hashable, list[int]] = {}
    for i, item in enumerate(batch):
        groups.setdefault(shape(item), []).append(i)
    results: list[Any] = [None] * len(batch)
    for members in groups.values():
        for i, result in zip(members, run([batch[i] for i in members]), strict=True):
            results[i] = result
    return results


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def weights_digest(module: Any) -> str:
    """A digest of samples from every tensor: quick, and different for any two trained models."""
    digest = hashlib.sha256()
    for name, tensor in module.state_dict().items():
        flat = tensor.detach().reshape(-1)
        sample = flat[:: max(len(flat) // 256, 1)]
        digest.update(name.encode() + sample.float().cpu().numpy().tobytes())
    return "sampled-sha256:" + digest.hexdigest()


def box_labels(corners: np.ndarray, scores: np.ndarray, names: Sequence[str]) -> list[Label]:
    """A label for each row of corners, which are fractions of the image."""
    corners = corners.astype(float)
    boxes = np.column_stack((corners[:, :2], corners[:, 2:] - corners[:, :2])).tolist()
    return [Label(name, tuple(box), score) for name, box, score in zip(names, boxes, scores.tolist(), strict=True)]


def check_prompt(prompt: str) -> None:
    if not isinstance(prompt, str) or prompt.count("{}") != 1:
        raise FairnessError(f"The prompt {prompt!r} must hold {{}} once, where the class goes.")


def sentences(prompt: str, classes: Sequence[str]) -> list[str]:
    """The prompt with each class in it. Underscores become spaces."""
    return [prompt.replace("{}", name.replace("_", " ")) for name in classes]


def first_line(error: BaseException) -> str:
    """A library's reason for failing, without the advice that follows it."""
    return str(error).strip().partition("\n")[0]


def check_classes(wanted: Sequence[str] | None, known: Sequence[str], model: str) -> None:
    for name in wanted or ():
        if name not in known:
            raise no_such(f"class of {model} named", name, known)
