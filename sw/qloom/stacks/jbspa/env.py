"""The radar as an environment to learn in: batched, or as Gymnasium has it."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from qloom.stacks.common import scenarios
from qloom.stacks.jbspa import radar
from qloom.stacks.jbspa.radar import Radar, Tracker
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

FEATURES, _OBS_CLIP = 9, 5  # for each target, and the most that one can be
_REWARD_SCALE_M = 100  # of the worst bound, for a reward of −1
_MAX_COST = 20  # the most that a frame can cost. A lost track's bound grows without end.


def observations(radar: Radar) -> Array:
    """(episodes, targets × FEATURES): each one's predicted state, log variances and reflection."""
    s, p = radar.scenario, radar.belief.covariance
    found = np.empty((len(p), FEATURES), np.float32)
    found[:, :4] = radar.belief.mean[:, :4] / ((1000 * s.snr_range_km, 300) * 2)
    found[:, 4:8] = np.log(p.diagonal(0, 1, 2)[:, :4] / np.square(s.first_std))
    found[:, 8] = np.log(radar.expected_gain)
    return found.clip(-_OBS_CLIP, _OBS_CLIP).reshape(radar.shape[0], -1)


class Radars:
    """Episodes side by side, as `qloom.rl` takes them. With `changing`, each is on a random scene.

    `decode` turns a radar and its (episodes, n) actions into requests for power.
    """

    def __init__(
        self,
        scenario: Scenario,
        tracker: Tracker,
        decode: Callable[[Radar, Array], Array] = lambda _, actions: actions,
        changing: float | None = None,
    ) -> None:
        self.scenario, self.steps, self._tracker = scenario, scenario.frames, tracker
        self._decode, self._changing = decode, changing

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        scenes = Scenes.listed(self.scenario).repeated(count)
        if self._changing is not None:
            scenes = Scenes.random(self.scenario, count, self._changing, rng)
        self.radar, self._bounds = Radar(self.scenario, scenes, self._tracker, rng), list[Array]()
        self.radar.predict()
        return observations(self.radar)[:, None]

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        self.power = self.radar.look(self._decode(self.radar, actions[:, 0]))
        self._bounds.append(np.sqrt(self.radar.bounds().max(axis=1)))
        if not (terminated := self.radar.frame == self.steps):
            self.radar.predict()
        rewards = -np.minimum(self._bounds[-1] / _REWARD_SCALE_M, _MAX_COST)
        obs = observations(self.radar)
        return obs[:, None], rewards[:, None], np.full(len(actions), terminated)

    def metrics(self) -> dict[str, float]:
        return {"worst_bound_m": float(np.median(self._bounds[self.scenario.judged]))}


class RadarEnv(gymnasium.Env[Array, Array]):
    """An action requests power for each target. The largest positive requests share it in
    proportion, within the limits. `info["power"]` is what was applied. The tracker estimates turns.
    """

    def __init__(self, scenario: Any = None, **changes: Any) -> None:
        scenario = scenarios.chosen(Scenario(), scenario, changes)
        self._radars, targets = Radars(scenario, radar.kalman(*radar.AGILE)), len(scenario.targets)
        self.observation_space = gymnasium.spaces.Box(-_OBS_CLIP, _OBS_CLIP, (FEATURES * targets,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (targets,))
        self._done = True

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._done = False
        return self._radars.reset(1, self.np_random)[0, 0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if (
            self._done
            or np.shape(action) != self.action_space.shape
            or not np.isfinite(action).all()
        ):
            raise QloomError("each target needs a finite request, in an episode under way")
        obs, rewards, terminated = self._radars.step(np.asarray(action)[None, None])
        self._done = bool(terminated[0])
        return obs[0, 0], float(rewards[0, 0]), self._done, False, {"power": self._radars.power[0]}


gymnasium.register("qloom/Radar-v0", f"{__name__}:RadarEnv")
