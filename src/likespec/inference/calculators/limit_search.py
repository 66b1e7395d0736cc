"""Finds the six CLs limits with toys, which it places where the curves cross."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from likespec.errors import ComputationError, InputError
from likespec.inference.calculators.base import FAR, Limits
from likespec.inference.calculators.outcomes import ClsPoint
from likespec.inference.calculators.regression import Root, locate
from likespec.likelihood.arrays import Array

if TYPE_CHECKING:
    from likespec.inference.calculators.toys import Toys

_ROUNDS = 30
_LATTICE = 0.02  # of tested values, in their logarithm, so that separate runs meet on the same ones
_NEAR = 0.1  # within this, a tested value is at the limit
_LOOSER = np.array([1.0, 4.0, 3.0, 2.0, 3.0, 4.0])  # than the observed limit, the expected ones may be

# ln(-ln CLs) against ln(distance) is close to a line: of slope 1 without background, and 1.5 with much.
_SLOPE = (1.25, 0.4)
_BEND = 0.25


def search_limits(toys: Toys, cl: float) -> Limits:
    hypotheses, target = toys.hypotheses, math.log(-math.log1p(-cl))
    guesses = toys.first_guesses(cl)
    # After a large excess, CLs falls over a distance that is small beside the best fit.
    origins = np.zeros(6)
    origins[0] = hypotheses.best if guesses[0] > hypotheses.best > 0.6 * guesses[0] else 0.0
    starts = np.log(guesses - origins)
    ceilings = np.minimum(np.log(hypotheses.highest - origins), starts + math.log(FAR))
    roots = [Root(start + 0.05, math.inf, _SLOPE[0], 0.0) for start in starts]
    points: dict[float, tuple[int, ClsPoint]] = {}
    for _ in range(_ROUNDS):
        for value in toys.values():
            if points.get(value, (-1,))[0] != (count := toys.count(value)):
                points[value] = count, toys.outcomes(value).cls_point(value)
        wanted: dict[float, float] = {}
        distant = False
        for curve, origin in enumerate(origins.tolist()):
            own = [
                (math.log(value - origin), count, point)
                for value, (count, point) in points.items()
                if value > origin
            ]
            if own:
                roots[curve] = _root(own, curve, roots[curve].position, target)
            position = min(roots[curve].position, ceilings[curve])
            near = sum(count for at, count, _ in own if abs(at - position) < _NEAR)
            distant |= not any(abs(at - position) < 4 * _NEAR for at, _, _ in own)
            goal, error = toys.effort.precision * _LOOSER[curve], roots[curve].error
            out_of_reach = roots[curve].position - 3 * error > ceilings[curve] or position == starts[
                curve
            ] + math.log(FAR)
            value = _on_lattice(origin, position, hypotheses.highest)
            if not near:
                wanted[value] = max(wanted.get(value, 0.0), toys.block)
            elif error > goal and not out_of_reach and toys.effort.toys is None:
                more = near * min(1.1 * (error / goal) ** 2 - 1, 3.0)
                wanted[value] = max(wanted.get(value, 0.0), toys.count(value) + more)
        if not toys.draw(wanted):
            break
    else:
        toys.fall_short()
    if distant:
        if toys.effort.toys == 0:
            raise InputError(
                "the merged toys do not lie at the limits; draw more, or merge runs that found limits"
            )
        raise ComputationError("the toys did not locate the limits; allow more of them")
    if roots[0].position < ceilings[0] and roots[0].error > 0.5:
        raise ComputationError("the toys are too few to locate the limit; allow more of them")
    positions = np.array([root.position for root in roots])
    reached = positions < ceilings
    distances = np.exp(np.minimum(positions, ceilings))
    errors = distances * [min(root.error, 10.0) for root in roots]
    found = [point for _, (_, point) in sorted(points.items())]
    return Limits(np.where(reached, origins + distances, hypotheses.highest), errors * reached, found)


def _on_lattice(origin: float, position: float, highest: float) -> float:
    value = origin + math.exp(round(position / _LATTICE) * _LATTICE)
    return min(float(f"{value:.{4 + round(math.log10(value) - position / math.log(10))}g}"), highest)


def _root(points: list[tuple[float, int, ClsPoint]], curve: int, start: float, target: float) -> Root:
    x: Array = np.array([at for at, _, _ in points])
    found = [point.curves[curve] for _, _, point in points]
    logs, errors = np.array([[p.log, p.error] for p in found]).T
    usable = (logs < -0.05) & np.isfinite(logs) & ~np.array([p.bound for p in found]) & (errors < 1)
    # Points without a usable value still say on which side the limit lies, or call for more toys.
    short = logs + errors > -math.exp(target)
    if not usable.any():
        if short.all() and not any(p.bound for p in found):
            return Root(x.max() + 0.7, math.inf, _SLOPE[0], 0.0)
        return Root(start if short.any() else x.min() - 0.7, math.inf, _SLOPE[0], 0.0)
    heights = np.log(-logs[usable]) - target
    root = locate(x[usable], heights, errors[usable] / -logs[usable], start, _BEND, _SLOPE)
    position = float(np.clip(root.position, x.min() - 1.5, x.max() + 1.5))
    # Discrete outcomes make CLs jump, which shows as scatter beyond the errors.
    return Root(position, root.error * math.sqrt(max(root.misfit - 1, 1.0)), root.slope, root.misfit)
