"""Cover points of the online learner."""

from collections import deque

from pyuvm import uvm_subscriber

from qloom.hw.online_driver import COUNTERS
from qloom_model.rules import RULE_NAMES
from qloom_tb.cover import point
from qloom_tb.online.scoreboard import Read, Restart, Step

_KINDS = "goes on", "terminates", "is truncated", "answers a reset"
_DISTANCES = 1, 2, 3, 4
_kind = point("online.step", RULE_NAMES, _KINDS, ["learning", "frozen"])
_build = point("online.build", RULE_NAMES, ["with a bus", "with a pin"])
_action = point("online.action", ["learning", "frozen"], ["some are missing", "there are none"])
_bad = point("online.bad", ["state", "reward", "both"], ["once", "again"])
_cell = point("online.same_cell", RULE_NAMES, _DISTANCES)
_state = point("online.same_state", RULE_NAMES, _DISTANCES)
_clipped = point("online.saturation", ["lowest", "highest"])
_early = point("online.observation", ["in the action's first clock", "later"])
_reset = point("online.reset", [1, 2, 3, "at rest"], ["learning", "frozen"])
_moving = point("online.read", ["table", "steps", "mean_reward"], ["at rest", "as it changes"])
_wrapped = point("online.wrapped", COUNTERS)


class OnlineCoverage(uvm_subscriber):
    """Subscribes to the scoreboard."""

    def build_phase(self) -> None:
        self._updated = deque[tuple[int, int] | None](maxlen=len(_DISTANCES))  # the newest first
        self._was_bad = False

    def write(self, item: Step | Restart | Read) -> None:
        if isinstance(item, Restart):
            _reset(item.clocks if item.clocks <= 3 else "at rest", _mode(item.frozen))
        elif isinstance(item, Read):
            _moving(item.name, "as it changes" if item.moving else "at rest")
            _wrapped(item.name * item.wrapped)
        else:
            self._step(item)
            self._update(item)

    def _step(self, step: Step) -> None:
        size, seen = step.size, step.observation
        kind = 3 if step.last.reset else 1 if seen.terminated else 2 if seen.truncated else 0
        _kind(size.rule, _KINDS[kind], _mode(step.frozen))
        _build(size.rule, "with a bus" if size.bus else "with a pin")
        _early("in the action's first clock" if step.early else "later")
        known, bad = seen.state < size.states, "bad_observations" in step.counted
        if bad:
            fits = seen.reward >> size.q_bits - 1 in (0, -1)
            cause = "reward" if known else "state" if fits else "both"
            _bad(cause, "again" if self._was_bad else "once")
        self._was_bad = bad
        if known:
            allowed = self.get_parent().scoreboard.model.allowed[seen.state, : size.actions]
            if not allowed.all():
                _action(
                    _mode(step.frozen), "some are missing" if allowed.any() else "there are none"
                )

    def _update(self, step: Step) -> None:
        cell = step.last[:2] if "updates" in step.counted else None
        for distance, earlier in enumerate(self._updated, 1):
            if cell and earlier and cell[0] == earlier[0]:
                (_cell if cell == earlier else _state)(step.size.rule, distance)
        self._updated.appendleft(cell)
        if "saturations" in step.counted:
            _clipped("lowest" if step.observation.reward < 0 else "highest")


def _mode(frozen: bool) -> str:
    return "frozen" if frozen else "learning"
