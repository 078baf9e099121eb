"""What a SOURCE may be."""

from collections.abc import Mapping
from typing import Any

from qloom.errors import QloomError
from qloom.mdp.mdp import MDP
from qloom.stacks import jamming


def load(source: Any, env_kwargs: Mapping[str, Any] | None = None, start: int | None = None) -> MDP:
    """The problem for `jamming`, `gym:ID`, `gym:module:ID`, an environment or an MDP."""
    if env_kwargs and not isinstance(source, str):
        raise QloomError("env_kwargs needs a source given by name; make the environment with them")
    mdp = _read(source, env_kwargs or {})
    return mdp if start is None else mdp.starting_from(start)


def with_preset(source: Any, name: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings given, over those of a preset."""
    if name is None:
        return dict(given)
    if source != "jamming" or name not in jamming.PRESETS:
        raise QloomError(f"{source} has no preset {name!r}; only jamming has one, 'paper'")
    length = {"episodes": None} if given.get("updates") is not None else {}
    return {**jamming.PRESETS[name], **length, **given}


def _read(source: Any, kwargs: Mapping[str, Any]) -> MDP:
    if isinstance(source, MDP):
        return source
    if isinstance(source, str) and source == "jamming":
        if set(kwargs) - {"penalty"} or not isinstance(kwargs.get("penalty", 0), int | float):
            raise QloomError("jamming takes one number, as in --env-kwargs '{\"penalty\": 3}'")
        return jamming.jamming(**kwargs)

    import gymnasium

    from qloom.mdp import gym

    if isinstance(source, gymnasium.Env):
        return gym.from_env(
            source, f"gym:{source.spec.id}" if source.spec else type(source.unwrapped).__name__
        )
    if isinstance(source, str) and source.startswith("gym:"):
        return gym.from_id(source.removeprefix("gym:"), kwargs)
    raise QloomError(f"unknown source {source!r:.80}; use jamming, gym:ID or gym:module:ID")
