"""MIGRAD, fed the exact gradient: the second minimiser, and the last resort for a fit that Newton's fails."""

from dataclasses import replace

import numpy as np

from likespec.inference.fitting.landscape import STIFFNESS, Landscape, first_duals
from likespec.inference.fitting.minimum import Minimum, Problem
from likespec.inference.fitting.newton import NewtonMinimizer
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

    x, calls, stiffness = problem.start, 0, np.array([STIFFNESS])
    duals = first_duals(likelihood, problem.data)
    rows = likelihood.counts.mean_rows if likelihood.counts else slice(0, 0)
    for _ in range(_WALL_ROUNDS):
        objective = Objective(
            likelihood, problem.data[:, 0], x[:, 0], problem.lower[:, 0], problem.upper[:, 0]
        )
        x, valid = objective.values(objective.start)[:, None], True
        objective.set_walls(duals[rows], float(stiffness[0]))
        objective.constant = 0.0
        if objective.names:
            minuit = Minuit(objective, objective.start, grad=objective.grad, name=objective.names)
            second = np.abs(np.diag(objective.hess(objective.start)))
            minuit.errors = np.where((second > 0) & np.isfinite(second), np.sqrt(2 / second), 1.0)
            minuit.tol = 500 * problem.precision.distance
            minuit.strategy = 0
            minuit.migrad(ncall=2_000 + 50 * len(objective.names), iterate=2)
            x, calls = objective.values(minuit.values)[:, None], calls + minuit.nfcn
            valid = minuit.valid
        landscape = Landscape(likelihood, x, problem.data, stiffness)
        merit, counts = landscape.merit(duals), landscape.counts
        landscape.adopt(duals)
        duals, before = 1 - landscape.expansion.bin_slopes, duals
        error = landscape.wall_error(duals - before)[0]
        held = counts.impossible is None and error < max(problem.precision.wall, 5e-8)
        if held:
            break
        stiffness = stiffness * 5
    deviance, converged = merit if held else np.array([np.inf]), np.array([valid or not held])
    minimum = Minimum(x, deviance, landscape.expansion.gradient(), duals, converged, np.array([calls]))
    if not converged[0]:
        # On a kink, or when rounding hides further gains, MIGRAD cannot tell that it has arrived.
        check = NewtonMinimizer().minimize(likelihood, problem.starting_from(minimum))
        if check.converged[0] and deviance[0] - check.deviance[0] < 1e-2:
            return replace(check, iterations=minimum.iterations)
    return minimum
