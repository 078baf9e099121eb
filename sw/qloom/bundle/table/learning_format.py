"""Choose the format of a table that goes on learning: wide enough in range, and fine enough."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from qloom.bundle.options import TableExport
from qloom.bundle.table import quantise
from qloom.bundle.table.policy import Policy
from qloom.bundle.table.quantise import Quantised
from qloom.bundle.table.sensors import Word
from qloom.support.errors import QloomError
from qloom.tabular.formats import QFormat
from qloom_model.state import ONE

_NARROWEST, _WIDEST = 8, 32
_COLD_WIDTHS, _WARM_WIDTHS = (16, 18, 24, 32), (24, 32)
_FEWEST_CODES = 16  # that the largest reward spans
_TO_SPARE = 16  # a default format is so many times finer than it must be
_NOISE = 1e-9  # an end of a problem's rewards that is so small beside the other counts as 0


@dataclass(frozen=True)
class _Needs:
    """What the rewards ask of a format."""

    largest: float  # the size of the largest reward, or 0 if it is not known
    smallest: float  # and of the smallest that must have a code of its own
    reach: float  # the largest value that learning can come to
    optimistic: float  # the most that the rewards can add up to, and at least 0
    from_word: bool  # only the width of a raw word bounds the rewards

    def resolved(self, q_format: QFormat, spare: int = 1) -> bool:
        smallest = self.smallest if self.from_word else self.smallest / spare
        coarsest = min(smallest, self.largest / _FEWEST_CODES / spare)
        return not self.largest or q_format.step <= coarsest

    def held(self, q_format: QFormat) -> bool:
        return q_format.largest + q_format.step >= self.reach


def choose(policy: Policy, options: TableExport, gamma: float, reward: Word | None) -> Quantised:
    """The run's format if it will do, or else the narrowest usual one, unless one is given."""
    bits, fraction_bits = options.q_bits, options.fraction_bits
    if bits is not None and bits < _NARROWEST:
        raise QloomError(
            f"q_bits is {bits}; give {_NARROWEST} to {_WIDEST} for a bundle that learns"
        )
    needs = _needs(policy, options, gamma, reward)
    if bits is None and fraction_bits is None and (kept := _runs_own(policy, needs)):
        return kept
    widths = [bits] if bits else _usual_widths(policy, needs, fraction_bits)
    found = quantise.best(_candidates(policy, widths, fraction_bits, needs))
    if not options.lossy:
        _check(found, needs, fraction_bits)
    return _optimistic(found, needs) if policy.trained.get("cold") else found


def _optimistic(zeros: Quantised, needs: _Needs) -> Quantised:
    """A cold start's table. A lower one would keep to the first action that paid."""
    q = np.full_like(zeros.policy.q, min(needs.optimistic, zeros.q_format.largest))
    return Quantised(replace(zeros.policy, q=q), zeros.q_format)


def _needs(policy: Policy, options: TableExport, gamma: float, reward: Word | None) -> _Needs:
    given, known = options.reward_range, policy.trained.get("reward_range")
    if given and (given[0] > given[1] or not any(given)):
        raise QloomError(
            f"reward_range is {given}; give the lowest and the highest reward, as in "
            "--reward-range=-8:0"
        )
    from_word = False
    if stated := given or known:
        if reward:
            _check_word(reward, *stated)
        sizes = [abs(end) for end in known or ()]
        sizes = [size for size in sizes if size >= _NOISE * max(sizes)]
        sizes += [abs(end) for end in given or ()]
    elif q_format := policy.trained.get("q_format"):
        # A run of format version 1 kept only a format with room for twice any reward.
        sizes = [QFormat(**q_format).largest / 2]
    elif reward:
        sizes, from_word = [max(map(abs, reward.span)), abs(reward.scale)], True
    elif options.fraction_bits is None:
        raise QloomError(
            f"{policy.name} does not show how large a reward can be, and a learner needs "
            "room for every one; give the lowest and the highest, as in --reward-range=-10:10"
        )
    else:
        sizes = [0]
    largest, smallest = max(sizes), min(filter(None, sizes), default=0)
    discount = round(gamma * ONE) / ONE
    # Nothing bounds the sum at γ = 1, so allow for an episode that meets every state.
    steps = 1 / (1 - discount) if discount < 1 else len(policy.q)
    # A signed word may carry nothing but costs, so its top says nothing of the rewards.
    highest = stated[1] if stated else reward.span[1] if reward and not reward.signed else 0
    return _Needs(largest, smallest, largest * steps, max(highest, 0) * steps, from_word)


def _check_word(reward: Word, low: float, high: float) -> None:
    """Refuse a raw reward that cannot be in this range, as when a cost has a positive scale."""
    lowest, highest = reward.span
    shared = min(high, highest) - max(low, lowest)
    if shared < 0 or (shared == 0 and low < high):
        raise QloomError(
            f"the rewards run from {low:g} to {high:g}, and the sensor file's reward reads from "
            f"{lowest:g} to {highest:g}; correct one of them, and give a cost a negative scale"
        )


def _runs_own(policy: Policy, needs: _Needs) -> Quantised | None:
    """Its steps stay as fine as the run's for as long as they can."""
    if not (trained := policy.trained.get("q_format")):
        return None
    own = QFormat(**trained)
    while own.largest < needs.reach:
        wider = own.bits < _WIDEST
        own = QFormat(own.bits + wider, own.fraction_bits - (not wider))
    kept = Quantised(policy, own)
    return kept if needs.resolved(own) and not kept.material else None


def _usual_widths(policy: Policy, needs: _Needs, fraction_bits: int | None) -> list[int]:
    def ample(bits: int) -> bool:
        if fraction_bits is not None:
            return needs.held(QFormat(bits, fraction_bits))
        return needs.resolved(QFormat.holding(bits, needs.reach), _TO_SPARE)

    widths = _COLD_WIDTHS if policy.trained.get("cold") else _WARM_WIDTHS
    return list(filter(ample, widths)) or [_WIDEST]


def _candidates(
    policy: Policy, widths: Iterable[int], fraction_bits: int | None, needs: _Needs
) -> Iterator[Quantised]:
    if policy.trained.get("cold") and fraction_bits is None:  # it needs no room to spare
        return (Quantised(policy, QFormat.holding(bits, needs.reach)) for bits in widths)
    return quantise.candidates(policy, widths, fraction_bits, needs.reach)


def _check(found: Quantised, needs: _Needs, fraction_bits: int | None) -> None:
    """Refuse a format that learning would outgrow, or in which it could not tell things apart."""
    policy, q_format = found.policy, found.q_format
    if not needs.held(q_format):
        most = QFormat.holding(q_format.bits, needs.reach).fraction_bits
        raise QloomError(
            f"with --fraction-bits {fraction_bits}, {q_format.bits} bits stop at "
            f"{q_format.largest:g}, and the rewards may add up to {needs.reach:g}; give at most "
            f"--fraction-bits {most} or leave it out, or give --lossy to let values saturate"
        )
    if found.material:
        fault = (
            f"learning cannot tell the best action from a worse one in {found.blurred:,} of the "
            f"{len(policy.q):,} states of {policy.name}"
        )
    elif not needs.resolved(q_format):
        fault = (
            f"the rewards may add up to {needs.reach:g}, so values go in steps of "
            f"{q_format.step:g}, which is too coarse for a reward of {needs.smallest:g}"
        )
    else:
        return
    others = _candidates(policy, range(q_format.bits, _WIDEST + 1), None, needs)
    good = (one.q_format for one in others if not one.material and needs.resolved(one.q_format))
    enough = next(good, None)
    if enough:
        fix = f"--q-bits {enough.bits} would do"
        fix += " with no --fraction-bits" * (fraction_bits is not None)
    else:
        fix = f"even {_WIDEST} bits are too few, so give a lower --gamma or smaller rewards"
    fix += ", or give the true range as --reward-range=LOW:HIGH" * needs.from_word
    raise QloomError(f"at {q_format.bits} bits, {fault}; {fix}, or give --lossy to accept the loss")
