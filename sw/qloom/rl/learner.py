"""What every learner is, its checkpoint, and the environments that it learns in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from qloom.support.errors import QloomError
from qloom_model.arrays import Array

FORMAT_VERSION = 2


class Envs(Protocol):
    """Episodes side by side. All agents share one policy, and act together."""

    steps: int  # in an episode

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """Begin so many, and give (episodes, agents, features) observations."""

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Observations, (episodes, agents) rewards, and (episodes,) whether each has terminated.

        One that has is stepped on with the rest, and what it gives then is ignored.
        """

    def metrics(self) -> dict[str, float]:
        """Of the episodes just played, for the log."""


class Learner(ABC):
    """All that lasts from one round to the next is in `optimisers` and `tensors`.

    A checkpoint has each tensor as `name/index`, and its optimiser's state as `name/index/key`.
    """

    def __init__(self, rounds: int, **optimisers: Optimizer) -> None:
        self.rounds, self.optimisers = rounds, optimisers
        self.tensors = {name: _parameters(one) for name, one in optimisers.items()}

    @abstractmethod
    def learn(self, round_index: int, rng: np.random.Generator) -> dict[str, float]:
        """One round. Gives metrics for the log, the loss among them."""

    def run(self, round_index: int, rng: np.random.Generator) -> dict[str, float]:
        """The same, with torch's randomness drawn from the round's."""
        torch.manual_seed(int(rng.integers(2**63)))
        return self.learn(round_index, rng)

    def anneal(self, learning_rate: float, round_index: int) -> None:
        """Lower every learning rate from this one, in a straight line to zero at the run's end."""
        for optimiser in self.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = learning_rate * (1 - round_index / self.rounds)

    def state(self) -> dict[str, Array]:
        state = {"format_version": torch.tensor(FORMAT_VERSION)}
        for name, tensors in self.tensors.items():
            state |= {f"{name}/{index}": tensor for index, tensor in enumerate(tensors)}
        for name, optimiser in self.optimisers.items():
            for index, entries in optimiser.state_dict()["state"].items():
                state |= {f"{name}/{index}/{key}": value for key, value in entries.items()}
        return {key: tensor.numpy(force=True) for key, tensor in state.items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        if (version := state.get("format_version", 1)) > FORMAT_VERSION:
            raise QloomError(f"a checkpoint has the format version {version}; upgrade qloom")
        state = self._migrated(state) if version == 1 else state
        saved = {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()}
        for key, array in state.items():
            match key.split("/"):
                case name, index:
                    self.tensors[name][int(index)].detach().copy_(torch.from_numpy(array))
                case name, index, entry:
                    saved[name]["state"].setdefault(int(index), {})[entry] = torch.tensor(array)
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(saved[name])

    def _migrated(self, old: Mapping[str, Array]) -> dict[str, Array]:
        """Version 1 has a name's tensors end to end in one array, and likewise Adam's moments."""
        state: dict[str, Array] = {}
        for name, tensors in self.tensors.items():
            flat = {"": old[f"{name}_flat" if name in self.optimisers else name]}
            if name in self.optimisers:
                flat["/exp_avg"], flat["/exp_avg_sq"] = old[f"{name}_moments"]
                state |= {f"{name}/{n}/step": old[f"{name}_count"] for n in range(len(tensors))}
            ends = np.cumsum([tensor.numel() for tensor in tensors])
            for suffix, array in flat.items():
                for index, part in enumerate(np.split(array.ravel(), ends[:-1])):
                    state[f"{name}/{index}{suffix}"] = part.reshape(tensors[index].shape)
        return state


def minimise(optimiser: Optimizer, loss: torch.Tensor, max_grad_norm: float | None = None) -> None:
    """One step down the loss. Autograd skips the parameters that are not this optimiser's."""
    parameters = _parameters(optimiser)
    optimiser.zero_grad()
    torch.autograd.backward(loss, inputs=parameters)
    if max_grad_norm:
        nn.utils.clip_grad_norm_(parameters, max_grad_norm, foreach=True)
    optimiser.step()


def _parameters(optimiser: Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]
