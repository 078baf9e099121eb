"""TD3 (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016) as its special case.

With several agents they are MATD3 and MADDPG (Lowe et al., 2017): an agent's critic also sees the
others' actions. Actions lie in [−1, 1].
"""

import copy
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from qloom.rl import networks
from qloom.rl.chain import Chain
from qloom.rl.learner import Adam, Envs, Learner, flattened

_MOST_NUMBERS = 1 << 26  # in the memory


@dataclass(frozen=True)
class Recipe:
    rounds: int
    episodes: int  # side by side in a round
    updates: float  # for each step of them all
    twin: bool = False  # TD3: two critics, a smoothed target and a delayed actor
    gamma: float = 0.99
    rate: float = 1e-3
    tau: float = 0.005
    noise: float = 0.1
    batch: int = 128  # steps, each with all its agents
    memory: int = 100_000  # steps


class TD3(Learner):
    def __init__(self, envs: Envs, actor: nn.Module, hidden: list[int], recipe: Recipe) -> None:
        """The actor is an `mlp`, or has one as its `trunk` and then any module as its `heads`.

        `hidden` is the critic's widths.
        """
        self.envs, self.actor, self.recipe = envs, actor, recipe
        self._act, self._device = networks.caller(actor), next(actor.parameters()).device
        sample = envs.reset(1, np.random.default_rng(0))
        (_, agents, features), parts = sample.shape, self._act(sample).shape[-1]
        widths = features + agents * parts, *hidden, 1
        critics = nn.ModuleList(networks.mlp(widths) for _ in range(1 + recipe.twin)).to(
            self._device
        )
        old_actor, old_critics = copy.deepcopy((actor, critics))
        self._steer, self._judge = (Adam(one.parameters(), recipe.rate) for one in (actor, critics))
        super().__init__(recipe.rounds, actor=self._steer, critic=self._judge)
        # A step's row for each agent: observation, action, reward, discount, next observation.
        self._parts = [features, parts, 1, 1, features]
        room = min(recipe.memory, recipe.rounds * recipe.episodes * envs.steps)
        room = min(room, _MOST_NUMBERS // (agents * sum(self._parts)))
        self.tensors |= {
            "old_actor": flattened(old_actor.parameters()),
            "old_critic": flattened(old_critics.parameters()),
            "memory": torch.zeros(room, agents, sum(self._parts), device=self._device),
            "counts": torch.zeros(2, dtype=torch.int64),  # steps stored, and updates
        }
        self._trunk, self._heads = _split(actor, self._steer)
        self._old_trunk, self._old_heads = _split(old_actor)
        self._critics = [Chain(one, self._judge) for one in critics]
        self._old_critics = list(map(Chain, old_critics))
        self._others = (torch.arange(agents)[:, None] + torch.arange(1, agents)) % agents

    @torch.no_grad()
    def learn(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        recipe, memory, losses = self.recipe, self.tensors["memory"], []
        stored, updates = self.tensors["counts"].tolist()
        seen, live = self.envs.reset(recipe.episodes, rng), np.ones(recipe.episodes, bool)
        for step in range(self.envs.steps):
            actions = self._act(seen)
            # The first round explores widely, and learns nothing.
            actions += rng.normal(0, recipe.noise if number else 1, actions.shape)
            after, rewards, ended = self.envs.step(actions := actions.clip(-1, 1))
            discounts = np.broadcast_to(recipe.gamma * ~ended[:, None], rewards.shape)
            row = seen, actions, rewards[..., None], discounts[..., None], after
            rows = networks.tensor(
                np.concatenate(row, axis=2, dtype=np.float32)[live], self._device
            )
            memory[torch.arange(stored, stored + len(rows)) % len(memory)] = rows
            seen, live, stored = after, live & ~ended, stored + len(rows)
            taken = (number - 1) * self.envs.steps + step + 1
            while number and updates < int(taken * recipe.updates):
                updates += 1
                drawn = torch.randint(
                    min(stored, len(memory)), (recipe.batch,), device=self._device
                )
                batch = memory.index_select(0, drawn)
                losses.append(self._update(batch, updates % (1 + recipe.twin) == 0))
        self.tensors["counts"][:] = torch.tensor([stored, updates])
        return self.envs.figures() | {"loss": float(sum(losses)) / max(len(losses), 1)}

    def _update(self, batch: torch.Tensor, steer: bool) -> torch.Tensor:
        seen, actions, target, discounts, after = batch.flatten(0, 1).split(self._parts, dim=1)
        if self.recipe.gamma:
            following = self._old_trunk(after)
            following = self._old_heads(following) if self._old_heads else following
            if self.recipe.twin:
                following += (0.2 * torch.randn_like(following)).clamp_(-0.5, 0.5)
                following.clamp_(-1, 1)
            inputs = self._joined(after, following, following)
            values = functools.reduce(torch.minimum, [one(inputs) for one in self._old_critics])
            target = target.addcmul(discounts, values)
        inputs = self._joined(seen, actions, actions)
        for critic in self._critics:
            errors = critic(inputs).sub_(target)
            critic.back(errors * (2 / len(errors)))
        loss = errors.square().mean()
        self._judge.descend()
        if steer:
            self._improve(seen, actions)
            self.tensors["old_actor"].lerp_(self._steer.flat, self.recipe.tau)
            self.tensors["old_critic"].lerp_(self._judge.flat, self.recipe.tau)
        return loss

    def _improve(self, seen: torch.Tensor, actions: torch.Tensor) -> None:
        """Move the actor up the first critic's slope."""
        own = terms = self._trunk(seen)
        if self._heads:
            with torch.enable_grad():
                own = self._heads(terms := terms.detach().requires_grad_())
        critic, features = self._critics[0], seen.shape[1]
        values = critic(self._joined(seen, own, actions))
        slope = critic.back(
            values.fill_(-1 / len(values)), slice(features, features + own.shape[1])
        )
        if self._heads:
            weights = list(self._heads.parameters())
            slope, *rest = torch.autograd.grad(own, [terms, *weights], slope)
            for weight, gradient in zip(weights, rest, strict=True):
                self._steer.slot(weight).copy_(gradient)
        self._trunk.back(slope)
        self._steer.descend()

    def _joined(self, seen: torch.Tensor, own: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """Each agent's observation and action, and then the next agents' actions."""
        parts = [seen, own]
        if self._others.numel():
            parts.append(
                actions.unflatten(0, (-1, len(self._others)))[:, self._others]
                .flatten(2)
                .flatten(0, 1)
            )
        return torch.cat(parts, dim=1)


def _split(actor: nn.Module, adam: Adam | None = None) -> tuple[Chain, Any]:
    return Chain(getattr(actor, "trunk", actor), adam), getattr(actor, "heads", None)
