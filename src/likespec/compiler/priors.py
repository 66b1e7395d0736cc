"""Lowers the built-in priors to densities. Each also gets the likelihood and the parameter's position."""

import math
from functools import partial

import numpy as np

from likespec.hooks import PriorKind
from likespec.likelihood.arrays import Array
from likespec.likelihood.densities import Density, log_root_information
from likespec.likelihood.likelihood import Likelihood
from likespec.spec import priors

_SIGMAS = np.array([-6.0, -3.0, -1.0, 0.0, 1.0, 3.0, 6.0])


def _uniform(prior: priors.UniformPrior, *_: object) -> Density:
    low, high = -math.inf if prior.low is None else prior.low, math.inf if prior.high is None else prior.high
    return Density(np.zeros_like, low, high, proper=False)


def _gaussian(mean: float, sigma: float, low: float = -math.inf) -> Density:
    return Density(
        lambda x: -0.5 * ((x - mean) / sigma) ** 2, low, landmarks=(mean + sigma * _SIGMAS).tolist()
    )


def _log_normal(prior: priors.LogNormalPrior, *_: object) -> Density:
    def log(x: Array) -> Array:
        result: Array = -0.5 * (np.log(x / prior.median) / math.log(prior.kappa)) ** 2 - np.log(x)
        return result

    return Density(log, 0.0, landmarks=(prior.median * prior.kappa**_SIGMAS).tolist(), logarithmic=True)


def _log_uniform(prior: priors.LogUniformPrior, *_: object) -> Density:
    landmarks = np.geomspace(prior.low, prior.high, 9).tolist()
    return Density(lambda x: -np.log(x), prior.low, prior.high, landmarks, logarithmic=True)


def _gamma(prior: priors.GammaPrior, *_: object) -> Density:
    landmarks = (prior.shape + math.sqrt(prior.shape) * _SIGMAS) / prior.rate
    return Density(
        lambda x: (prior.shape - 1) * np.log(x) - prior.rate * x, 0.0, landmarks=landmarks.tolist()
    )


def _beta(prior: priors.BetaPrior, *_: object) -> Density:
    def log(x: Array) -> Array:
        return (prior.alpha - 1) * np.log(x - prior.low) + (prior.beta - 1) * np.log(prior.high - x)

    total = prior.alpha + prior.beta
    fractions = (prior.alpha + math.sqrt(prior.alpha * prior.beta / (total + 1)) * _SIGMAS) / total
    return Density(log, prior.low, prior.high, (prior.low + (prior.high - prior.low) * fractions).tolist())


def _lines(values: list[float], densities: list[float]) -> Density:
    table = np.array([values, densities])
    return Density(lambda x: np.log(np.interp(x, *table)), values[0], values[-1], values)


def _triangular(prior: priors.TriangularPrior, *_: object) -> Density:
    corners = {prior.low: 0.0, prior.high: 0.0, prior.mode: 1.0}
    return _lines(sorted(corners), [corners[value] for value in sorted(corners)])


def _jeffreys(prior: priors.JeffreysPrior, likelihood: Likelihood, position: int) -> Density:
    return Density(partial(log_root_information, likelihood, position), proper=False)


PRIORS = [
    PriorKind("uniform", priors.UniformPrior, _uniform),
    PriorKind("normal", priors.NormalPrior, lambda prior, *_: _gaussian(prior.mean, prior.sigma)),
    PriorKind("half_normal", priors.HalfNormalPrior, lambda prior, *_: _gaussian(0.0, prior.sigma, 0.0)),
    PriorKind("log_normal", priors.LogNormalPrior, _log_normal),
    PriorKind("log_uniform", priors.LogUniformPrior, _log_uniform),
    PriorKind("gamma", priors.GammaPrior, _gamma),
    PriorKind("beta", priors.BetaPrior, _beta),
    PriorKind("triangular", priors.TriangularPrior, _triangular),
    PriorKind("tabulated", priors.TabulatedPrior, lambda prior, *_: _lines(prior.values, prior.densities)),
    PriorKind("jeffreys", priors.JeffreysPrior, _jeffreys),
]
