"""The parts of a learning step, which learners and actors put together in their own ways.

The agent's random word leaps once for each action. An update and the action after it share a word:

    63    62..48      47..32          31..16          15..0
    coin  tie-break   rounding noise  action to try   against ε
"""

from qloom_model import episode, progress, q_tables, schedule
from qloom_model.arrays import Array
from qloom_model.bootstrap import bootstrap
from qloom_model.egreedy import GREEDY, egreedy
from qloom_model.greedy import greedy
from qloom_model.jit import index, jit
from qloom_model.lfsr import leap
from qloom_model.q_tables import Tables
from qloom_model.rule_decoder import decode
from qloom_model.schedule import GUARD_BITS
from qloom_model.state import ONE, Config, Learner, Value
from qloom_model.update import NEAREST, update

_NOISE, _TIE, _COIN = 32, 48, 63


@jit
def choose(config: Config, learner: Learner, q: Tables, allowed: Array) -> int:
    """The ε-greedy action in the learner's state. It changes nothing."""
    word, state = learner.agent_rng, learner.state
    epsilon, tie = (0, 0) if config.frozen else (learner.epsilon >> GUARD_BITS, word >> _TIE)
    action = egreedy(word, epsilon, config.actions, allowed[index(state)])
    return greedy(decode(config.rule).double, q, state, tie) if action == GREEDY else action


@jit
def chooses_first(config: Config) -> bool:
    """Whether the next action is chosen before the update, which then bootstraps from it."""
    return decode(config.rule).on_policy and not config.frozen


@jit
def act(config: Config, learner: Learner, q: Tables, allowed: Array) -> int:
    """Take an action in the learner's state: the one that it has chosen already, if it has."""
    keeps = chooses_first(config) and learner.chosen
    action = learner.action if keeps else choose(config, learner, q, allowed)
    learner.action, learner.chosen = action, 0
    learner.agent_rng = leap(learner.agent_rng)
    return int(action)


@jit
def updated_table(config: Config, learner: Learner) -> int:
    """The table that the learner's next update is for."""
    return int(learner.agent_rng >> _COIN) & 1 if decode(config.rule).double else q_tables.A


@jit
def backup(
    config: Config,
    learner: Learner,
    q: Tables,
    allowed: Array,
    old: Value,
    alpha: int,
    reward: Value,
    terminated: bool,
) -> Value:
    """The new value of the last action's cell, which holds `old`. On policy, it also chooses.

    It follows `advance`, which gives the next state and the ε that acts there. `alpha` is the
    register's value from before that.
    """
    word, table, rule = learner.agent_rng, updated_table(config, learner), decode(config.rule)
    following = GREEDY
    if rule.on_policy and not terminated:
        following = choose(config, learner, q, allowed)
        if learner.in_episode:  # after truncation no action follows, so this one is only valued
            learner.action, learner.chosen = following, 1
    value, saturated = update(
        old,
        reward,
        0 if terminated else bootstrap(rule, q, learner.state, table, word >> _TIE, following),
        alpha >> GUARD_BITS,
        learner.gamma,
        NEAREST if config.nearest else (word >> _NOISE) & (ONE - 1),
        config.q_bits,
    )
    learner.saturations += saturated
    return value


@jit
def store(config: Config, q: Tables, table: int, state: int, action: int, value: Value) -> None:
    """Put a new value where bootstraps and actions see it."""
    q_tables.write(q, table, state, action, value)
    if decode(config.rule).double:
        other = q_tables.read(q, 1 - table, state, action)
        q_tables.write(q, q_tables.SUM, state, action, value + other)


@jit
def advance(
    config: Config,
    learner: Learner,
    log: Array,
    state: int,
    reward: Value,
    terminated: bool,
    truncated: bool,
) -> bool:
    """Move the learner's episode, schedules and counters on, and say whether the episode ended."""
    ended = episode.advance(learner, log, config.step_limit, state, reward, terminated, truncated)
    if (ended or not config.by_episode) and not config.frozen:
        schedule.tick(learner, config.schedule_period)
    progress.count(learner, ended)
    return ended
