"""A learner: the plain sequential algorithm."""

from typing import Any

from qloom_model import agent, environment, episode, progress, q_tables
from qloom_model.arrays import Array
from qloom_model.jit import jit
from qloom_model.q_tables import Tables
from qloom_model.state import RESET, Config, Learner, Value


@jit
def learn(
    config: Config,
    learner: Learner,
    q: Tables,
    log: Array,
    allowed: Array,
    state: int,
    reward: Value,
    terminated: bool,
    truncated: bool,
) -> tuple[int, Value, bool]:
    """Learn from what followed the last action.

    Returns the cell's table, the cell's value, and whether A was then copied to B.
    """
    table = agent.updated_table(config, learner)
    cell, alpha = (table, learner.state, learner.action), learner.alpha
    value = q_tables.read(q, *cell)
    agent.advance(config, learner, log, state, reward, terminated, truncated)
    if not config.frozen:
        value = agent.backup(config, learner, q, allowed, value, alpha, reward, terminated)
        agent.store(config, q, *cell, value)
    copied = progress.copy_due(config, learner)
    if copied:
        q_tables.copy(q)
    return table, value, copied


@jit
def run(config: Config, learner: Learner, q: Tables, log: Array, allowed: Array, env: Any) -> None:
    """Train until a limit is reached."""
    while not progress.finished(config, learner):
        if not learner.in_episode:
            episode.begin(learner, environment.step(env, learner, 0, RESET)[0])
        action = agent.act(config, learner, q, allowed)
        learn(config, learner, q, log, allowed, *environment.step(env, learner, 0, action))
