"""A tournament tree for each state, which follows its best action as single cells change."""

import numpy as np

from qloom_model.arrays import Array


class Tournament:
    """`winners[n]` is (states, actions >> n): the best action in each group of 2^n actions.

    At first the lowest of equal actions wins. Later the action that is moving up loses a tie, so
    tied actions take turns.
    """

    def __init__(self, keys: Array) -> None:
        """From the keys (states, actions), where the actions are a power of two."""
        states, actions = keys.shape
        self.keys = keys.copy()
        self.winners = [
            keys.reshape(states, -1, 1 << n).argmax(axis=2) + np.arange(0, actions, 1 << n)
            for n in range(actions.bit_length())
        ]

    def play(self, state: int, action: int, key: int) -> int:
        """Give a cell a new key, and find the state's best action."""
        keys = self.keys[state]
        keys[action] = key
        for n in range(len(self.winners) - 1):
            rival = int(self.winners[n][state, action >> n ^ 1])
            if keys[rival] >= keys[action]:
                action = rival
            self.winners[n + 1][state, action >> n + 1] = action
        return action

    @property
    def best(self) -> Array:
        """Each state's best action."""
        return np.ravel(self.winners[-1])
