"""The LSTM with a Gaussian mixture for each track's next state, its tracker, and its training."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
from torch.optim import Adam

from qloom.rl import networks
from qloom.rl.learner import Learner, minimise
from qloom.stacks.jbspa.hypotheses import COMPONENTS, DIM, FEATURES, Hypotheses, match_moments
from qloom.stacks.jbspa.radar import Radar, Tracker
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom.tracking import EKF, Looks, Motion
from qloom.tracking.belief import Filter
from qloom_model.arrays import Array

_HIDDEN, _MAX_LOG_SCALE = 64, 2.5
_TRACKS, _BATCHES, _LEARNING_RATE = 256, 10, 6e-3
CHANGING = 0.15  # the share of training tracks that change manoeuvre


class Predictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(FEATURES, _HIDDEN)
        self.head = networks.mlp([_HIDDEN, COMPONENTS * (1 + 2 * DIM)], last_gain=0.1)

    def forward(
        self, features: torch.Tensor, lstm_state: object = None
    ) -> tuple[list[torch.Tensor], object]:
        """From (frames, tracks, features): each component's log weight, shifts and log scales."""
        hidden, lstm_state = self.lstm(features, lstm_state)
        parts = self.head(hidden).unflatten(2, (COMPONENTS, -1)).split([1, DIM, DIM], dim=3)
        weights = 3 * parts[0][..., 0]
        scales = _MAX_LOG_SCALE * torch.tanh(parts[2] / _MAX_LOG_SCALE)
        return [weights - weights.logsumexp(2, True), parts[1], scales], lstm_state


class LSTMFilter(Filter):
    """Each component of the LSTM's mixture gets an EKF update, and their moments are matched.

    With a generator, one of them is drawn as the prior. With no network, only `hypotheses` run.
    """

    def __init__(
        self,
        network: Predictor | None,
        scenario: Scenario,
        first: Array,
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__(first, np.eye(4), Motion.white(scenario.interval_s, 0))
        self.hypotheses = Hypotheses(scenario, first)
        self._network = network
        self._lstm_state = None
        self._rng = rng
        self._ekfs = EKF(first.repeat(COMPONENTS, axis=0), np.eye(4), self.motion)

    @torch.no_grad()
    def predict(self, turn: ArrayLike = 0) -> None:
        self.hypotheses.predict()
        if self._network:
            device = next(self._network.parameters()).device
            features = networks.tensor(self.hypotheses.features[None], device)
            mixture, self._lstm_state = self._network(features, self._lstm_state)
            weights, shifts, scales = (one[0].contiguous().cpu().numpy() for one in mixture)
            if self._rng:
                drawn = weights + self._rng.gumbel(size=weights.shape)
                weights = np.where(drawn == drawn.max(axis=1, keepdims=True), 0, -np.inf)
            self._ekfs.mean, self._ekfs.covariance[:] = self.hypotheses.corrected(
                shifts, np.exp(scales)
            )
            self._collapse(weights.astype(float))

    def update(self, looks: Looks) -> None:
        self.hypotheses.update(looks)
        if self._network:
            self._ekfs.update(Looks(*(one.repeat(COMPONENTS, axis=0) for one in looks)))
            self._collapse(self._weights + self._ekfs.log_likelihood.reshape(-1, COMPONENTS))

    def _collapse(self, log_weights: Array) -> None:
        self._weights = log_weights
        self.mean, self._covariance = match_moments(
            log_weights, self._ekfs.mean, self._ekfs.covariance
        )


def tracker(stored: Mapping[str, Array] | Predictor, seed: int | None = None) -> Tracker:
    """From a network or its parameters. With a seed, the prior is sampled."""
    network = stored if isinstance(stored, Predictor) else networks.loaded(Predictor(), stored)
    return lambda scenario, first: LSTMFilter(
        network, scenario, first, None if seed is None else np.random.default_rng(seed)
    )


class MaximumLikelihood(Learner):
    """Maximum likelihood on fresh random tracks, lit at random."""

    def __init__(self, network: Predictor, scenario: Scenario, rounds: int) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._scenario = replace(scenario, frames=min(scenario.frames, 100), judged_from=1)
        super().__init__(rounds, network=Adam(network.parameters(), _LEARNING_RATE, fused=True))

    def learn(self, round_index: int, rng: np.random.Generator) -> dict[str, float]:
        self.anneal(_LEARNING_RATE, round_index)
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
        radar = Radar(s, scenes, lambda *given: LSTMFilter(None, *given), rng)
        assert isinstance(radar.belief, LSTMFilter)
        hypotheses, tracks = radar.belief.hypotheses, len(radar.gain)
        duty = rng.uniform(0.15, 1, tracks)
        median = rng.uniform(0.3, 2, tracks) / radar.limits.max_beams
        for turns in scenes.turns:
            radar.predict()
            errors, volumes = hypotheses.errors(np.c_[radar.truth, turns.ravel()])
            # The loss is in nats relative to the agile filter's own covariance.
            rows.append((hypotheses.features, errors.clip(-30, 30), volumes - volumes[:, -1:]))
            power = (median * rng.lognormal(0, 0.5, tracks)).clip(s.min_power, s.max_power)
            radar.illuminate(power * (rng.random(tracks) < duty))
        return [np.array(part) for part in zip(*rows, strict=True)]
