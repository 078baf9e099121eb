"""The RTL learns Blackjack from Gymnasium through its stream ports, and then plays it frozen."""

from typing import Any

import gymnasium
import numpy as np

from qloom.hw.driver import Driver
from qloom.hw.parameters import Parameters
from qloom.hw.streams import Action, Observation
from qloom.hw.verilated import Verilated
from qloom.tabular import job
from qloom.tabular.formats import QFormat

ACTORS, LEARN, PLAY = 32, 100_000, 30_000
SHAPE = 32, 11, 2  # the player's sum, the dealer's card, and whether an ace counts as 11
Q_FORMAT = QFormat(bits=24, fraction_bits=20)

games = [gymnasium.make("Blackjack-v1") for _ in range(ACTORS)]
for seed, game in enumerate(games):
    game.reset(seed=seed)
winnings: list[float] = []


def state(hand: Any) -> int:
    return int(np.ravel_multi_index(hand, SHAPE))


def answer(beat: Action) -> Observation:
    """Each slot plays at its own table."""
    game = games[beat.slot]
    if beat.reset:
        return Observation(beat.slot, state(game.reset()[0]))
    hand, reward, terminated, truncated, _ = game.step(beat.action)
    if terminated:
        winnings.append(float(reward))
        hand, _ = game.reset()
    code = round(float(reward) * 2**Q_FORMAT.fraction_bits)
    return Observation(beat.slot, state(hand), code, terminated, truncated)


def play(until: int) -> float:
    """Run up to so many steps in all, and give the mean winnings of a hand."""
    winnings.clear()
    driver.start(until)
    core.serve(answer)
    driver.finish()
    return float(np.mean(winnings))


states = int(np.prod(SHAPE))
core = Verilated(Parameters(states, actions=2, slots=ACTORS, q_bits=Q_FORMAT.bits, shared=True))
driver = Driver(core)
driver.load(job.outside(states, 2, Q_FORMAT, actors=ACTORS, updates=LEARN, alpha=(0.3, 0.005)))
print(f"While it learns and explores, a hand is worth {play(LEARN):+.3f}")
driver.set("frozen", 1)
print(f"Frozen, a hand is worth {play(LEARN + PLAY):+.3f}")
