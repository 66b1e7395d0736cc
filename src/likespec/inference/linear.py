"""Solves the Newton equations at a cost that is linear in the number of bins."""

import numpy as np

from likespec.likelihood.arrays import (
    Array,
    Mask,
    batch_first,
    diagonal_of,
    matmul,
    matvec,
    solve,
    vecmat,
)
from likespec.likelihood.curvature import Curvature


class NewtonSystem:
    """A curvature with some parameters pinned, and the local ones eliminated.

    What is left is solved on its smaller side: among the bins, by Woodbury's identity, or among the shared
    parameters. If the exact Hessian is not positive definite, multiples of `padding` are added until it is.
    """

    def __init__(self, curvature: Curvature, pinned: Mask, padding: Array | None = None) -> None:
        jacobian, couplings = curvature.jacobian, curvature.couplings
        per_bin = jacobian.per_bin
        bins, count, _ = jacobian.shared.shape
        self._curvature, self._pinned, self._count = curvature, pinned, count
        self._inverse = np.where(pinned, 0.0, 1 / curvature.diagonal)
        self._reach = jacobian.local * self._inverse[count:]
        spread = per_bin.sum_locals_by_bin @ (self._reach * jacobian.local)
        self._weights = curvature.weights / (1 + curvature.weights * spread)
        self._shared = jacobian.shared
        self._cross = couplings.cross if couplings and per_bin.locals else None
        self._among_bins = couplings is None and bins <= count
        if self._among_bins:
            self._matrix = matmul(self._shared * self._inverse[:count], self._shared.swapaxes(0, 1))
            self._matrix *= self._weights[:, None]
            diagonal_of(self._matrix)[...] += 1
            return

        if (cross := self._cross) is not None:
            moved = per_bin.sum_locals_by_bin @ (cross * self._reach[:, None]).reshape(len(cross), -1)
            self._shared = self._shared - moved.reshape(self._shared.shape)
        self._whole = matmul(self._shared.swapaxes(0, 1) * self._weights, self._shared)
        diagonal_of(self._whole)[...] += curvature.diagonal[:count]
        if couplings:
            self._whole += couplings.shared
        if cross is not None:
            self._whole -= matmul(cross.swapaxes(0, 1) * self._inverse[count:], cross)
        free = ~pinned[:count]
        self._matrix = self._whole * free
        self._matrix *= free[:, None]
        diagonal_of(self._matrix)[...] += pinned[:count]
        if couplings and padding is not None:
            _make_positive(batch_first(self._matrix), (padding[:count] * free).T)

    def step(self, gradient: Array, targets: Array) -> tuple[Array, Array]:
        """The step in which pinned parameters move by `targets`, and the change of the yields."""
        jacobian, count = self._curvature.jacobian, self._count
        step = np.where(self._pinned, targets, -gradient * self._inverse)
        shift = jacobian.per_bin.sum_locals_by_bin @ (jacobian.local * step[count:])
        if self._among_bins:
            pushed = self._weights * (matvec(self._shared, step[:count]) + shift)
            step -= self._inverse * jacobian.pull(solve(self._matrix, pushed[:, None])[:, 0])
            return step, jacobian.push(step)

        force = gradient[:count] + vecmat(self._weights * shift, self._shared)
        if self._cross is not None:
            force += vecmat(step[count:], self._cross)
        moves = np.where(self._pinned[:count], targets[:count], 0.0)
        if moves.any():
            force += matvec(self._whole, moves)
        if count:
            step[:count] = solve(self._matrix, np.where(self._pinned[:count], moves, -force)[:, None])[:, 0]
            step[:count] = np.where(self._pinned[:count], moves, step[:count])
        slopes = self._weights * (matvec(self._shared, step[:count]) + shift)
        step[count:] -= self._reach * slopes[jacobian.per_bin.local_rows]
        if self._cross is not None:
            step[count:] -= self._inverse[count:] * matvec(self._cross, step[:count])
        return step, jacobian.push(step)

    def residual(self, gradient: Array, step: Array, changes: Array) -> Array:
        """The gradient after a step: 0 for free parameters, and the push on pinned ones."""
        curvature, count = self._curvature, self._count
        result = gradient + curvature.diagonal * step + curvature.jacobian.pull(curvature.weights * changes)
        if curvature.couplings:
            result[:count] += matvec(curvature.couplings.shared, step[:count])
        if self._cross is not None:
            result[:count] += vecmat(step[count:], self._cross)
            result[count:] += matvec(self._cross, step[:count])
        return result

    def resistance(self, changes: Array) -> Array:
        """The bins' slopes once the free parameters have absorbed (bins, n, batch) changes of the yields."""
        slopes = self._weights[:, None] * changes
        if self._among_bins:
            return solve(self._matrix, slopes)
        forces = matmul(self._shared.swapaxes(0, 1), slopes) * ~self._pinned[: self._count, None]
        return slopes - self._weights[:, None] * matmul(self._shared, solve(self._matrix, forces))


def _is_positive(matrices: Array) -> bool:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    return True


def _make_positive(matrices: Array, padding: Array) -> None:
    if len(matrices) > 1 and _is_positive(matrices):
        return
    for matrix, pad in zip(matrices, padding, strict=True):
        for amount in 0.1 * 3.0 ** np.arange(30):
            if _is_positive(matrix):
                break
            diagonal_of(matrix[..., None])[:, 0] += amount * pad
