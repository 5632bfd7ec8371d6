"""A model that is the user's own function or torch module: finding it, telling it from others, and borrowing it."""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import BackEnd, Model

LIBRARY = "python"
_IN_A_FILE = re.compile(r"(?P<path>.+\.py):(?P<name>\w+)")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def back_end(load: Callable[[Any, Any], Model]) -> BackEnd:
    return BackEnd(
        library=LIBRARY,
        takes="a function, a torch module, or 'FILE.py:NAME' of one",
        recognises=recognises,
        load=load,
        locate=locate,
        runs_on_workers=False,
        runs_users_code=True,
        caution_on_continuing=(
            "Your own model is known by its name, its code and its weights. If anything else that it depends on has "
            "changed since the earlier run, pass overwrite=True."
        ),
    )


def recognises(model: object) -> bool:
    if isinstance(model, str):
        return _IN_A_FILE.fullmatch(model) is not None
    return callable(model) and not inspect.isclass(model)


def locate(model: Any) -> Any:
    """The function or module itself. For "FILE.py:NAME", that file is run."""
    reference = _IN_A_FILE.fullmatch(model) if isinstance(model, str) else None
    if reference is None:
        return model
    path = Path(reference["path"]).expanduser()
    name = reference["name"]
    if not path.is_file():
        raise FairnessError(f"{path} does not exist. Check the path.")
    variables = _run_file(path.resolve())
    usable = [key for key, value in variables.items() if callable(value) and not inspect.isclass(value)]
    if inspect.isclass(variables.get(name)):
        raise FairnessError(f"{name} in {path} is a class. Build the model there, load its weights, and name that.")
    if name not in usable:
        raise no_such(f"function or torch module in {path} named", name, usable)
    return variables[name]


def _run_file(path: Path) -> dict[str, Any]:
    """Run a file as an import would. It can import the files beside it, as it could if it were run as a script."""
    spec = importlib.util.spec_from_file_location(f"fairness_model_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    sys.path.insert(0, str(path.parent))
    try:
        # Python's cached bytecode would miss an edit that is made within a second and keeps the file's length.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:  # it is the user's code, and can raise anything
        raise FairnessError(f"{path} fails when it is run: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return vars(module)


def is_module(model: object) -> bool:
    # A plain function may run where torch is not installed.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def identity(model: Any, **details: Any) -> Provenance:
    return Provenance(name_of(model), library=LIBRARY, weights=digest(model), **details)


def name_of(model: Any) -> str:
    if isinstance(model, functools.partial):
        return name_of(model.func)
    return getattr(model, "__name__", type(model).__name__)


def digest(model: Any) -> str:
    """A digest of all a module's weights; or of a function's code, with the weights of the modules that it uses."""
    summary = hashlib.sha256()
    for piece in _pieces(model):
        summary.update(piece)
    return f"sha256:{summary.hexdigest()}"


def transform_digest(transform: Any) -> str:
    """Transforms that are objects, such as torchvision's, print their settings."""
    settings = "" if inspect.isfunction(transform) else _printed(transform).decode()
    return hashlib.sha256(f"{digest(transform)} {settings}".encode()).hexdigest()[:16]


def _pieces(model: Any) -> Iterator[Any]:
    """The bytes that tell a model from others. They are the same in every process."""
    if is_module(model):
        yield from _weights(model)
    elif isinstance(model, functools.partial):
        yield from _pieces(model.func)
        for argument in (*model.args, *model.keywords, *model.keywords.values()):
            yield from _weights(argument) if is_module(argument) else [_printed(argument)]
    elif inspect.isfunction(model):
        yield from _code(model.__code__)
        variables = inspect.getclosurevars(model)
        defaults = [*(model.__defaults__ or ()), *(model.__kwdefaults__ or {}).values()]
        yield from _weights_among(dict(enumerate(defaults)))
        yield from _weights_among({**variables.globals, **variables.nonlocals})
    else:
        # A method or an object that can be called. Either may hold a module, as a transformers pipeline does.
        owner = model.__self__ if inspect.ismethod(model) else model
        function = model.__func__ if inspect.ismethod(model) else type(model).__call__
        if inspect.isfunction(function):
            yield from _pieces(function)
        yield from _weights_among({"self": owner})


def _weights_among(variables: dict[Any, Any]) -> Iterator[Any]:
    """The weights of the variables that are modules, or that have one as an attribute."""
    for name in sorted(variables):
        value = variables[name]
        if is_module(value):
            yield from _weights(value)
        elif not inspect.ismodule(value):
            for attribute in list(getattr(value, "__dict__", {}).values()):
                if is_module(attribute):
                    yield from _weights(attribute)


def _weights(module: Any) -> Iterator[Any]:
    """Every weight counts, as two checkpoints of one's own may differ in only a few."""
    import torch

    for name, value in module.state_dict().items():
        yield name.encode()
        if torch.is_tensor(value):
            dense = value.dequantize() if value.is_quantized else value.detach().to_dense()
            yield dense.cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        else:
            yield _printed(value)


def _code(code: CodeType) -> Iterator[bytes]:
    """What a function does, without its place in its file."""
    yield code.co_code
    yield " ".join(code.co_names).encode()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code(constant)
        else:
            yield _printed(constant)


def _printed(value: Any) -> bytes:
    """A value's text, without what differs between processes: addresses, and the order of a set."""
    if isinstance(value, set | frozenset):
        value = sorted(map(repr, value))
    return _ADDRESS.sub("", repr(value)).encode()


def place(module: Any, device: str) -> str:
    """The device on which a module will run. With "auto" it stays where it is, as the user may go on using it."""
    if device != "auto":
        chosen = base.choose_device(device)
        module.to(chosen)
        return chosen
    first_tensor = next(module.parameters(), next(module.buffers(), None))
    return "cpu" if first_tensor is None else str(first_tensor.device)


def as_input(tensor: Any, module: Any, device: str) -> Any:
    """A tensor on the module's device, with floats in the precision of its weights."""
    tensor = base.to_device(tensor, device)
    weights = next(module.parameters(), None)
    if weights is not None and weights.is_floating_point() and tensor.is_floating_point():
        return tensor.to(weights.dtype)
    return tensor


@contextlib.contextmanager
def predicting(module: Any) -> Iterator[None]:
    """Put a module into evaluation mode, and afterwards put each of its parts back, so that training can go on."""
    import torch

    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        # Whatever a module cached under `inference_mode` could not be used in training later.
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


@contextlib.contextmanager
def noting(where: str) -> Iterator[None]:
    """Let an error in the user's code through with its own traceback, and say on which image it arose."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This arose in {where}.")
        raise


def as_array(values: Any) -> np.ndarray:
    """A list, an array or a tensor on any device, as an array."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(values, list | tuple):
        return np.asarray([as_array(value) if hasattr(value, "detach") else value for value in values])
    return np.asarray(values)
