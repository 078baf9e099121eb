"""Solve v = reward + onward · v, so that each value is accurate however large the others are.

The system's rows are diagonally dominant, so elimination needs no row swaps. A swap would mix one
state's huge reward into states that never meet it.
"""

from typing import Any

import numpy as np
import scipy.linalg
from scipy import sparse
from scipy.sparse import csgraph, linalg
from threadpoolctl import threadpool_limits

from qloom_model.arrays import Array

DENSE_STATES = 100  # up to here a dense solve is the fastest
_DIRECT_STATES = 2000  # up to here even a factorisation that fills in is quick
_HUB = 100  # links, above which a state is eliminated last and so causes no fill-in
_RESIDUAL = 1e-13  # of each equation, as a share of its own terms
_REFINEMENTS = 12  # each gains some ten digits, and rewards may span a hundred


def fixed_point(onward: Any, reward: Array) -> Array:
    """`onward` is a dense or sparse matrix of discounted probabilities."""
    size = len(reward)
    if size <= DENSE_STATES or (size <= _DIRECT_STATES and onward.nnz > size**2 / 100):
        # The transpose has dominant columns, which partial pivoting leaves in place.
        factors = scipy.linalg.lu_factor((np.eye(size) - onward).T, check_finite=False)
        return np.asarray(scipy.linalg.lu_solve(factors, reward, trans=1, check_finite=False))
    system = sparse.eye_array(size, format="csr") - onward
    # Chains that mix fast fill a factorisation in but converge in a few iterations. Those that mix
    # slowly, such as corridors and grids, do the opposite.
    if size > _DIRECT_STATES and not _banded(system):
        # BLAS's threads gain nothing on vectors, and cost milliseconds a call on a busy computer.
        with threadpool_limits(1, "blas"):
            if (values := _iterated(system, reward)) is not None:
                return values
    return np.asarray(linalg.splu(system.tocsc(), diag_pivot_thresh=0).solve(reward))


def _banded(system: Any) -> bool:
    """Whether, but for a few hubs, the states can be ordered in a band as narrow as a grid's."""
    side = np.sqrt(system.shape[0])
    hubs = np.diff(system.indptr) + np.bincount(system.indices, minlength=system.shape[0]) > _HUB
    if hubs.sum() > side:
        return False
    rest = system[~hubs][:, ~hubs]
    place, (rows, columns) = np.argsort(csgraph.reverse_cuthill_mckee(rest)), rest.nonzero()
    return bool(np.abs(place[rows] - place[columns]).max() <= 4 * side)


def _iterated(system: Any, reward: Array) -> Array | None:
    """Iterative refinement: solve again for the equations that are still off. None if it stalls."""
    values, magnitudes = np.zeros(len(reward)), abs(system)
    for _ in range(_REFINEMENTS):
        residual = reward - system @ values
        # Rounding leaves a residual in a huge value's equation, which would drown the others'.
        terms = magnitudes @ np.abs(values) + np.abs(reward)
        if (np.abs(residual) <= _RESIDUAL * terms).all():
            return values
        residual[np.abs(residual) <= _RESIDUAL / 20 * terms] = 0
        scale = np.abs(residual).max()
        step, status = linalg.bicgstab(system, residual / scale, rtol=1e-10, maxiter=150)
        if status < 0:  # it broke down, as it does for the visits from a uniform start
            step, status = linalg.lgmres(system, residual / scale, rtol=1e-10, maxiter=20)
        if status:
            return None
        values += scale * step
    return None
