"""What every learner is, and the environments that it learns in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from qloom_model.state import Array

_USUAL: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_USUAL |= {"fused": True, "amsgrad": False, "maximize": False}


class Envs(Protocol):
    """Episodes side by side. All agents share one policy, and act together."""

    steps: int  # in an episode

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """Begin so many, and give (episodes, agents, features) observations."""

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Observations, (episodes, agents) rewards, and (episodes,) whether each has terminated.

        One that has is stepped on with the rest, and what it gives then is ignored.
        """

    def figures(self) -> dict[str, float]:
        """Of the episodes just played, for the log."""


class Adam:
    """torch's fused Adam, with all the parameters and their gradients in one tensor each.

    For small networks, a call for each parameter takes longer than the arithmetic.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        self.parameters, self.rate = list(parameters), rate
        self.flat = flattened(self.parameters)
        self.moments, self.count = self.flat.new_zeros(2, len(self.flat)), self.flat.new_zeros(())
        self.gradient, (first, second) = torch.zeros_like(self.flat), self.moments
        self._lists: Any = [self.flat], [self.gradient], [first], [second], [], [self.count]

    def slot(self, parameter: torch.Tensor) -> torch.Tensor:
        """Its part of `gradient`."""
        return self.gradient.as_strided(
            parameter.shape, parameter.stride(), parameter.storage_offset()
        )

    def minimise(self, loss: torch.Tensor, most: float | None = None) -> None:
        """One step, by autograd."""
        gradients = torch.autograd.grad(loss, self.parameters)
        torch.cat([one.reshape(-1) for one in gradients], out=self.gradient)
        self.descend(most)

    def descend(self, most: float | None = None) -> None:
        """One step down `gradient`, which is first shortened if it is longer than `most`."""
        if most:
            self.gradient *= (most / self.gradient.norm()).clamp_(max=1)
        adam(*self._lists, lr=self.rate, **_USUAL)


class Learner(ABC):
    """All that lasts from one round to the next is in `tensors`."""

    def __init__(self, rounds: int, **optimisers: Adam) -> None:
        self.rounds, self.tensors = rounds, dict[str, torch.Tensor]()
        for name, optimiser in optimisers.items():
            for part in "flat", "moments", "count":
                self.tensors[f"{name}_{part}"] = getattr(optimiser, part)

    @abstractmethod
    def learn(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        """One round. Gives figures for the log, the loss among them."""

    def run(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        """The same, with torch's randomness drawn from the round's."""
        torch.manual_seed(int(rng.integers(2**63)))
        return self.learn(number, rng)

    def state(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy() for name, tensor in self.tensors.items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, tensor in self.tensors.items():
            tensor.copy_(torch.from_numpy(state[name]))


def flattened(parameters: Iterable[nn.Parameter]) -> torch.Tensor:
    """One tensor, of which the parameters become views."""
    parameters = list(parameters)
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat
