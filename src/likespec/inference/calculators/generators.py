"""Ways to draw toys from several hypotheses, and to weigh each toy under all of them.

Toys of one hypothesis also inform about the others. Weighted so, those without signal fill the tail that
CLs+b needs, and those of the best fit fill a far tail (importance sampling with the balance heuristic).
"""

from dataclasses import dataclass

import numpy as np

from likespec.errors import InputError
from likespec.likelihood.arrays import Array, Indices, Mask
from likespec.likelihood.likelihood import Likelihood
from likespec.likelihood.terms import deviance_of, draw, means_at

_REDRAWS = 200


@dataclass(frozen=True)
class Draw:
    """Toys, with good starts for their fits and their log-densities, (hypotheses, toys), up to a constant."""

    data: Array
    starts: Array
    drawn_densities: Array  # as they were drawn
    true_densities: Array  # the same, but -inf where a hypothesis has negative yields


def conditional(
    likelihood: Likelihood, poi: int, truths: Array, strata: Indices, rng: np.random.Generator
) -> Draw:
    """Every measurement is redrawn, auxiliary ones too, from parameters that the real data fit best."""
    means = means_at(likelihood.predictor, truths)
    data = draw(likelihood.terms, means[:, strata], len(likelihood.data), rng)
    densities = np.array([-deviance_of(likelihood.terms, column[:, None], data) for column in means.T])
    return Draw(data, starts_for(likelihood, truths[:, strata], data), densities, densities)


def starts_for(likelihood: Likelihood, truths: Array, data: Array) -> Array:
    """Each nuisance at its auxiliary measurement, unless the point that made the toy is the better start."""
    if not likelihood.constraints:
        return truths
    starts = truths.copy()
    for term in likelihood.constraints:
        starts[term.means - likelihood.bins] = term.distribution.estimate(data[term.data_rows])
    lower, upper = likelihood.parameters.box()
    kept = lower == upper
    kept[likelihood.predictor.rates.steep] = True
    starts = np.where(kept, truths, np.clip(starts, lower, upper))
    deviances = [
        deviance_of(likelihood.terms, means_at(likelihood.predictor, x), data) for x in (starts, truths)
    ]
    return np.where(deviances[0] < deviances[1], starts, truths)


def hybrid(
    likelihood: Likelihood, poi: int, truths: Array, strata: Indices, rng: np.random.Generator
) -> Draw:
    """Cousins and Highland's: constrained nuisances are drawn, and the auxiliary data stay as they are."""
    rows, values = _draw_nuisances(likelihood, poi, len(strata), rng)
    means = []
    for truth in truths.T:
        x = np.repeat(truth[:, None], len(strata), axis=1)
        x[rows] = values
        means.append(means_at(likelihood.predictor, x))
    possible = np.array(means)
    if counts := likelihood.counts:
        possible[:, counts.mean_rows] = np.maximum(possible[:, counts.mean_rows], 0.0)
    terms = [term for term in likelihood.terms if term not in likelihood.constraints]
    data = draw(terms, possible[strata, :, np.arange(len(strata))].T, len(likelihood.data), rng)
    data[likelihood.bins :] = likelihood.data[likelihood.bins :, None]
    drawn, true = (
        np.array([-deviance_of(terms, each, data) for each in stack]) for stack in (possible, means)
    )
    return Draw(data, truths[:, strata], drawn, true)


def _draw_nuisances(
    likelihood: Likelihood, poi: int, size: int, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """From their constraints under flat priors, within their bounds: which parameters, and the values."""
    parameters = likelihood.parameters
    lower, upper = parameters.lower[:, None], parameters.upper[:, None]
    chosen = np.array([kind is not None for kind in parameters.constraints]) & ~parameters.fixed
    chosen[poi] = False
    x = np.zeros((len(parameters), size))
    ranged = chosen & (np.array(parameters.constraints) == "uniform")
    x[ranged] = rng.uniform(lower[ranged], upper[ranged], x[ranged].shape)
    for term in likelihood.constraints:
        members, observed = term.means - likelihood.bins, likelihood.data[term.data_rows, None]
        distribution, values = term.distribution, np.zeros((len(members), size))
        outside, held = np.ones(values.shape, bool), ~chosen[members]
        for _ in range(_REDRAWS):
            columns = np.flatnonzero(outside.any(axis=0))
            if not columns.size:
                break
            fresh = distribution.posterior(np.repeat(observed, len(columns), axis=1), rng)
            if distribution.precision is not None:
                fresh = _given(distribution.precision, fresh, held, parameters.initial[members])
            values[:, columns] = np.where(outside[:, columns], fresh, values[:, columns])
            outside = ((values < lower[members]) | (values > upper[members])) & ~held[:, None]
            if distribution.precision is not None:
                outside = np.broadcast_to(outside.any(axis=0), outside.shape)
        if outside.any():
            name = parameters.names[members[outside.any(axis=1).argmax()]]
            raise InputError(f"parameter {name}: its bounds leave too little of its constraint to draw from")
        x[members] = values
    return np.flatnonzero(chosen), x[chosen]


def _given(precision: Array, draws: Array, held: Mask, values: Array) -> Array:
    """Correlated normal draws, conditioned on the values of the held ones."""
    coupling = np.linalg.solve(precision[~held][:, ~held], precision[~held][:, held])
    draws[~held] -= coupling @ (values[held, None] - draws[held])
    return draws
