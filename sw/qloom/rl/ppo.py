"""PPO (Schulman et al., 2017). With several agents it is MAPPO (Yu et al., 2022): they share the
actor, and the critic sees an agent's observation beside the mean of them all.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from qloom.rl import networks
from qloom.rl.learner import Adam, Envs, Learner
from qloom_model.state import Array


@dataclass(frozen=True)
class Recipe:
    rounds: int
    episodes: int  # side by side in a round
    switches: int = (
        0  # the last so many actions are ±1, by a Bernoulli head. The rest are Gaussian.
    )
    epochs: int = 4
    batch: int = 2048  # of one agent's steps
    rate: float = 1e-3  # falls to zero over the run
    gamma: float = 0.99
    lam: float = 0.95
    clip: float = 0.2
    entropy: float = 0.01


class PPO(Learner):
    def __init__(self, envs: Envs, actor: nn.Module, hidden: list[int], recipe: Recipe) -> None:
        """The actor gives means, and then logits. `hidden` is the critic's widths."""
        self.envs, self.actor, self.recipe = envs, actor, recipe
        self._act, self._device = networks.caller(actor), next(actor.parameters()).device
        sample = envs.reset(1, np.random.default_rng(0))
        self._features = sample.shape[-1]
        self._parts = [self._act(sample).shape[-1] - recipe.switches, recipe.switches]
        self._log_spread = nn.Parameter(torch.full(self._parts[:1], -0.7, device=self._device))
        self._critic = networks.mlp([2 * sample.shape[-1], *hidden, 1]).to(self._device)
        self._steer = Adam([*actor.parameters(), self._log_spread], recipe.rate)
        self._judge = Adam(self._critic.parameters(), recipe.rate)
        super().__init__(recipe.rounds, actor=self._steer, critic=self._judge)
        self._scale = self.tensors["scale"] = torch.tensor(
            [0.0, 1], device=self._device
        )  # of returns

    def learn(self, number: int, rng: np.random.Generator) -> dict[str, float]:
        recipe, features = self.recipe, self._features
        self._steer.rate = self._judge.rate = recipe.rate * (1 - number / self.rounds)
        with torch.no_grad():
            views, actions, advantages, returns = self._gather(rng)
            self._rescale(returns, 0.1 if number else 1)
            returns = (returns - self._scale[0]) / self._scale[1]
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
            before = self._log_chance(views[:, :features], actions)[0]
            rows = torch.cat([views, actions, torch.stack([before, advantages, returns], 1)], 1)
        losses = []
        for _ in range(recipe.epochs):
            for batch in rows[torch.randperm(len(rows))].chunk(-(-len(rows) // recipe.batch)):
                views, actions, rest = batch.split([2 * features, sum(self._parts), 3], dim=1)
                before, advantages, returns = rest.T.contiguous()
                now, entropy = self._log_chance(views[:, :features], actions)
                ratios = (now - before).exp()
                clipped = ratios.clamp(1 - recipe.clip, 1 + recipe.clip)
                gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
                self._steer.minimise(-gain - recipe.entropy * entropy, most=0.5)
                loss = nn.functional.mse_loss(self._critic(views)[:, 0], returns)
                self._judge.minimise(loss, most=0.5)
                losses.append(loss.detach() - gain.detach())
        return self.envs.figures() | {"loss": float(torch.stack(losses).mean())}

    def _gather(self, rng: np.random.Generator) -> list[torch.Tensor]:
        """Play the episodes, and give a row for each agent's step: the critic's view of it, its
        action, its advantage and its return.
        """
        recipe, (moves, switches) = self.recipe, self._parts
        seen, steps, live = (
            [self.envs.reset(recipe.episodes, rng)],
            [],
            np.ones(recipe.episodes, bool),
        )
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
        values = (self._critic(views)[..., 0] * self._scale[1] + self._scale[0]).cpu().numpy()
        advantages = estimated(rewards, values, recipe.gamma * going[..., None], recipe.lam)
        parts = actions, advantages, advantages + values[:-1]
        kept = torch.as_tensor(counted, device=self._device)
        tensors = views[:-1], *(networks.tensor(part, self._device) for part in parts)
        return [one[kept].flatten(0, 1) for one in tensors]

    def _rescale(self, returns: torch.Tensor, pace: float) -> None:
        """Follow the returns' mean and spread, and keep the critic's values as they were."""
        old, last = self._scale.clone(), self._critic[-1]
        self._scale.lerp_(torch.stack([returns.mean(), returns.std(correction=0) + 1e-4]), pace)
        assert isinstance(last, nn.Linear)
        last.weight.mul_(old[1] / self._scale[1])
        last.bias.copy_((last.bias * old[1] + old[0] - self._scale[0]) / self._scale[1])

    def _log_chance(
        self, seen: torch.Tensor, actions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Of each row's actions, and the mean entropy. Both are but for a constant."""
        # Torch is far faster along the long axis.
        means, logits = self.actor(seen).T.contiguous().split(self._parts)
        moves, switches = actions.T.contiguous().split(self._parts)
        misfits = ((moves - means) * (-self._log_spread).exp()[:, None]).square().sum(0)
        chances = nn.functional.logsigmoid(switches * logits).sum(0) - misfits / 2
        doubt = nn.functional.softplus(logits) - logits * logits.sigmoid()
        return chances - self._log_spread.sum(), self._log_spread.sum() + doubt.sum() / len(seen)


def estimated(rewards: Array, values: Array, discounts: Array, lam: float) -> Array:
    """Generalised advantages. `values` has one more step, and a termination's discount is 0."""
    advantages = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += lam * discounts[step] * advantages[step + 1]
    return np.asarray(advantages)
