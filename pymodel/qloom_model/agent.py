"""The learning step. Every backend in Python, and the scoreboard, go through `act` and `learn`.

The agent's random word leaps once for each action. An update and the action after it share a word:

    63    62..48      47..32          31..16          15..0
    coin  tie-break   rounding noise  action to try   against ε
"""

from qloom_model import episode, progress, q_tables, schedule
from qloom_model.bootstrap import bootstrap
from qloom_model.egreedy import GREEDY, egreedy
from qloom_model.jit import index, jit
from qloom_model.lfsr import leap
from qloom_model.policy import greedy
from qloom_model.q_tables import Tables
from qloom_model.schedule import GUARD_BITS
from qloom_model.state import DOUBLE, ONE, Array, Config, Learner, Value
from qloom_model.update import NEAREST, update

_NOISE, _TIE, _COIN = 32, 48, 63


@jit
def act(config: Config, learner: Learner, q: Tables, allowed: Array) -> int:
    """Choose the action in the learner's state."""
    word, state = learner.agent_rng, learner.state
    action = egreedy(word, learner.epsilon >> GUARD_BITS, config.actions, allowed[index(state)])
    if action == GREEDY:
        action = greedy(config.rule, q, state, word >> _TIE)
    learner.action = action
    learner.agent_rng = leap(word)
    return action


@jit
def learn(
    config: Config,
    learner: Learner,
    q: Tables,
    log: Array,
    state: int,
    reward: Value,
    terminated: bool,
    truncated: bool,
) -> tuple[int, Value, bool]:
    """Learn from what followed the last action.

    Returns the table written, the value written, and whether A was then copied to B.
    """
    word = learner.agent_rng
    table = (word >> _COIN) & 1 if config.rule == DOUBLE else q_tables.A
    value, saturated = update(
        q_tables.read(q, table, learner.state, learner.action),
        reward,
        0 if terminated else bootstrap(config.rule, q, state, table, word >> _TIE),
        learner.alpha >> GUARD_BITS,
        learner.gamma,
        NEAREST if config.nearest else (word >> _NOISE) & (ONE - 1),
        config.q_bits,
    )
    q_tables.write(q, table, learner.state, learner.action, value)
    if config.rule == DOUBLE:
        other = q_tables.read(q, 1 - table, learner.state, learner.action)
        q_tables.write(q, q_tables.SUM, learner.state, learner.action, value + other)
    learner.saturations += saturated

    ended = episode.advance(learner, log, config.step_limit, state, reward, terminated, truncated)
    if ended or not config.by_episode:
        schedule.tick(learner, config.schedule_period)
    copied = progress.count(config, learner, ended)
    if copied:
        q_tables.copy(q)
    return table, value, copied
