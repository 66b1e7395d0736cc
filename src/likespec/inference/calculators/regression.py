"""Where a smooth curve, measured with errors at a few points, crosses zero."""

import math
from dataclasses import dataclass

import numpy as np

from likespec.likelihood.arrays import Array


@dataclass(frozen=True)
class Root:
    position: float
    error: float
    slope: float
    misfit: float  # the χ² of the line, in standard deviations above its expectation


def locate(x: Array, y: Array, errors: Array, start: float, bend: float, slope: tuple[float, float]) -> Root:
    """Fit a line around the root. A point at a distance d may miss it by bend * d² beyond its error.

    `slope` is an expected slope with its error, which serves until the points know better.
    """
    position = start
    for _ in range(8):
        offsets = x - position
        weights = 1 / (errors**2 + (bend * offsets**2) ** 2 + 1e-12)
        design = np.stack([np.ones(len(x)), offsets])
        information = (design * weights) @ design.T + np.diag([0.0, slope[1] ** -2])
        covariance = np.linalg.inv(information)
        height, rise = covariance @ (design @ (weights * y) + [0.0, slope[0] / slope[1] ** 2])
        rise = math.copysign(max(rise * math.copysign(1.0, slope[0]), 0.05 * abs(slope[0])), slope[0])
        step = -height / rise
        position += step
    lever, freedom = np.array([1.0, step]), max(float((weights * errors**2).sum()) - 1, 1.0)
    chi_square = float(weights @ (y - height - rise * offsets) ** 2)
    error = math.sqrt(lever @ covariance @ lever) / abs(rise)
    return Root(position, error, rise, (chi_square - freedom) / math.sqrt(2 * freedom))
