"""The learned methods, from a trained policy."""

from collections.abc import Callable
from typing import NamedTuple

from torch import nn

from qloom.rl import networks
from qloom.stacks.common.policies import Policy
from qloom.stacks.jbspa import best, ddpg
from qloom.stacks.jbspa.runs import Allocator
from qloom.stacks.jbspa.settings import Scenario
from qloom_model.arrays import Array


class Split(NamedTuple):
    """An allocator as the part that the engine can run, and what the host makes of that part."""

    engine: nn.Module
    around: Callable[[Callable[[Array], Array]], Allocator]
    host: dict[str, Array]  # the parameters that the host needs for it

    @classmethod
    def of(cls, name: str, scenario: Scenario, policy: Policy) -> "Split":
        if name == "best":
            return cls(networks.loaded(best.network(), policy.network(name)), best.allocator, {})
        actor = ddpg.Actor.of(scenario, policy.network(name))
        heads = networks.caller(actor.heads)
        return cls(
            actor.trunk,
            lambda trunk: ddpg.allocator(lambda rows: heads(trunk(rows))),
            networks.arrays("heads", actor.heads),
        )

    def floating(self) -> Allocator:
        return self.around(networks.caller(self.engine))
