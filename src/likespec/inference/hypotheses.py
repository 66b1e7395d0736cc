"""The fits to one data set that every test of a signal strength starts from."""

from dataclasses import replace

import numpy as np

from likespec.errors import InputError
from likespec.inference.fitter import Fitter, required
from likespec.inference.minimum import Minimum, Problem

BANDS = np.arange(-2.0, 3.0)
"""Expected results are quoted at these numbers of standard deviations."""

IMPOSSIBLE = "the likelihood is 0 everywhere: no allowed parameter values give every bin a possible yield"


class Hypotheses:
    """The parameter of interest is a strength: 0 means no signal, whatever its lower bound is."""

    def __init__(self, fitter: Fitter, poi: int) -> None:
        self.fitter, self.poi = fitter, poi
        parameters = fitter.likelihood.parameters
        self.name = parameters.names[poi]
        self.highest = float(parameters.upper[poi])
        if not self.highest > 0 or parameters.constraints[poi] == "log_normal":
            raise InputError(f"parameter {self.name}: a test of a signal needs it to range from 0 upwards")
        self.observed = fitter.problem(fitter.likelihood.complete_data()[:, None])
        self.gain = 0.0  # by how much the search for second minima lowered -2 ln L
        self._free_and_null: dict[float, tuple[Minimum, Minimum]] = {}

    def free_and_null(self, lowest: float) -> tuple[Minimum, Minimum]:
        """The best fit with the strength at or above `lowest`, and the best fit without signal."""
        if lowest not in self._free_and_null:
            self._free_and_null[lowest] = self._fit_both(lowest)
        return self._free_and_null[lowest]

    def conditional(self, value: float) -> Minimum:
        """The best fit at one strength."""
        minimum = self.fitter.best(self.observed.holding(self.poi, value))
        if np.isinf(minimum.deviance[0]):
            raise InputError(f"the likelihood is 0 at {self.name} = {value:g}")
        return minimum

    def asimov(self, truth: Minimum) -> Problem:
        try:
            data = self.fitter.likelihood.asimov(truth.values[:, 0])
        except InputError as error:
            raise InputError(f"at {self.name} = {truth.values[self.poi, 0]:g}: {error}") from None
        return replace(self.observed, data=data[:, None])

    def _fit_both(self, lowest: float) -> tuple[Minimum, Minimum]:
        lowest = max(lowest, self.fitter.likelihood.parameters.lowest[self.poi])
        both = Problem.join([self.observed] * 2).bounding(self.poi, [lowest, 0.0], [self.highest, 0.0])
        minima = self.fitter.local(both)
        nearest = minima.deviance.copy()
        self.fitter.improve(both, minima)
        # Each may have found a valley that the other has missed.
        if minima.deviance[1] < minima.deviance[0] - 1e-7:
            again = both.take(np.array([0])).starting_from(minima.take(np.array([1])))
            minima.keep_better(np.array([0]), self.fitter.best(again))
        if np.isinf(minima.deviance[0]):
            raise InputError(IMPOSSIBLE)
        possible = np.isfinite(nearest)
        gains = 2 * (nearest[possible] - minima.deviance[possible])
        self.gain = float(gains.max(initial=self.gain))
        free, null = (required(minima).take(np.array([row])) for row in range(2))
        return free, (free if free.values[self.poi, 0] == 0 else null)
