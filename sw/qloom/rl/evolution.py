"""An evolution strategy (Salimans et al., 2017), for a small network and any loss."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import nn
from torch.optim import Adam

from qloom.rl import networks
from qloom.rl.learner import Learner, minimise
from qloom_model.arrays import Array

# From a function of (members, rows, inputs), with a network for each member, to each one's loss.
Objective: TypeAlias = Callable[[Callable[[Array], Array], int, np.random.Generator], Array]


class Evolution(Learner):
    """Members come in mirrored pairs θ ± σε. The objective should give all the same noise."""

    def __init__(
        self,
        module: nn.Module,
        objective: Objective,
        rounds: int,
        pairs: int,
        sigma: float,
        learning_rate: float,
    ) -> None:
        self._module, self._objective = module, objective
        self._pairs, self._sigma, self._learning_rate = pairs, sigma, learning_rate
        super().__init__(rounds, network=Adam(module.parameters(), learning_rate, fused=True))

    def learn(self, round_index: int, rng: np.random.Generator) -> dict[str, float]:
        self.anneal(self._learning_rate, round_index)
        theta = nn.utils.parameters_to_vector(self._module.parameters())
        noise = torch.randn(self._pairs, len(theta), device=theta.device)
        members = theta.detach() + self._sigma * torch.cat([noise, -noise])
        losses = self._objective(self._batched(members), len(members), rng)
        # ∇L ∝ Σ (L(θ + σε) − L(θ − σε)) ε, which is the gradient of this surrogate loss.
        differences = networks.tensor(losses[: self._pairs] - losses[self._pairs :], theta.device)
        surrogate = differences @ noise / (differences.norm() + 1e-12) @ theta
        minimise(self.optimisers["network"], surrogate)
        return {"loss": float(losses.mean())}

    def _batched(self, members: torch.Tensor) -> Callable[[Array], Array]:
        """The networks whose parameters are these rows, as one function."""
        named = dict(self._module.named_parameters())
        parts = members.split([one.numel() for one in named.values()], dim=1)
        each = {
            key: part.reshape(-1, *named[key].shape) for key, part in zip(named, parts, strict=True)
        }
        call = torch.vmap(lambda own, rows: torch.func.functional_call(self._module, own, rows))
        return lambda rows: call(each, networks.tensor(rows, members.device)).cpu().numpy()
