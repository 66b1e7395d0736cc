"""Lists the likely data sets of a model that only counts."""

import numpy as np

from likespec.likelihood.arrays import Array
from likespec.likelihood.distributions import Poisson
from likespec.likelihood.likelihood import Likelihood

_LARGEST_BOX = 300_000
_LEFT_OUT = 1e-6


def likely_outcomes(likelihood: Likelihood, truths: Array, most: int) -> tuple[Array, Array] | None:
    """The data sets, (outcomes, data), and their probabilities under each row of `truths`.

    None if a measurement that matters is continuous, or if more than `most` outcomes are needed.
    """
    fixed = np.concatenate([np.zeros(likelihood.bins, bool), likelihood.parameters.fixed])
    terms = [term.subset(~fixed[term.means]) for term in likelihood.terms if not fixed[term.means].all()]
    if not all(isinstance(term.distribution, Poisson) for term in terms):
        return None
    from scipy.special import gammaln, xlogy

    rows, asimov = np.concatenate([term.measured for term in terms]), likelihood.asimov(truths)
    means = asimov[:, rows]
    low = np.floor(np.maximum(means - 6 * np.sqrt(means), 0.0).min(axis=0))
    sizes = np.ceil((means + 6 * np.sqrt(means) + 6).max(axis=0)) - low + 1
    if np.log(sizes).sum() > np.log(_LARGEST_BOX):
        return None
    counts = np.indices(sizes.astype(int)).reshape(len(rows), -1).T + low
    factorials = gammaln(counts + 1).sum(axis=1)
    weights = np.array([np.exp(xlogy(counts, mean).sum(axis=1) - mean.sum() - factorials) for mean in means])
    rising = np.sort(weights, axis=1)
    cuts = rising[np.arange(len(weights)), (rising.cumsum(axis=1) > _LEFT_OUT).argmax(axis=1)]
    weights *= weights >= cuts[:, None]
    needed = weights.any(axis=0)
    if needed.sum() > most:
        return None
    data = np.tile(asimov[0], (needed.sum(), 1))
    data[:, rows] = counts[needed]
    return data, weights[:, needed]
