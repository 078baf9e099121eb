"""The paper's searches, over a key in [0, 1] for each pair. Each gives the best plan met."""

import math
from typing import NamedTuple

import numpy as np

from qloom.stacks.scheduling.problem import THRESHOLD, Problem, decode
from qloom.support.compiled import loop, routine
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

_CLANS, _ALPHA, _BETA, _MUTATION_STD, _RETRIES = 5, 0.5, (0.9, 0.1), 0.5, 5
_MAX_KEYS = 50_000_000
_ABANDON_LIMIT = 20  # failures after which a bee leaves its source
_EVAPORATION, _MIN_PHEROMONE = 0.15, 0.02


class Search(NamedTuple):
    best: Array  # the plan
    progress: Array  # (rounds + 1,): the best score after each round, and before the first
    plan: Array  # working memory
    load: Array
    best_score: Array  # (1,)

    @property
    def rounds_needed(self) -> int:
        return int(self.progress.argmax())


def search(
    name: str, problem: Problem, population: int, rounds: int, rng: np.random.Generator
) -> Search:
    if population * len(problem.sensor) > _MAX_KEYS:
        raise QloomError(f"population × pairs is over {_MAX_KEYS:,}; give fewer, or use exact")
    best, plan = np.zeros((2, len(problem.sensor)), bool)
    scores = np.full(rounds + 2, -np.inf)
    found = Search(best, scores[1:], plan, np.empty(problem.sensors, np.int64), scores[:1])
    keys = rng.random((population, len(plan)))
    if name in ("ieho", "eho"):
        _herd(problem, found, keys, name == "ieho", rng)
    else:
        (_bees if name == "iabc" else _ants)(problem, found, keys, rng)
    np.maximum.accumulate(found.progress, out=found.progress)
    return found


@loop
def _evaluate(problem: Problem, found: Search, keys: Array, t: int) -> float:
    """The score of these keys in round `t`."""
    value = decode(problem, keys, found.plan, found.load)
    if value > found.best_score[0]:
        found.progress[t] = found.best_score[0] = value
        for pair in range(len(keys)):
            found.best[pair] = found.plan[pair]
    return value


@loop
def _accept(keys: Array, scores: Array, one: int, new: Array, value: float) -> bool:
    """Put new keys in one's place if they are better."""
    if value <= scores[one]:
        return False
    scores[one] = value
    for pair in range(len(new)):
        keys[one, pair] = new[pair]
    return True


@loop
def _extremes(scores: Array, first: int, stride: int) -> tuple[int, int]:
    """The best and the worst of every stride-th."""
    best = worst = first
    for one in range(first, len(scores), stride):
        best = one if scores[one] > scores[best] else best
        worst = one if scores[one] <= scores[worst] else worst
    return best, worst


@loop
def _initialise(
    problem: Problem, found: Search, keys: Array, scores: Array, opposite: Array, opposed: bool
) -> None:
    """Score each member. If `opposed`, it becomes its opposite where that is better."""
    for one in range(len(keys)):
        scores[one] = _evaluate(problem, found, keys[one], 0)
        if opposed:
            for pair in range(len(opposite)):
                opposite[pair] = 1 - keys[one, pair]
            _accept(keys, scores, one, opposite, _evaluate(problem, found, opposite, 0))


@routine
def _herd(
    problem: Problem, found: Search, keys: Array, improved: bool, rng: np.random.Generator
) -> None:
    """Elephant herding. Clan c is every fifth elephant from c."""
    (count, pairs), rounds = keys.shape, len(found.progress) - 1
    scores, new = np.empty(count), np.empty(pairs)
    _initialise(problem, found, keys, scores, new, improved)
    for place in range(count * improved):  # ranked, so that the clans are dealt in turn
        best, _ = _extremes(scores, place, 1)
        scores[place], scores[best] = scores[best], scores[place]
        for pair in range(pairs):
            keys[place, pair], keys[best, pair] = keys[best, pair], keys[place, pair]
    for t in range(1, rounds + 1):
        beta = _BETA[1] + (_BETA[0] - _BETA[1]) * math.cos(math.pi / 2 * t / rounds)
        for clan in range(_CLANS):
            matriarch, _ = _extremes(scores, clan, _CLANS)
            gbest, _ = _extremes(scores, 0, 1)
            for pair in range(pairs):
                centre = 0.0
                for one in range(clan, count, _CLANS):
                    centre += keys[one, pair]
                centre /= len(range(clan, count, _CLANS))
                new[pair] = (
                    beta * keys[gbest, pair] + (1 - beta) * centre if improved else centre / 2
                )
            for one in range(clan, count, _CLANS):
                if one != matriarch:
                    for pair in range(pairs):
                        keys[one, pair] += (
                            _ALPHA * rng.random() * (keys[matriarch, pair] - keys[one, pair])
                        )
                    scores[one] = _evaluate(problem, found, keys[one], t)
            scores[matriarch] = -np.inf
            _accept(keys, scores, matriarch, new, _evaluate(problem, found, new, t))

            _, worst = _extremes(scores, clan, _CLANS)
            scores[worst] = scores[worst] if improved else -np.inf
            for pair in range(pairs):
                new[pair] = rng.random()
            for _ in range(_RETRIES + 1):
                if _accept(keys, scores, worst, new, _evaluate(problem, found, new, t)):
                    break
                for pair in range(pairs):
                    new[pair] = keys[worst, pair]
                pair = int(rng.random() * pairs)
                new[pair] = min(1.0, max(0.0, new[pair] + _MUTATION_STD * rng.standard_normal()))


@routine
def _bees(problem: Problem, found: Search, keys: Array, rng: np.random.Generator) -> None:
    """An artificial bee colony with opposed starts, whose steps are drawn to the best source."""
    keys = keys[: len(keys) // 2]  # half the bees work a source each, and half look on
    count, pairs = keys.shape
    scores, new, failures = np.empty(count), np.empty(pairs), np.zeros(count, np.int64)
    _initialise(problem, found, keys, scores, new, True)
    for t in range(1, len(found.progress)):
        best, _ = _extremes(scores, 0, 1)
        for bee in range(2 * count):
            one, other, pair = bee, int(rng.random() * count), int(rng.random() * pairs)
            if bee >= count:  # an onlooker takes the better of two sources
                one, rival = int(rng.random() * count), int(rng.random() * count)
                one = rival if scores[rival] > scores[one] else one
            scout = failures[one] > _ABANDON_LIMIT and one != best
            for part in range(pairs):
                new[part] = rng.random() if scout else keys[one, part]
            step = (2 * rng.random() - 1) * (new[pair] - keys[other, pair])
            step += 1.5 * rng.random() * (keys[best, pair] - new[pair])
            new[pair] = min(1.0, max(0.0, new[pair] + step))
            scores[one] = -np.inf if scout else scores[one]
            better = _accept(keys, scores, one, new, _evaluate(problem, found, new, t))
            failures[one] = 0 if better else failures[one] + 1


@routine
def _ants(problem: Problem, found: Search, keys: Array, rng: np.random.Generator) -> None:
    """A max-min ant system. A pair's pheromone is the probability that an ant takes it."""
    count, pairs = keys.shape
    pheromone, scores = np.full(pairs, 0.5), np.empty(count)
    _initialise(problem, found, keys, scores, pheromone, False)
    for t in range(1, len(found.progress)):
        decode(problem, keys[_extremes(scores, 0, 1)[0]], found.plan, found.load)
        for pair in range(pairs):
            pheromone[pair] += _EVAPORATION * (found.plan[pair] - pheromone[pair])
            pheromone[pair] = min(1 - _MIN_PHEROMONE, max(_MIN_PHEROMONE, pheromone[pair]))
        for ant in range(count):
            for pair in range(pairs):
                draw = rng.random()
                tau = pheromone[pair]
                keys[ant, pair] = THRESHOLD * (draw < tau) + (1 - THRESHOLD) * tau * (1 - draw)
            scores[ant] = _evaluate(problem, found, keys[ant], t)
