"""Short ways to write native documents, and to run recipes on them."""

import json

import numpy as np

import likespec

UNIT_NORMAL = {"constraint": {"type": "normal"}}
NON_NEGATIVE = {"bounds": [0, None]}


def numbers(values):
    return np.atleast_1d(np.asarray(values, dtype=float)).tolist()


def scale(by):
    return {"type": "scale", "by": by}


def per_bin(by):
    return {"type": "per_bin", "by": by}


def rate(parameter, down, up, interpolation="polynomial"):
    return {"type": "rate", "parameter": parameter, "down": down, "up": up, "interpolation": interpolation}


def template(parameter, down, up, interpolation="polynomial"):
    return rate(parameter, numbers(down), numbers(up), interpolation) | {"type": "template"}


def statistics(parameter, errors):
    return {"type": "statistics", "parameter": parameter, "errors": numbers(errors)}


def sample(name, yields, *modifiers):
    return {"name": name, "template": numbers(yields), "modifiers": list(modifiers)}


def channel(name, observed, *samples, **more):
    return {"name": name, "observed": numbers(observed), "samples": list(samples), **more}


def document(*channels, **parameters):
    """The parameter of interest is mu, if there is one."""
    poi = {"poi": "mu"} if "mu" in parameters else {}
    return {"likespec": "1", "parameters": parameters, "channels": list(channels)} | poi


def search(observed, signal, background, *, on_signal=(), on_background=(), mu=NON_NEGATIVE):
    """One channel of mu * signal + background. The modifiers share one unit normal nuisance, theta."""
    samples = sample("signal", signal, scale("mu"), *on_signal), sample("bkg", background, *on_background)
    nuisance = {"theta": UNIT_NORMAL} if on_signal or on_background else {}
    return document(channel("sr", observed, *samples), mu=mu, **nuisance)


def two_bin_search(observed):
    """Expects [30, 10] without signal. One asymmetric systematic moves both samples."""
    shifted, efficiency = template("theta", [27, 8], [34, 13]), rate("theta", 0.85, 1.1)
    return search(observed, [4, 7], [30, 10], on_background=[shifted], on_signal=[efficiency])


def gaussian_search(observed, signal, sigma, mu=NON_NEGATIVE):
    """observed ~ Normal(mu * signal, sigma), for which the asymptotic formulas are exact."""
    signal = sample("signal", signal, scale("mu"))
    return document(channel("sr", observed, signal, type="gaussian", sigma=numbers(sigma)), mu=mu)


def run(recipe, model, **options):
    """`likespec.run`, with the asymptotic calculator, and a check that the result is strict JSON."""
    if recipe in ("cls", "significance"):
        options["calculator"] = "asymptotic"
    result = likespec.run(recipe, model, **options)
    json.dumps(result.model_dump(), allow_nan=False)
    return result


def values_of(fit):
    return {name: estimate.value for name, estimate in fit.parameters.items()}


def errors_of(fit):
    return {name: estimate.error for name, estimate in fit.parameters.items()}


def ends_of(result):
    return [result.interval.lower, result.interval.upper]


def limits_of(result):
    """The observed limit, then the five expected ones."""
    return [result.interval.upper, *result.expected]
