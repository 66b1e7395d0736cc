"""Right answers that owe nothing to likespec: its documented formulas in plain NumPy, and brute force."""

import math
from functools import cache

import numpy as np
from scipy import stats
from scipy.optimize import brentq, minimize_scalar
from scipy.special import gammaln, log_ndtr, ndtr, ndtri, xlogy

BANDS = np.arange(-2.0, 3.0)


def smooth_step(t):
    t = np.clip(t, -1, 1)
    return (3 * t**5 - 10 * t**3 + 15 * t) / 8


def rate_factor(x, down, up, interpolation):
    if interpolation == "log_polynomial":
        return np.exp(x / 2 * (math.log(up / down) + math.log(up * down) * smooth_step(2 * x)))
    powers = np.where(x > 0, up, down) ** np.abs(x)
    if interpolation == "exponential":
        return powers
    above, below = up * math.log(up) ** np.arange(3), down * (-math.log(down)) ** np.arange(3)
    (s0, s1, s2), (a0, a1, a2) = (above + below) / 2, (above - below) / 2
    coefficients = [
        (8 * s0 - 8 - 5 * a1 + s2) / 8,
        (3 * a0 - 3 * s1 + a2) / 8,
        (12 - 12 * s0 + 7 * a1 - s2) / 4,
        (5 * s1 - 5 * a0 - a2) / 4,
        (24 * s0 - 24 - 9 * a1 + s2) / 8,
        (15 * a0 - 7 * s1 + a2) / 8,
        1.0,
    ]
    return np.where(np.abs(x) < 1, np.polyval(coefficients, x), powers)


def template_shift(x, down, nominal, up, interpolation):
    u, d = np.subtract(up, nominal), np.subtract(nominal, down)
    if interpolation == "linear":
        return x * np.where(x > 0, u, d)
    if interpolation == "polynomial":
        return x / 2 * (u + d + (u - d) * smooth_step(x))
    a, b = (u - d) / 2, (u + d) / 2
    outside = np.where(x > 0, u + (b + 2 * a) * (x - 1), -d + (b - 2 * a) * (x + 1))
    return np.where(np.abs(x) <= 1, a * x**2 + b * x, outside)


def sample_yields(sample, values):
    """Each `statistics` parameter must keep to one channel."""
    shifted, factor = np.array(sample["template"]), 1.0
    for modifier in sample["modifiers"]:
        x = np.asarray(values[modifier.get("by") or modifier["parameter"]])
        match modifier:
            case {"type": "template", "down": down, "up": up, "interpolation": interpolation}:
                shifted = shifted + template_shift(x, down, sample["template"], up, interpolation)
            case {"type": "rate", "down": down, "up": up, "interpolation": interpolation}:
                factor = factor * rate_factor(x, down, up, interpolation)
            case _:
                factor = factor * x
    return factor * shifted


def channel_yields(channel, values):
    return sum(sample_yields(sample, values) for sample in channel["samples"])


def log_poisson(count, mean):
    """SciPy's own takes only whole counts."""
    return xlogy(count, mean) - mean - gammaln(np.add(count, 1))


def log_constraint(constraint, theta):
    match constraint:
        case {"type": "normal"}:
            return stats.norm.logpdf(constraint.get("observed", 0), theta, constraint.get("sigma", 1))
        case {"type": "two_sided_normal", "observed": observed, "sigma_down": down, "sigma_up": up}:
            width = np.where(theta > observed, up, down)
            return stats.norm.logpdf(observed, theta, width) + np.log(2 * width / (down + up))
        case {"type": "log_normal", "observed": observed, "kappa": kappa}:
            return stats.lognorm.logpdf(observed, np.log(kappa), scale=theta)
        case {"type": "poisson", "observed": observed, "tau": tau}:
            return stats.gamma.logpdf(np.multiply(tau, theta), np.add(observed, 1))
    return 0.0


def twice_nll(document, values):
    """Of a native document that states every constraint in full, but for unit normal ones."""
    terms = []
    for channel in document["channels"]:
        means = channel_yields(channel, values)
        if "covariance" in channel:
            terms.append(stats.multivariate_normal.logpdf(channel["observed"], means, channel["covariance"]))
        elif "sigma" in channel:
            terms.append(stats.norm.logpdf(channel["observed"], means, channel["sigma"]))
        else:
            terms.append(log_poisson(channel["observed"], means))
    for name, parameter in document["parameters"].items():
        terms.append(log_constraint(parameter.get("constraint"), values[name]))
    for joint in document.get("constraints", []):
        means = np.hstack([values[name] for name in joint["parameters"]])
        terms.append(stats.multivariate_normal.logpdf(joint["observed"], means, joint["covariance"]))
    return -2 * sum(np.sum(term) for term in terms)


def slopes(function, x, step=1e-4):
    """Fourth-order differences of a function of a batch, one row for each component of x."""
    offsets = np.array([-2, -1, 1, 2])[:, None, None] * step * np.eye(len(x))
    values = function((x + offsets).reshape(-1, len(x)))
    return np.tensordot([1, -8, 8, -1], values.reshape(4, len(x), *values.shape[1:]), 1) / (12 * step)


def assert_exact_derivatives(model, values):
    x = model.parameters.vector(values)
    for exact, function in [(model.gradient(x), model.twice_nll), (model.hessian(x), model.gradient)]:
        assert np.isfinite(exact).all()
        np.testing.assert_allclose(exact, slopes(function, x), rtol=1e-6, atol=1e-8 * np.abs(exact).max())


@np.errstate(all="ignore")
def deviance(observed, mean):
    """-2 ln of the Poisson likelihood ratio, summed over the last axis, free of cancellation."""
    observed = np.asarray(observed, dtype=float)
    excess = (mean - observed) / observed
    terms = np.where(observed > 0, observed * (excess - np.log1p(excess)), mean)
    return 2 * np.where(mean < 0, np.inf, terms).sum(axis=-1)


def lowest(function, low, high):
    """The place and value of the global minimum of a vectorised function, on ever finer grids."""
    for points in (2001, 201, 201, 201, 201, 201):
        grid = np.linspace(low, high, points)
        heights = function(grid)
        best = heights.argmin()
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, points - 1)]
    return grid[best], heights[best]


def root(function, low, high):
    return brentq(function, low, high, xtol=1e-300, rtol=1e-9)


def log_tails(q, q_asimov, tilde=True):
    """ln CLs+b and ln CLb (Cowan, Cranmer, Gross and Vitells)."""
    sensitivity = math.sqrt(q_asimov)
    if tilde and q > q_asimov:
        return log_ndtr(-np.array([q + q_asimov, q - q_asimov]) / (2 * sensitivity))
    return log_ndtr(np.array([0, sensitivity]) - math.sqrt(q))


def cls_value(q, q_asimov, tilde=True):
    return math.exp(np.subtract(*log_tails(q, q_asimov, tilde)))


def expected_cls(q_asimov):
    return ndtr(BANDS - math.sqrt(q_asimov)) / ndtr(BANDS)


def expected_sensitivities(cl=0.95):
    """The root of the Asimov statistic at each expected limit."""
    return BANDS - ndtri((1 - cl) * ndtr(BANDS))


class BruteForce:
    """Inference on a `small_models.search`, with the best-fit mu sought between `low` and `high`."""

    def __init__(self, document, high, low=0.0):
        (self._channel,) = document["channels"]
        self._floating = "theta" in document["parameters"]
        self._high, self._tilde = high, low == 0
        self.fit = cache(self._fit)
        # The bounded search cannot compare infinite values.
        inside = minimize_scalar(
            lambda mu: min(self.fit(mu)[1], 1e30), bounds=(low, high), options={"xatol": 1e-12 * high}
        )
        self.best = min(low, inside.x, key=lambda mu: self.fit(mu)[1])

    def _yields(self, mu, theta):
        return channel_yields(self._channel, {"mu": mu, "theta": np.asarray(theta)[..., None]})

    def _fit(self, mu, asimov_at=None):
        """The best theta and the deviance there, for the observed data or for post-fit Asimov data."""
        observed, measured = self._channel["observed"], 0.0
        if asimov_at is not None:
            measured = self.fit(asimov_at)[0]
            observed = np.maximum(self._yields(asimov_at, measured), 0)
        if not self._floating:
            return 0.0, deviance(observed, self._yields(mu, 0.0))
        return lowest(lambda t: deviance(observed, self._yields(mu, t)) + (t - measured) ** 2, -50, 50)

    def rise(self, mu):
        return max(self.fit(mu)[1] - self.fit(self.best)[1], 0.0)

    def statistics(self, mu):
        """On the observed and on the Asimov data."""
        return self.rise(mu) * (mu > self.best), self.fit(mu, 0.0)[1]

    def cls(self, mu):
        return cls_value(*self.statistics(mu), self._tilde)

    def limits(self, cl=0.95):
        """The observed limit, then the five expected ones."""
        expected = [
            root(lambda mu, target=target: min(self.fit(mu, 0.0)[1], 1e6) ** 0.5 - target, 0, self._high)
            for target in expected_sensitivities(cl)
        ]
        start = max(self.best, 1e-3 * expected[0])
        return [root(lambda mu: self.cls(mu) - (1 - cl), start, self._high), *expected]

    def interval(self, cl=0.682689):
        def beyond(mu):
            return min(self.rise(mu), 1e6) - stats.chi2.ppf(cl, 1)

        return [root(beyond, 0, self.best) if beyond(0) > 0 else 0.0, root(beyond, self.best, self._high)]

    def significances(self, signal=1.0):
        """Observed, and expected with this signal."""
        return [math.sqrt(self.rise(0.0)), math.sqrt(self.fit(0.0, signal)[1])]
