"""Networks, and their parameters as plain arrays."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from qloom.support.errors import QloomError
from qloom_model.arrays import Array

M = TypeVar("M", bound=nn.Module)
_RNG_LOCK = threading.RLock()  # torch has one for the process, and a Dask worker has many threads
_SAMPLE_ROWS = 30_000


def mlp(
    widths: Sequence[int], activation: type[nn.Module] = nn.ReLU, last_gain: float = 1
) -> nn.Sequential:
    """Dense layers, of which the last has no activation."""
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(widths)]
    with torch.no_grad():
        layers[-1].weight *= last_gain
        layers[-1].bias.zero_()
    return nn.Sequential(*[part for layer in layers for part in (layer, activation())][:-1])


def arrays(name: str, module: nn.Module) -> dict[str, Array]:
    """Its parameters, each under `name/`."""
    return {f"{name}/{key}": value.cpu().numpy() for key, value in module.state_dict().items()}


def loaded(module: M, stored: Mapping[str, Array]) -> M:
    """The module, with these parameters."""
    module.load_state_dict({key: torch.from_numpy(value) for key, value in stored.items()})
    return module


def widths(stored: Mapping[str, Array], prefix: str = "") -> list[int]:
    """Those of the `mlp` whose parameters begin with the prefix."""
    shapes = [one.shape for key, one in stored.items() if key.startswith(prefix) and one.ndim == 2]
    return [shapes[0][1], *(outputs for outputs, _ in shapes)]


def caller(module: nn.Module) -> Callable[[Array], Array]:
    """The module as a function of arrays."""

    device = next(module.parameters()).device

    @torch.inference_mode()
    def call(inputs: Array) -> Array:
        return np.asarray(module(tensor(inputs, device)).cpu().numpy())

    return call


class Recorder:
    """A `caller` that keeps its rows of inputs, to calibrate an export on."""

    def __init__(self, module: nn.Module) -> None:
        self._call, self._inputs = caller(module), list[Array]()

    def __call__(self, rows: Array) -> Array:
        self._inputs.append(rows)
        return self._call(rows)

    def rows(self) -> Array:
        """A sample, with those that hold each input's extremes."""
        rows = np.concatenate(self._inputs)
        sample = np.random.default_rng(0).permutation(len(rows))[:_SAMPLE_ROWS]
        return np.asarray(rows[np.r_[rows.argmin(axis=0), rows.argmax(axis=0), sample]])


def tensor(values: Array, device: torch.device) -> torch.Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=device)


@contextmanager
def on_device(name: str = "cpu", seed: int = 0) -> Iterator[torch.device]:
    """One thread suits networks of this size, and makes a result the same on any number of
    cores. The caller's threads and random state are put back afterwards.
    """
    if name == "cuda" and not torch.cuda.is_available():
        raise QloomError("device is cuda, and torch finds no GPU; give cpu, or a torch with CUDA")
    with _RNG_LOCK, torch.random.fork_rng([0] if name == "cuda" else []):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield torch.device(name)
        finally:
            torch.set_num_threads(threads)
