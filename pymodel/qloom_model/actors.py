"""Actors, which take turns on one pair of tables.

An update applies to its cell's newest value. Its bootstrap, and the action after it, come from the
late tables, which lack that update and the LAG before it.
"""

from typing import Any, NamedTuple

from qloom_model import agent, environment, episode, progress, q_tables
from qloom_model.jit import index, jit
from qloom_model.q_tables import Tables
from qloom_model.state import LAG, RESET, Array, Config, Learner, Value


class Shared(NamedTuple):
    """What every turn works on."""

    counters: Array  # as in Team
    backlog: Array
    late: Tables
    newest: Array  # (2, states, actions)


@jit
def turn(config: Config, actors: Array, shared: Shared, logs: Array, allowed: Array) -> int:
    """The next actor learns from the answer that it holds. Returns its next action, or RESET."""
    team = shared.counters[0]
    actor, log = actors[index(team.turn)], logs[index(team.turn)]
    team.turn = (team.turn or len(actors)) - 1
    if not actor.held:
        return RESET
    if not actor.in_episode:
        episode.begin(actor, actor.next_state)
        return agent.act(config, actor, shared.late, allowed)

    entry = shared.backlog[team.updates & (LAG - 1)]
    used, oldest = entry.used, (entry.table, entry.state, entry.action, entry.value)
    answer = actor.next_state, actor.reward, actor.terminated != 0
    entry.used = not config.frozen
    if entry.used:
        cell = agent.coin(config, actor), index(actor.state), index(actor.action)
        entry.table, entry.state, entry.action = cell
        entry.value = agent.backup(config, actor, shared.late, shared.newest[cell], *answer)
        shared.newest[cell] = entry.value
    progress.count(team, agent.advance(config, actor, log, *answer, actor.truncated != 0))
    action = agent.act(config, actor, shared.late, allowed) if actor.in_episode else RESET

    if used:
        agent.store(config, shared.late, *oldest)
    if progress.copy_due(config, team):
        q_tables.copy(shared.late)
    return action


@jit
def hold(actor: Learner, state: int, reward: Value, terminated: bool, truncated: bool) -> None:
    """Keep an answer for the actor's next turn."""
    actor.held, actor.next_state, actor.reward = 1, state, reward
    actor.terminated, actor.truncated = terminated, truncated


@jit
def run(
    config: Config, actors: Array, shared: Shared, logs: Array, allowed: Array, world: Any
) -> None:
    """Train until the team reaches a limit."""
    team = shared.counters[0]
    while not progress.finished(config, team):
        slot = index(team.turn)
        action = turn(config, actors, shared, logs, allowed)
        hold(actors[slot], *environment.answer(world, actors[slot], slot, action))
