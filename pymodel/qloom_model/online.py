"""The online learner. It counts steps and names no clock, so timing never changes a result.

Each step chooses the action first and learns afterwards. The random word then leaps. The word
before the leap chooses the action, and the word after it serves the update:

    before:  31..16 the action to try   15..0 against ε
    after:   23..16 and 7..0 the rounding noise   0 `double` updates B
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from qloom_model.arrays import Array
from qloom_model.online_tournament import Tournament
from qloom_model.rules import Controls
from qloom_model.state import FRACTION_BITS, ONE, Value

MEAN_SHIFT = 10  # each reward moves the running mean 2^-10 of the way
_WORD = 0xFFFFFFFF


class Build(NamedTuple):
    """What is fixed when the learner is built. γ has 16 fraction bits."""

    q_bits: int
    controls: Controls
    gamma: int
    target_period: int
    ask_reset: bool
    seed: int  # the first random word


class Beat(NamedTuple):
    """What the learner sends."""

    state: int
    action: int
    reset: bool


class _Update(NamedTuple):
    table: int
    state: int
    action: int
    target: int


def leap(word: int) -> int:
    """The next word of the LFSR b[n+32] = b[n] ^ b[n+3] ^ b[n+10] ^ b[n+14]."""
    new = word ^ word >> 3 ^ word >> 10 ^ word >> 14
    # The last 14 steps also tap the bits that the first steps made.
    return (new ^ new << 29 ^ new << 22 ^ new << 18) & _WORD


def discount(value: Value, gamma: int) -> Value:
    """γ·V, rounded to nearest."""
    return value - ((ONE - gamma) * value + ONE // 2 >> FRACTION_BITS)


class OnlineLearner:
    """Send `beat` to the plant, give its answer to `step`, and go on for ever.

    `alpha`, `epsilon` and `frozen` may change between steps.
    """

    def __init__(
        self, build: Build, codes: Array, allowed: Array, alpha: int, epsilon: int
    ) -> None:
        """From the first table's codes and the actions that exist, both (states, actions)."""
        self.build, self.alpha, self.epsilon, self.frozen = build, alpha, epsilon, False
        self.states, self.actions = allowed.shape
        rounds = max(1, (self.actions - 1).bit_length())
        self.delay = rounds + 3  # steps from an observation to the first action that it can change
        padding = (0, 0), (0, (1 << rounds) - self.actions)
        self.allowed = np.pad(allowed.astype(bool), padding)

        # The lowest code marks a missing action, so where there is one no value may have it.
        self._top = (1 << build.q_bits - 1) - 1
        self._bottom = -self._top - int(self.allowed.all())
        codes = np.clip(np.pad(codes.astype(np.int64), padding), self._bottom, self._top)
        table = np.where(self.allowed, codes, -self._top - 1)
        self.tables = np.stack([table] * (2 if build.controls.double else 1))

        self.acting = Tournament(self.tables.sum(axis=0))
        self.choosing = [Tournament(one) for one in self.tables if build.controls.double]
        self.greedy = self.acting.best.copy()
        values = np.where(self.allowed, discount(table, build.gamma), 0)
        if not build.controls.on_policy:
            values = values[np.arange(self.states), self.greedy]
        self.values = np.stack([values] * len(self.tables))  # γ·V, for an update of each table
        self._target = self.values.copy() if build.controls.target else self.values

        self.word, self._step = build.seed, 0
        self._update: _Update | None = None
        self._due = defaultdict[int, list[tuple[Array, tuple[int, ...], int]]](list)
        self.reset()

    def reset(self) -> None:
        """Start the loop again, and clear the counters. Everything else stays."""
        self.beat, self._acted = Beat(0, 0, self.build.ask_reset), False
        self.clear()

    def clear(self) -> None:
        """Zero the counters and the running mean."""
        self.counts, self._reward_sum = Counter[str](), 0

    @property
    def mean_reward(self) -> int:
        """The running mean of the rewards, as a code."""
        return self._reward_sum >> MEAN_SHIFT

    def step(self, state: int, reward: int, terminated: bool, truncated: bool) -> Beat:
        """Take the answer to `beat`, and give the next one."""
        last = self.beat
        if last.reset:
            reward, terminated, truncated = 0, False, False
        truncated = truncated and not terminated
        known = state < self.states
        good = known and -self._top - 1 <= reward <= self._top
        rewarded = good and self._acted and bool(self.allowed[last.state, last.action])
        learns = rewarded and not self.frozen

        beat = Beat(state, self._choose(state), False) if known else last._replace(reset=False)
        self.word = leap(self.word)
        self._finish_update()
        if learns:
            self._update = self._begin_update(last, reward, None if terminated else beat)
        self._end_step()

        self.counts["steps"] += 1
        self.counts["updates"] += learns
        self.counts["episodes"] += terminated or truncated
        self.counts["bad_observations"] += not good
        if rewarded:
            self._reward_sum += reward - self.mean_reward
        self.beat, self._acted = Beat(0, 0, True) if truncated else beat, known and not truncated
        return self.beat

    def _choose(self, state: int) -> int:
        pick = (self.word >> FRACTION_BITS) * self.actions >> FRACTION_BITS
        explores = not self.frozen and self.word % ONE < self.epsilon
        return pick if explores and self.allowed[state, pick] else int(self.greedy[state])

    def _begin_update(self, last: Beat, reward: int, following: Beat | None) -> _Update:
        """Find the target, r + γ·V."""
        table, exact = self.word & 1 if self.build.controls.double else 0, reward
        if following is not None:
            value = self._target[table, following.state]
            exact += int(value[following.action] if self.build.controls.on_policy else value)
        self.counts["saturations"] += not -self._top - 1 <= exact <= self._top
        return _Update(table, last.state, last.action, max(self._bottom, min(exact, self._top)))

    def _finish_update(self) -> None:
        """Move the last step's cell towards its target."""
        if self._update is None:
            return
        (table, state, action, target), self._update = self._update, None
        noise = self.word >> 8 & 0xFF00 | self.word & 0xFF
        old = int(self.tables[table, state, action])
        change = self.alpha * (target - old) + noise >> FRACTION_BITS
        self.tables[table, state, action] = old + change
        self._refresh(state, action)

    def _refresh(self, state: int, action: int) -> None:
        """Work out what follows from a cell's new value, and when later steps will see it."""
        cell, controls = self.tables[:, state, action].tolist(), self.build.controls
        best = self.acting.play(state, action, sum(cell))
        played = self._due[self._step + self.delay - 2]
        played.append((self.greedy, (state,), best))
        if controls.on_policy:
            value = discount(cell[0], self.build.gamma)
            self._due[self._step + 1].append((self.values, (0, state, action), value))
            return
        for table in range(len(cell)):
            if controls.double:
                best = self.choosing[table].play(state, action, cell[table])
            value = discount(int(self.tables[-1 - table, state, best]), self.build.gamma)
            played.append((self.values, (table, state), value))

    def _end_step(self) -> None:
        if self.build.controls.target:
            copied = self._step % self.build.target_period
            if copied < self.states:
                self._target[0, copied] = self.values[0, copied]
        for memory, index, value in self._due.pop(self._step, []):
            memory[index] = value
        self._step += 1
