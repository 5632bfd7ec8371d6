"""Loading a checkpoint with Hugging Face's transformers, from the Hub or from a folder."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.models import base

PREFIX = "hf:"
LIBRARY = "transformers"
TAKES = f"'{PREFIX}ORG/NAME' for Hugging Face"


def recognises(model: object) -> bool:
    return isinstance(model, str) and model.startswith(PREFIX)


class Checkpoint:
    """The files of one "hf:" model.

    Args:
        role: what it is to be loaded as, for messages, such as "an object detector".
    """

    def __init__(self, name: str, role: str) -> None:
        self.transformers = base.need("transformers", "transformers timm torch torchvision")
        self.name = name
        self.role = role
        self.repository = name.removeprefix(PREFIX)
        self.config = self.part(self.transformers.AutoConfig)

    def part(self, auto_class: Any) -> Any:
        """Its config, tokenizer or processor."""
        with self._explaining_failure():
            return auto_class.from_pretrained(self.repository, trust_remote_code=False)

    def network(self, auto_class: Any) -> Any:
        """Its network, in full precision whatever it was saved in."""
        with self._explaining_failure():
            network, loading = auto_class.from_pretrained(
                self.repository, dtype="float32", output_loading_info=True, trust_remote_code=False
            )
        if loading["missing_keys"]:
            raise FairnessError(
                f"{self.name} has no weights for {listing(sorted(loading['missing_keys']), 3)}, which would be random. "
                f"Use a checkpoint that was trained as {self.role}."
            )
        return network.eval()

    def identity(self, network: Any, **details: Any) -> Provenance:
        identity = Provenance(
            self.name,
            library=f"{LIBRARY} {self.transformers.__version__}",
            weights=base.weights_digest(network),
            revision=getattr(network.config, "_commit_hash", None),
            null_keys=frozenset({"revision"}),
        )
        return replace(identity, **details)

    @contextlib.contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the Hub, transformers and safetensors each fail in their own way
            raise FairnessError(
                f"{self.name} cannot be loaded as {self.role}: {base.first_line(error)} Check the name "
                "and the connection, or give 'hf:' and a local folder."
            ) from error


def input_size(image_processor: Any, shorter_side: int | None = None) -> dict[str, int]:
    """The processor's sizes by side, scaled so that the smallest is the one that the user asked for."""
    size = {side: pixels for side, pixels in dict(image_processor.size).items() if pixels}
    if shorter_side is None:
        return size
    return {side: round(pixels * shorter_side / min(size.values())) for side, pixels in size.items()}


def shape_of(inputs: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(inputs["pixel_values"].shape)


def stacked(batch: Sequence[Mapping[str, Any]], device: str) -> dict[str, Any]:
    """A processor's tensors for several pictures of one shape, as one batch on the device."""
    import torch

    return {name: base.to_device(torch.cat([item[name] for item in batch]), device) for name in batch[0]}
