"""Brute-force frequentist inference in NumPy and SciPy, and a way to run the recipes that it checks."""

import json
from functools import cache

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import xlogy
from small_models import NON_NEGATIVE, channel, document, sample, scale, search

import likespec

LEVELS = stats.norm.cdf([-2, -1, 0, 1, 2])
TIE = 1e-9


def infer(recipe, model, calculator=None, **options):
    """A seeded run on one core, whose result must print, and load back from strict JSON."""
    chosen = {"calculator": calculator} if calculator else {}
    result = likespec.run(recipe, model, **{"seed": 1, "workers": 1, "progress": False} | chosen | options)
    text = json.dumps(result.model_dump(mode="json"), allow_nan=False)
    assert type(result).model_validate_json(text) == result
    assert "nan" not in str(result).split()
    return result


def textbook(shared, problem):
    return json.loads((shared / "textbook.json").read_text())[problem]


def assert_within_errors(found, errors, true, slack=0.0):
    """Four standard deviations, so that one of the suite's many comparisons fails only for a reason."""
    misses = np.abs(np.subtract(found, true))
    assert (misses <= 4 * np.asarray(errors) + slack + 1e-9).all(), f"{found} ± {errors} is not {true}"


def poisson_limit(count, background, cl=0.95):
    def excess(signal):
        logs = stats.poisson.logcdf(count, [signal + background, background])
        return logs[0] - logs[1] - np.log1p(-cl)

    return brentq(excess, 0, 30 + 2 * count)


def gaussian_limits(observed, cl=0.95):
    """The observed CLs limit for a unit Gaussian, then the five expected."""
    x = np.array([observed, *stats.norm.ppf(LEVELS)])
    return x + stats.norm.isf((1 - cl) * stats.norm.cdf(x))


def garwood(count, tail):
    """The Poisson means for which the count lies on the edge of either tail."""
    return np.array([stats.gamma.ppf(tail, count) if count else 0.0, stats.gamma.isf(tail, count + 1)])


def unified_p(counts, mu, background):
    """The Feldman-Cousins p-value, (counts, mu), of Poisson counts over a known background."""
    n, means = np.arange(80)[:, None], np.atleast_1d(mu) + background
    logs = stats.poisson.logpmf(n, means)
    ranks = logs - stats.poisson.logpmf(n, np.maximum(n, background))
    return np.array([(np.exp(logs) * (ranks <= ranks[k] + TIE)).sum(axis=0) for k in np.atleast_1d(counts)])


@cache
def unified_interval(count, background, cl=0.9):
    """The hull of the accepted values, on a grid of 0.002."""
    mu = np.arange(0, 12 + 2 * count, 0.002)
    return mu[unified_p(count, mu, background)[0] > 1 - cl][[0, -1]]


class Sum:
    """Every outcome of a few Poisson bins with means mu * signal + background."""

    def __init__(self, observed, signal, background, most=45):
        self.model = search(observed, signal, background)
        self.signal, self.background = np.array(signal)[:, None], np.array(background)[:, None]
        shape = [most] * len(observed)
        self.counts = np.indices(shape).reshape(len(shape), -1)
        self.observed = np.ravel_multi_index(observed, shape)
        low, high = np.full((2, self.counts.shape[1]), [[-(self.background / self.signal).min()], [1e3]])
        for _ in range(52):
            self.best = (low + high) / 2
            rising = (self.signal * (self.counts / self.means(self.best) - 1)).sum(axis=0) > 0
            low, high = np.where(rising, self.best, low), np.where(rising, high, self.best)

    def means(self, mu):
        return mu * self.signal + self.background

    def twice_nll(self, mu):
        return 2 * (self.means(mu) - xlogy(self.counts, self.means(mu))).sum(axis=0)

    def weights(self, mu):
        return stats.poisson.pmf(self.counts, self.means(mu)).prod(axis=0)

    def statistic(self, name, mu, alternative=0.0):
        against = {
            "t": self.best,
            "ttilde": np.maximum(self.best, 0),
            "q0": np.maximum(self.best, 0),
            "q": np.minimum(self.best, mu),
            "qtilde": np.clip(self.best, 0, mu),
        }
        return self.twice_nll(mu) - self.twice_nll(against.get(name, alternative))

    def p(self, name, mu, alternative=0.0, truth=None):
        values = self.statistic(name, mu, alternative)
        return self.weights(mu if truth is None else truth)[values >= values[self.observed] - TIE].sum()

    def expected_cls(self, name, mu):
        values = self.statistic(name, mu)
        order = np.argsort(-values)
        edges = values[order][np.searchsorted(np.cumsum(self.weights(0)[order]), LEVELS)]
        beyond = values >= edges[:, None] - TIE
        return (beyond @ self.weights(mu)) / (beyond @ self.weights(0))


def gaussian_with_offset(observed, mu=NON_NEGATIVE):
    """mu + b is measured to 0.6 and b to 0.8, so that mu is measured as observed ± 1."""
    samples = sample("signal", 1, scale("mu")), sample("offset", 1, scale("b"))
    offset = {"constraint": {"type": "normal", "observed": 2, "sigma": 0.8}}
    return document(channel("x", observed + 2, *samples, type="gaussian", sigma=[0.6]), mu=mu, b=offset)


def registry_with(*, recipes=(), statistics=()):
    class Plugin:
        @likespec.hookimpl
        def likespec_recipes(self):
            return recipes

        @likespec.hookimpl
        def likespec_statistics(self):
            return statistics

    return likespec.Registry(plugins=[Plugin()])
