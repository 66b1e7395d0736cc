"""Feldman and Cousins's correction, which keeps an upper end from rising with the background."""

import itertools
from dataclasses import replace

from likespec.errors import InputError
from likespec.inference.calculators.base import Calculator
from likespec.inference.calculators.enumeration import sensitive_bins
from likespec.inference.calculators.exact import Exact
from likespec.inference.hypotheses import Hypotheses

_FURTHEST = 3.0  # events of extra background; the end jumps back up about once an event, less each time
_RESOLUTION = 1e-3


def monotone_upper_end(calculator: Calculator, cl: float, upper: float) -> float:
    """The largest upper end that the same count gives with this background or any larger one.

    More background is the same as a higher lower bound on the signal, which is how it is added here.
    """
    hypotheses, experiment = calculator.hypotheses, calculator.experiment
    likelihood, poi, lowest = experiment.likelihood, hypotheses.poi, hypotheses.lowest
    bins = sensitive_bins(likelihood, poi)
    usable = isinstance(calculator, Exact) and likelihood.counts and len(bins) == 1 and lowest > -float("inf")
    slope = 0.0
    if usable and not likelihood.parameters.interpolated[poi]:
        none, one = (likelihood.expected({hypotheses.name: value})[bins[0]] for value in (0.0, 1.0))
        slope = one - none
    if slope <= 0:
        raise InputError(
            "option monotonic: it applies to one count without nuisances, and a signal with a lower bound"
        )

    def end(extra: float) -> float:
        shift = extra / slope
        raised = likelihood.parameters.with_ranges(
            {hypotheses.name: (lowest + shift, hypotheses.highest + shift)}
        )
        fitter = replace(hypotheses.fitter, likelihood=replace(likelihood, parameters=raised))
        other = replace(experiment, hypotheses=Hypotheses(fitter, poi, strength=False))
        return Exact(other, calculator.effort).accepted((1,), cl).pieces[-1][1] - shift

    # The end falls by at most an event for each event, so a cell's right edge bounds all of it.
    steps = [_FURTHEST * cell / 6 for cell in range(7)]
    cells = [(left, right, end(right)) for left, right in itertools.pairwise(steps)]
    while cells:
        upper = max(upper, *(value for _, _, value in cells))
        cells = [cell for cell in cells if cell[2] + (cell[1] - cell[0] - _RESOLUTION) / slope > upper]
        halves = [((left + right) / 2, left, right, value) for left, right, value in cells]
        cells = [
            c for mid, left, right, value in halves for c in ((left, mid, end(mid)), (mid, right, value))
        ]
    return upper
