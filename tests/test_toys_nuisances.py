"""Toys and hybrid toys for n ~ Poisson(mu + b), against quadrature over b and over its measurement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from frequentist import assert_within_errors, gaussian_limits, gaussian_with_offset, infer, textbook
from scipy import stats
from scipy.optimize import brentq
from scipy.special import xlogy
from small_models import channel, document, limits_of, sample, scale

from likespec import counting

COUNTS = np.arange(45)


@dataclass
class Background:
    """`log_density(a, b)` is that of the measurement a, on the grid `outcomes`, for a true background b."""

    parameter: dict
    log_density: Callable
    outcomes: np.ndarray
    observed: float = 5.0
    bounds: tuple = (0.01, 20)
    flat_in_logarithm: bool = False

    def model(self, count):
        samples = sample("signal", 1, scale("mu")), sample("bkg", 1, scale("b"))
        return document(channel("sr", count, *samples), mu={"bounds": [0, None]}, b=self.parameter)

    @property
    def grid(self):
        return np.linspace(*self.bounds, 700)

    def marginal(self, mu):
        prior = np.exp(self.log_density(self.observed, self.grid)) / self.grid**self.flat_in_logarithm
        prior[[0, -1]] /= 2
        return stats.poisson.pmf(COUNTS[:, None], mu + self.grid) @ prior / prior.sum()

    def twice_nll(self, count, measured, low, high):
        """On the grid of b, with mu fitted between low and high."""
        mean = np.clip(count, self.grid + low, self.grid + high)
        return 2 * (mean - xlogy(count, mean) - self.log_density(measured, self.grid))

    def tails(self, count, tested, against, truths):
        """Of the profile ratio of `tested` to the best mu in the range `against`, from conditional fits."""
        measured = np.append(self.outcomes, self.observed)[:, None]
        held, free = (
            np.array([self.twice_nll(n, measured, *ends).min(axis=1) for n in COUNTS])
            for ends in ((tested, tested), against)
        )
        beyond = (held - free)[:, :-1] >= (held - free)[count, -1] - 1e-9
        found = []
        for mu in truths:
            b = self.grid[self.twice_nll(count, self.observed, mu, mu).argmin()]
            weights = np.exp(self.log_density(self.outcomes, b))
            found.append(stats.poisson.pmf(COUNTS, mu + b) @ beyond @ weights / weights.sum())
        return found


class Correlated(Background):
    """2u + 3v, of which only the sum matters: it is measured as 5 ± 1."""

    def model(self, count):
        samples = sample("signal", 1, scale("mu")), sample("u", 2, scale("u")), sample("v", 3, scale("v"))
        joint = {"type": "multivariate_normal", "parameters": ["u", "v"], "observed": [1, 1]}
        joint["covariance"] = [[0.04, 0.025], [0.025, 0.06]]
        model = document(channel("sr", count, *samples), mu={"bounds": [0, None]}, u={}, v={})
        return model | {"constraints": [joint]}


def constrained(kind, bounds=(0, None), **keys):
    return {"bounds": list(bounds), "constraint": {"type": kind, **keys}}


def normal(sigma_down, sigma_up):
    return lambda a, b: -0.5 * ((b - a) / np.where(b > a, sigma_up, sigma_down)) ** 2


LINE = np.linspace(-6, 16, 500)
BACKGROUNDS = {
    "normal": Background(constrained("normal", observed=5, sigma=1.2), normal(1.2, 1.2), LINE),
    "bounded": Background(
        constrained("normal", (4.5, 8), observed=5, sigma=2), normal(2, 2), LINE, bounds=(4.5, 8)
    ),
    "two-sided": Background(
        constrained("two_sided_normal", observed=5, sigma_down=0.6, sigma_up=2), normal(0.6, 2), LINE
    ),
    "log-normal": Background(
        constrained("log_normal", observed=5, kappa=1.4),
        lambda a, b: -0.5 * (np.log(a / b) / np.log(1.4)) ** 2,
        np.geomspace(0.7, 30, 500),
        flat_in_logarithm=True,
    ),
    "poisson": Background(
        constrained("poisson", observed=10, tau=2),
        lambda a, b: stats.poisson.logpmf(a, 2 * b),
        np.arange(50),
        observed=10,
    ),
    "uniform": Background(
        constrained("uniform", low=3, high=7), lambda a, b: 0 * a * b, np.zeros(1), bounds=(3, 7)
    ),
    "multivariate": Correlated({}, normal(1, 1), LINE),
}


@pytest.fixture(params=BACKGROUNDS)
def background(request):
    return BACKGROUNDS[request.param]


@pytest.mark.parametrize("importance", [True, False])
def test_hybrid_cls(background, importance):
    result = infer("cls", background.model(4), "hybrid", at=4, importance=importance)
    clsb, clb = (background.marginal(mu)[:5].sum() for mu in (4, 0))
    assert_within_errors(result.cls, result.mc_error, clsb / clb)
    assert result.clb == pytest.approx(clb, rel=0.04)


def test_hybrid_significance(background):
    result = infer("significance", background.model(14), "hybrid", precision=0.02)
    assert_within_errors(result.p, result.p_error, background.marginal(0)[14:].sum())


@pytest.mark.parametrize("importance", [True, False])
def test_conditional_cls(background, importance):
    result = infer("cls", background.model(4), "toys", at=4, precision=0.02, importance=importance)
    clsb, clb = background.tails(4, 4, (0, 4), truths=(4, 0))
    assert_within_errors(result.cls, result.mc_error, clsb / clb, slack=0.005 * clsb / clb)
    assert result.clb == pytest.approx(clb, rel=0.06)


def test_conditional_significance(background):
    result = infer("significance", background.model(15), "toys", precision=0.02)
    [p] = background.tails(15, 0, (0, np.inf), truths=[0])
    assert_within_errors(result.p, result.p_error, p, slack=0.01 * p)


def test_the_profile_construction(background):
    result = infer("fc", background.model(4), "toys", at=3, precision=0.02)
    [p] = background.tails(4, 3, (0, np.inf), truths=[3])
    assert_within_errors(result.p, result.mc_error, p, slack=0.01 * p)


@pytest.mark.parametrize("name", ["qtilde", "lep", "tevatron"])
def test_the_textbook_hybrid_limit(shared, name):
    row = textbook(shared, "uncertain_background")
    result = infer("cls", counting(5, "3+-0.9"), "hybrid", cl=row["cl"], test_statistic=name, precision=0.005)
    assert_within_errors(result.interval.upper, result.mc_error, row["hybrid_cls_upper"])


@pytest.mark.parametrize("error", [0.2, 0.8])
def test_a_hybrid_limit_with_an_uncertain_efficiency(error):
    efficiency = (1 + error) ** stats.norm.ppf(np.linspace(0, 1, 4001)[1::2])
    true = brentq(lambda mu: stats.poisson.cdf(1, mu * efficiency).mean() - 0.05, 1, 100)
    result = infer("cls", counting(1, 0, efficiency=(1, error)), "hybrid")
    assert_within_errors(result.interval.upper, result.mc_error, true)


@pytest.mark.parametrize("calculator", ["toys", "hybrid"])
def test_a_gaussian_nuisance_adds_in_quadrature(calculator):
    result = infer("cls", gaussian_with_offset(0.7), calculator)
    assert_within_errors(limits_of(result), [result.mc_error, *result.expected_errors], gaussian_limits(0.7))


def test_an_efficiency_that_a_fit_takes_to_zero_does_not_stop_the_free_fit():
    """With nothing seen, the held fit removes all signal, and the likelihood is flat in mu from there."""
    model = counting(2, 1, efficiency=(1, 0.6), uncertainty="normal")
    result = infer("cls", model, "hybrid", at=12, toys=20_000)
    efficiencies = np.linspace(0, 5, 50_001)
    clsb = np.average(
        stats.poisson.cdf(2, 12 * efficiencies + 1), weights=stats.norm.pdf(efficiencies, 1, 0.6)
    )
    assert_within_errors([result.cls], [result.mc_error], [clsb / stats.poisson.cdf(2, 1)])
