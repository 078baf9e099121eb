"""The LSTM with a Gaussian mixture for each track's next state, its tracker, and its training."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from qloom.rl import networks
from qloom.rl.learner import Learner, minimise
from qloom.stacks.jbspa.anchors import FEATURES, GUESSES, PARTS, Anchors, matched
from qloom.stacks.jbspa.radar import Radar, Tracker
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom.tracking import EKF, Looks, Motion
from qloom.tracking.belief import Filter
from qloom_model.state import Array

_HIDDEN, _STRETCH = 64, 2.5  # the most that the log of a scale can be
_TRACKS, _BATCHES, _RATE = 256, 10, 6e-3
CHANGING = 0.15  # the share of training tracks that change manoeuvre


class Predictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(FEATURES, _HIDDEN)
        self.head = networks.mlp([_HIDDEN, GUESSES * (1 + 2 * PARTS)], last_gain=0.1)

    def forward(
        self, features: torch.Tensor, memory: object = None
    ) -> tuple[list[torch.Tensor], object]:
        """From (frames, tracks, features): each guess's log weight, shifts and log scales."""
        hidden, memory = self.lstm(features, memory)
        parts = self.head(hidden).unflatten(2, (GUESSES, -1)).split([1, PARTS, PARTS], dim=3)
        weights, scales = 3 * parts[0][..., 0], _STRETCH * torch.tanh(parts[2] / _STRETCH)
        return [weights - weights.logsumexp(2, True), parts[1], scales], memory


class Learned(Filter):
    """Each part of the LSTM's mixture gets an EKF update, and the belief has the mixture's moments.

    With a generator, one part is drawn as the prior. With no network, only the `anchors` follow.
    """

    def __init__(
        self,
        network: Predictor | None,
        scenario: Scenario,
        first: Array,
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__(first, np.eye(4), Motion.white(scenario.interval_s, 0))
        self.anchors = Anchors(scenario, first)
        self._network = network
        self._memory = None
        self._rng = rng
        self._parts = EKF(first.repeat(GUESSES, axis=0), np.eye(4), self.motion)

    @torch.no_grad()
    def predict(self, turn: ArrayLike = 0) -> None:
        self.anchors.predict()
        if self._network:
            device = next(self._network.parameters()).device
            features = networks.tensor(self.anchors.features[None], device)
            mixture, self._memory = self._network(features, self._memory)
            weights, shifts, scales = (one[0].contiguous().cpu().numpy() for one in mixture)
            if self._rng:
                drawn = weights + self._rng.gumbel(size=weights.shape)
                weights = np.where(drawn == drawn.max(axis=1, keepdims=True), 0, -np.inf)
            self._parts.mean, self._parts.covariance[:] = self.anchors.corrected(
                shifts, np.exp(scales)
            )
            self._weigh(weights.astype(float))

    def update(self, looks: Looks) -> None:
        self.anchors.update(looks)
        if self._network:
            self._parts.update(Looks(*(one.repeat(GUESSES, axis=0) for one in looks)))
            self._weigh(self._weights + self._parts.log_likelihood.reshape(-1, GUESSES))

    def _weigh(self, log_weights: Array) -> None:
        self._weights = log_weights
        self.mean, self._covariance = matched(log_weights, self._parts.mean, self._parts.covariance)


def tracker(stored: Mapping[str, Array] | Predictor, seed: int | None = None) -> Tracker:
    """From a network or its parameters. With a seed, the prior is sampled."""
    network = stored if isinstance(stored, Predictor) else networks.loaded(Predictor(), stored)
    return lambda scenario, first: Learned(
        network, scenario, first, None if seed is None else np.random.default_rng(seed)
    )


class Fitting(Learner):
    """Maximum likelihood on fresh random tracks, lit at random."""

    def __init__(self, network: Predictor, scenario: Scenario, rounds: int) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._scenario = replace(scenario, frames=min(scenario.frames, 100), judged_from=1)
        super().__init__(rounds, network=torch.optim.Adam(network.parameters(), _RATE, fused=True))

    def learn(self, round_index: int, rng: np.random.Generator) -> dict[str, float]:
        self.anneal(_RATE, round_index)
        total = 0.0
        for _ in range(_BATCHES):
            features, errors, volumes = (networks.tensor(x, self._device) for x in self._batch(rng))
            (log_weights, shifts, log_scales), _ = self._network(features)
            # The mixture's negative log-likelihood, but for a constant.
            nll = (((errors - shifts) * (-log_scales).exp()).square() / 2 + log_scales).sum(3)
            loss = -(log_weights - nll - volumes).logsumexp(2).mean()
            minimise(self.optimisers["network"], loss, max_grad_norm=1)
            total += loss.item()
        return {"loss": total / _BATCHES}

    def _batch(self, rng: np.random.Generator) -> list[Array]:
        s, rows = self._scenario, []
        scenes = Scenes.random(s, _TRACKS // len(s.targets), CHANGING, rng)
        radar = Radar(s, scenes, lambda *given: Learned(None, *given), rng)
        assert isinstance(radar.belief, Learned)
        anchors, tracks = radar.belief.anchors, len(radar.gain)
        duty, usual = rng.uniform(0.15, 1, tracks), rng.uniform(0.3, 2, tracks) / radar.limits.most
        for turns in scenes.turns:
            radar.predict()
            errors, volumes = anchors.errors(np.c_[radar.truth, turns.ravel()])
            # The loss is in nats below the agile filter's own spread.
            rows.append((anchors.features, errors.clip(-30, 30), volumes - volumes[:, -1:]))
            power = (usual * rng.lognormal(0, 0.5, tracks)).clip(s.min_power, s.max_power)
            radar.light(power * (rng.random(tracks) < duty))
        return [np.array(part) for part in zip(*rows, strict=True)]
