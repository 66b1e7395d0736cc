"""Finds where several rising curves reach their targets, all in the same batches, with no range to guess."""

from collections.abc import Callable

import numpy as np

from likespec.errors import ComputationError
from likespec.likelihood.arrays import Array, Indices

_ROUNDS = 80
_LARGEST_FACTOR = 30.0
_ACCURATE = 3e-4  # a relative Newton step after which the error is about its square
_FAR = 1e9  # in units of the first guess

Curves = Callable[[Indices, Array], tuple[Array, Array]]
"""Gives the value and the slope of the chosen curves, each at its own distance from its origin."""


@np.errstate(all="ignore")
def find_crossings(curves: Curves, targets: Array, guesses: Array, limits: Array) -> Array:
    """The distance at which each curve, rising from about 0, reaches its target.

    One that does not reach it gives its entry of `limits`, which may be infinite. The steps are Newton's on
    logarithmic axes, exact for a parabola as for the straight line of an empty bin, and kept in a bracket.
    """
    distance = np.minimum(guesses, limits)
    below, above = np.zeros(len(targets)), np.full(len(targets), np.inf)
    last_step = np.full(len(targets), np.inf)
    rows = np.flatnonzero(distance > 0)
    for _ in range(_ROUNDS):
        if not rows.size:
            return distance
        now, target = distance[rows], targets[rows]
        value, slope = curves(rows, now)
        short = value < target
        low = below[rows] = np.where(short, now, below[rows])
        high = above[rows] = np.where(short, above[rows], now)

        power = now * slope / value
        usable = (value > 0) & (power > 0) & np.isfinite(power)
        step = np.where(usable, np.log(target / value) / power, np.where(short, 1.5, -1.5))
        proposed = now * np.exp(np.clip(step, -np.log(_LARGEST_FACTOR), np.log(_LARGEST_FACTOR)))
        accurate = usable & (np.abs(step) < _ACCURATE)
        bracketed = (low > 0) & (high < np.inf)
        bisect = (
            bracketed
            & ~accurate
            & ((proposed <= low) | (proposed >= high) | (np.abs(step) > 0.7 * last_step[rows]))
        )
        proposed = np.minimum(np.where(bisect, np.sqrt(low * high), proposed), limits[rows])
        last_step[rows] = np.where(bisect, np.inf, np.abs(step))

        levelled = (now > 1e3 * guesses[rows]) & (np.abs(power) < 1e-3) & (step > 100)
        unreached = (
            short & (high == np.inf) & ((now >= limits[rows]) | levelled | (now > _FAR * guesses[rows]))
        )
        at_origin = ~short & (now < guesses[rows] / _FAR)
        distance[rows] = np.where(unreached, limits[rows], np.where(at_origin, 0.0, proposed))
        rows = rows[~(accurate | unreached | at_origin | (high - low < 1e-7 * low))]
    raise ComputationError("the search for the end of an interval did not converge")
