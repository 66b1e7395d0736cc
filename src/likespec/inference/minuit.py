"""MIGRAD, fed the exact gradient: the second minimiser, and the last resort for a fit that Newton's fails."""

import numpy as np

from likespec.inference.landscape import STIFFNESS, Landscape
from likespec.inference.minimum import Minimum, Problem
from likespec.likelihood.likelihood import Likelihood
from likespec.likelihood.objective import Objective

_WALL_ROUNDS = 16


class MinuitMinimizer:
    name = "minuit"

    @np.errstate(all="ignore")
    def minimize(self, likelihood: Likelihood, problem: Problem) -> Minimum:
        return Minimum.join(
            [_migrad(likelihood, problem.take(np.array([row]))) for row in range(len(problem))]
        )


def _migrad(likelihood: Likelihood, problem: Problem) -> Minimum:
    """One fit. Between runs of MIGRAD, the walls of empty bins learn their multipliers and stiffen."""
    from iminuit import Minuit

    x, calls, stiffness, duals = problem.start, 0, np.array([STIFFNESS]), None
    rows = likelihood.counts.mean_rows if likelihood.counts else slice(0, 0)
    for _ in range(_WALL_ROUNDS):
        objective = Objective(
            likelihood, problem.data[:, 0], x[:, 0], problem.lower[:, 0], problem.upper[:, 0]
        )
        x, valid = objective.values(objective.start)[:, None], True
        if duals is None:
            duals = Landscape(likelihood, x, problem.data, stiffness).first_duals()
        objective.set_walls(duals[rows], float(stiffness[0]))
        objective.constant = 0.0
        if objective.names:
            minuit = Minuit(objective, objective.start, grad=objective.grad)
            second = np.abs(np.diag(objective.hess(objective.start)))
            minuit.errors = np.where((second > 0) & np.isfinite(second), np.sqrt(2 / second), 1.0)
            minuit.tol = 500 * problem.precision.distance
            minuit.strategy = 0
            minuit.migrad(ncall=20_000 + 200 * len(objective.names))
            x, calls = objective.values(minuit.values)[:, None], calls + minuit.nfcn
            # MIGRAD often stops a little short of so tight a goal, when rounding hides further gains.
            valid = minuit.valid or (minuit.fmin is not None and minuit.fmin.edm < 1e-5)
        landscape = Landscape(likelihood, x, problem.data, stiffness)
        merit, counts = landscape.merit(duals), landscape.counts
        landscape.adopt(duals)
        duals, before = 1 - landscape.expansion.bin_slopes, duals
        error = np.abs((duals - before)[rows] * counts.empty).max(initial=0.0) / stiffness[0]
        held = counts.impossible is None and error < max(problem.precision.wall, 5e-8)
        if held:
            break
        stiffness = stiffness * 5
    deviance = merit if held else np.array([np.inf])
    return Minimum(
        x, deviance, landscape.expansion.gradient(), duals, np.array([valid or not held]), np.array([calls])
    )
