"""The game as a PettingZoo parallel environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from qloom.stacks.common import scenarios
from qloom.stacks.pursuit import game, states
from qloom.stacks.pursuit.settings import Scenario
from qloom.support.errors import QloomError
from qloom_model.arrays import Array


class PursuitEnv(ParallelEnv):
    """A tracker sees the x and y of itself, the next three and the target. Each step costs it 1.

    Its actions are right, down, left, up and stay. `changes` are keys of the scenario.
    """

    metadata: ClassVar = {"name": "qloom_pursuit_v0", "render_modes": ["ansi"]}

    def __init__(
        self, scenario: Any = None, render_mode: str | None = None, **changes: Any
    ) -> None:
        self.scenario = scenarios.chosen(Scenario(), scenario, changes)
        self.render_mode = render_mode
        self.possible_agents, self.agents = [f"tracker_{n}" for n in range(4)], list[str]()
        self._grid, self._rng = game.Grid.of(self.scenario), np.random.default_rng()
        self.state_space = spaces.MultiDiscrete(list(self._grid[:2] * 5))
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.state_space)
        self.action_spaces = {
            name: spaces.Discrete(states.ACTIONS) for name in self.possible_agents
        }

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], ...]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self._cells, self._steps = game.starts(self._grid, 1, self._rng)[0], 0
        self.agents = list(self.possible_agents)
        return self._observations(), {name: {} for name in self.agents}

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        names = self.agents
        if not names or any(actions.get(name) not in range(states.ACTIONS) for name in names):
            raise QloomError("each tracker needs an action from 0 to 4, in an episode under way")
        for agent, name in enumerate(names):
            game.move(self._grid, self._cells, agent, int(actions[name]))
        evades = self.scenario.target == "evader"
        caught = game.finish_step(self._grid, self._cells, evades, self._rng.random())
        self._steps += 1
        truncated = not caught and self._steps >= self._grid.max_steps
        self.agents = [] if caught or truncated else names
        shared = (dict.fromkeys(names, value) for value in (-1.0, caught, truncated))
        return self._observations(), *shared, {name: {} for name in names}

    def state(self) -> Array:
        return np.array(self._cells).ravel()

    def render(self) -> str:
        rows = np.full((self._grid.height, self._grid.width), ".")
        rows[self._cells[:, 1], self._cells[:, 0]] = list("0123T")
        return "\n".join(map("".join, rows))

    def _observations(self) -> dict[str, Array]:
        return {
            name: self._cells[[*np.roll(range(4), -agent), game.TARGET]].ravel()
            for agent, name in enumerate(self.possible_agents)
        }
