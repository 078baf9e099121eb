"""PPO (Schulman et al., 2017). With several agents it is MAPPO (Yu et al., 2022): they share the
actor, and the critic sees an agent's observation beside the mean of them all.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from qloom.rl import networks
from qloom.rl.chain import Chain
from qloom.rl.learner import Adam, Envs, Learner
from qloom_model.state import Array


@dataclass(frozen=True)
class Recipe:
    rounds: int
    episodes: int  # side by side in a round
    switches: int = 0  # the last so many actions are ±1 by a Bernoulli head, and the rest Gaussian
    epochs: int = 4
    batch: int = 2048  # of one agent's steps
    rate: float = 1e-3  # falls to zero over the run
    gamma: float = 0.99
    lam: float = 0.95
    clip: float = 0.2
    entropy: float = 0.01


class PPO(Learner):
    def __init__(self, envs: Envs, actor: nn.Module, hidden: list[int], recipe: Recipe) -> None:
        """The actor is an `mlp` of means and then logits. `hidden` is the critic's widths."""
        self.envs, self.actor, self.recipe = envs, actor, recipe
        self._act, self._device = networks.caller(actor), next(actor.parameters()).device
        sample = envs.reset(1, np.random.default_rng(0))
        self._features = sample.shape[-1]
        self._parts = [self._act(sample).shape[-1] - recipe.switches, recipe.switches]
        self._log_spread = nn.Parameter(torch.full(self._parts[:1], -0.7, device=self._device))
        self._critic = networks.mlp([2 * sample.shape[-1], *hidden, 1]).to(self._device)
        self._steer = Adam([*actor.parameters(), self._log_spread], recipe.rate)
        self._judge = Adam(self._critic.parameters(), recipe.rate)
        self._policy, self._value = Chain(actor, self._steer), Chain(self._critic, self._judge)
        super().__init__(recipe.rounds, actor=self._steer, critic=self._judge)
        # The returns' mean and spread.
        self._scale = self.tensors["scale"] = torch.tensor([0.0, 1], device=self._device)

    @torch.no_grad()
    def learn(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        recipe = self.recipe
        self._steer.rate = self._judge.rate = recipe.rate * (1 - number / self.rounds)
        views, actions, advantages, returns = self._gather(rng)
        self._rescale(returns, 0.1 if number else 1)
        returns = (returns - self._scale[0]) / self._scale[1]
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        outputs = torch.cat(
            [self.actor(some[:, : self._features]) for some in views.split(recipe.batch)]
        )
        before = self._log_chance(outputs.T.contiguous(), actions.T.contiguous())[0]
        rest = torch.cat([actions, torch.stack([before, advantages, returns], 1)], 1)
        size, losses = min(recipe.batch, len(views)), []
        for _ in range(recipe.epochs):  # each leaves out the odd rows, and so other ones
            order = torch.randperm(len(views), device=self._device)[: len(views) // size * size]
            for some in order.split(size):
                losses.append(
                    self._update(
                        views.index_select(0, some), rest.index_select(0, some).T.contiguous()
                    )
                )
        return self.envs.figures() | {"loss": float(torch.stack(losses).mean())}

    def _update(self, views: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        """One step on a batch, down the clipped objective and the critic's squared error."""
        recipe, (moves, _), (before, advantages, returns) = self.recipe, self._parts, columns[-3:]
        outputs = self._policy(views[:, : self._features]).T.contiguous()
        now, errors, surprises = self._log_chance(outputs, columns[:-3])
        gains = (now - before).exp_().mul_(advantages)
        # The loss's slope by each log chance. It is zero where the clip holds.
        slopes = gains * (gains < advantages + recipe.clip * advantages.abs()) / -len(views)
        logits = outputs[moves:]
        doubts = logits * logits.sigmoid() * (-logits).sigmoid() * (recipe.entropy / len(views))
        by_outputs = torch.cat(
            [slopes * errors / self._log_spread.exp()[:, None], slopes * surprises + doubts]
        )
        self._policy.back(by_outputs.T.contiguous())
        self._steer.slot(self._log_spread).copy_((errors.square() - 1) @ slopes - recipe.entropy)
        self._steer.descend(most=0.5)
        misses = self._value(views).sub_(returns[:, None])
        self._value.back(misses * (2 / len(views)))
        self._judge.descend(most=0.5)
        return torch.sub(misses.square().mean(), gains.mean())

    def _gather(self, rng: np.random.Generator) -> list[torch.Tensor]:
        """Play the episodes, and give a row for each agent's step: the critic's view of it, its
        action, its advantage and its return.
        """
        recipe, (moves, switches) = self.recipe, self._parts
        seen = [self.envs.reset(recipe.episodes, rng)]
        steps = []
        live = np.ones(recipe.episodes, bool)
        shape, spread = (self.envs.steps, *seen[0].shape[:2]), self._log_spread.exp().cpu().numpy()
        # A logit plus logistic noise is positive with the sigmoid's chance.
        for noise in np.concatenate(
            [rng.normal(0, spread, (*shape, moves)), rng.logistic(size=(*shape, switches))], 3
        ):
            actions = self._act(seen[-1]) + noise
            actions[..., moves:] = np.sign(actions[..., moves:])
            after, rewards, ended = self.envs.step(actions)
            seen.append(after)
            steps.append((actions, rewards, live, live := live & ~ended))
        actions, rewards, counted, going = map(np.array, zip(*steps, strict=True))
        own = networks.tensor(np.array(seen), self._device)
        views = torch.cat([own, own.mean(2, keepdim=True).expand_as(own)], 3)
        scaled = torch.cat(
            [self._critic(some)[:, 0] for some in views.flatten(0, 2).split(recipe.batch)]
        )
        values = (scaled * self._scale[1] + self._scale[0]).view(views.shape[:3]).cpu().numpy()
        advantages = estimated(rewards, values, recipe.gamma * going[..., None], recipe.lam)
        parts = actions, advantages, advantages + values[:-1]
        kept = torch.as_tensor(np.flatnonzero(counted), device=self._device)
        tensors = views[:-1], *(networks.tensor(part, self._device) for part in parts)
        return [one.flatten(0, 1).index_select(0, kept).flatten(0, 1) for one in tensors]

    def _rescale(self, returns: torch.Tensor, pace: float) -> None:
        """Follow the returns' mean and spread, and keep the critic's values as they were."""
        old, last = self._scale.clone(), self._critic[-1]
        self._scale.lerp_(torch.stack([returns.mean(), returns.std(correction=0) + 1e-4]), pace)
        assert isinstance(last, nn.Linear)
        last.weight.mul_(old[1] / self._scale[1])
        last.bias.copy_((last.bias * old[1] + old[0] - self._scale[0]) / self._scale[1])

    def _log_chance(self, outputs: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Of (parts, rows) actions, but for a constant. Also each move's error in spreads, and each
        switch's slope by its logit.
        """
        (means, logits), (moves, switches) = outputs.split(self._parts), actions.split(self._parts)
        errors, agreed = (moves - means) / self._log_spread.exp()[:, None], switches * logits
        chances = nn.functional.logsigmoid(agreed).sum(0) - errors.square().sum(0) / 2
        return chances - self._log_spread.sum(), errors, switches * (-agreed).sigmoid()


def estimated(rewards: Array, values: Array, discounts: Array, lam: float) -> Array:
    """Generalised advantages. `values` has one more step, and a termination's discount is 0."""
    advantages = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += lam * discounts[step] * advantages[step + 1]
    return np.asarray(advantages)
