"""Flip-flopping: letting the data choose between an upper limit and a central interval undercovers.

This is the policy of Feldman and Cousins (Phys. Rev. D 57, 3873), written as a recipe so that `coverage`
can measure it. Run the file, or paste its cells into a notebook.
"""

# %% The policy, as a plugin
from statistics import NormalDist

from pydantic import BaseModel

import likespec


class Options(BaseModel):
    cl: float = 0.90
    threshold: float = 3.0  # in standard deviations


class FlipFlop(likespec.Result):
    interval: likespec.Interval


def flip_flop(options, context):
    name, z = context.model.pois[0], NormalDist().inv_cdf
    fit = context.run("fit", context.model.with_ranges({name: (None, None)})).parameters[name]
    if fit.value < options.threshold * fit.error:
        method, lower, upper = "upper limit", 0.0, max(fit.value, 0.0) + z(options.cl) * fit.error
    else:
        half = z((1 + options.cl) / 2) * fit.error
        method, lower, upper = "central", fit.value - half, fit.value + half
    return FlipFlop(method=method, interval=likespec.Interval(lower=lower, upper=upper, cl=options.cl))


class Plugin:
    @likespec.hookimpl
    def likespec_recipes(self):
        return [likespec.Recipe("flip_flop", "A limit, or an interval if significant.", Options, flip_flop)]


registry = likespec.Registry(plugins=[Plugin()])

# %% One measurement x ~ Normal(mu, 1), with mu >= 0
signal = {"name": "signal", "template": [1], "modifiers": [{"type": "scale", "by": "mu"}]}
model = {
    "likespec": "1",
    "poi": "mu",
    "parameters": {"mu": {"bounds": [0, None]}},
    "channels": [{"name": "x", "type": "gaussian", "observed": [0], "sigma": [1], "samples": [signal]}],
}

# %% For 1.36 < mu < 4.28 the "90%" intervals cover 85% of the time. Feldman and Cousins's cover 90%.
if __name__ == "__main__":
    recipes = ["flip_flop", "fc"]
    print(likespec.run("coverage", model, recipes=recipes, values=[1, 2.5, 5], seed=1, registry=registry))
