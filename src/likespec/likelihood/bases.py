"""Scalar functions of one parameter. Shifts and factors are fixed arrays weighted by these."""

from typing import Protocol

import numpy as np
from numpy.polynomial.polynomial import polyder
from numpy.typing import ArrayLike

from likespec.likelihood.arrays import Array, some


class Basis(Protocol):
    """A few functions of one parameter. `kinked` says that their slopes jump at 0."""

    @property
    def kinked(self) -> bool: ...

    def __call__(self, x: Array) -> Array:
        """Values, first and second derivatives, shaped (3, functions, *x.shape)."""
        ...


class Polynomials:
    """Polynomials on [-limit, limit], one a row of `coefficients`, lowest power first.

    Beyond the limit they go on as straight lines or, if `straight` is false, keep the value and the
    derivatives that they have there.
    """

    kinked = False

    def __init__(self, coefficients: ArrayLike, limit: float, *, straight: bool = True) -> None:
        rows = np.asarray(coefficients, dtype=float)
        self._limit = limit
        self._straight = straight
        self._count, self._powers = rows.shape
        table = np.zeros((3, *rows.shape))
        for order in range(3):
            derivative = polyder(rows, order, axis=1)
            table[order, :, : derivative.shape[1]] = derivative
        self._table = table.reshape(-1, self._powers)

    def __call__(self, x: Array) -> Array:
        powers = np.empty((self._powers, *x.shape))
        powers[0] = 1.0
        inside = np.minimum(np.maximum(x, -self._limit), self._limit, out=powers[1])
        known = 1
        while known < self._powers - 1:
            more = min(known, self._powers - 1 - known)
            np.multiply(powers[1 : more + 1], powers[known], out=powers[known + 1 : known + more + 1])
            known += more
        result = (self._table @ powers.reshape(self._powers, -1)).reshape(3, self._count, *x.shape)
        if self._straight and some(inside != x):
            beyond = x - inside
            result[0] += result[1] * beyond
            result[2] *= beyond == 0
        return result


class AbsoluteValue:
    """x and |x|. The sign bit picks the side at 0, so a minimiser can ask for either slope there."""

    kinked = True

    def __call__(self, x: Array) -> Array:
        result = np.zeros((3, 2, *x.shape))
        result[0, 0], result[0, 1] = x, np.abs(x)
        result[1, 0], result[1, 1] = 1.0, np.copysign(1.0, x)
        return result


def smoothed_absolute_value(width: float) -> Polynomials:
    """x, and |x| rounded off within ±width so that it has two continuous derivatives."""
    even = np.array([0, 0, 15, 0, -10, 0, 3]) / 8 * width ** (1.0 - np.arange(7))
    return Polynomials([np.eye(7)[1], even], width)
