"""An evolution strategy (Salimans et al., 2017), for a small network and any loss."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import nn

from qloom.rl import networks
from qloom.rl.learner import Adam, Learner
from qloom_model.state import Array

# From a function of (members, rows, inputs), with a network for each member, to each one's loss.
Trial: TypeAlias = Callable[[Callable[[Array], Array], int, np.random.Generator], Array]


class Evolution(Learner):
    """Members come in mirrored pairs, and the trial should give them all the same luck."""

    def __init__(
        self, module: nn.Module, trial: Trial, rounds: int, pairs: int, spread: float, rate: float
    ) -> None:
        self._module, self._trial, self._pairs, self._spread = module, trial, pairs, spread
        self._adam, self._rate = Adam(module.parameters(), rate), rate
        super().__init__(rounds, network=self._adam)

    def learn(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        flat = self._adam.flat
        noise = torch.randn(self._pairs, len(flat), device=flat.device)
        members = flat + self._spread * torch.cat([noise, -noise])
        named = dict(self._module.named_parameters())
        parts = members.split([one.numel() for one in named.values()], dim=1)
        each = {
            key: part.reshape(-1, *named[key].shape) for key, part in zip(named, parts, strict=True)
        }
        call = torch.vmap(lambda own, rows: torch.func.functional_call(self._module, own, rows))
        losses = self._trial(
            lambda rows: call(each, networks.tensor(rows, flat.device)).cpu().numpy(),
            len(members),
            rng,
        )
        rises = networks.tensor(losses[: self._pairs] - losses[self._pairs :], flat.device)
        self._adam.rate = self._rate * (1 - number / self.rounds)
        self._adam.gradient[:] = rises @ noise / (rises.norm() + 1e-12)
        self._adam.descend()
        return {"loss": float(losses.mean())}
