"""Seeded random models that use every feature at once, and points at which to evaluate them."""

import numpy as np
import pyhf
from small_models import UNIT_NORMAL, channel, document, per_bin, rate, sample, scale, statistics, template

RATE_INTERPOLATIONS = ["polynomial", "exponential", "log_polynomial"]
TEMPLATE_INTERPOLATIONS = ["polynomial", "linear", "quadratic"]
SYSTEMATICS = ["jes", "btag", "pdf", "pileup"]


def _varied(rng, yields):
    """Down and up templates, which may point the same way."""
    return (yields * rng.uniform(0.93, 1.1, (2, len(yields)))).tolist()


def _some(rng, items, chance=0.5):
    return [item for item in items if rng.random() < chance]


def _modifier(kind, name, data=None):
    return {"type": kind, "name": name, "data": data}


def random_workspace(seed):
    """All seven modifiers. Two channels share a shapefactor, and their names are out of order."""
    rng = np.random.default_rng(seed)
    shared_bins = rng.integers(1, 5)
    bin_counts = {"sr": shared_bins, "cr": shared_bins, "vr": shared_bins + 2, "low": 1}
    channels, observations = [], []
    for name, bins in bin_counts.items():
        samples = []
        for index in range(rng.integers(3, 6)):
            yields = rng.uniform(3, 40, bins)
            errors = (yields * rng.uniform(0.05, 0.3, (2, bins))).tolist()
            optional = [
                _modifier("normfactor", "mu" if index == 1 else "norm"),
                _modifier("lumi", "lumi"),
                _modifier("staterror", f"stat_{name}", errors[0]),
                _modifier("shapesys", f"mc_{name}_{index}", errors[1]),
                _modifier("shapefactor", "shape" if bins == shared_bins else f"shape_{name}"),
            ]
            # The first sample has no factor that can vanish, and the second has them all.
            modifiers = [] if index == 0 else optional if index == 1 else _some(rng, optional)
            for systematic in ["jes", *_some(rng, SYSTEMATICS[1:])]:
                lo, hi = rng.uniform(0.7, 1.4, 2).tolist()
                modifiers.append(_modifier("normsys", systematic, {"lo": lo, "hi": hi}))
            for systematic in ["jes", *_some(rng, ["btag", "shower"])]:
                lo, hi = _varied(rng, yields)
                modifiers.append(_modifier("histosys", systematic, {"lo_data": lo, "hi_data": hi}))
            rng.shuffle(modifiers)
            samples.append({"name": f"process{9 - index}", "data": yields.tolist(), "modifiers": modifiers})
        channels.append({"name": name, "samples": samples})
        counts = rng.poisson(np.sum([each["data"] for each in samples], axis=0))
        observations.append({"name": name, "data": counts.tolist()})
    lumi = {"name": "lumi", "auxdata": [1.02], "sigmas": [0.03], "inits": [1.0], "bounds": [[0.5, 1.5]]}
    return {
        "version": "1.0.0",
        "channels": channels,
        "observations": observations,
        "measurements": [{"name": "main", "config": {"poi": "mu", "parameters": [lumi]}}],
    }


def _covariance(rng, size, sigma):
    root = rng.normal(size=(size, size))
    matrix = sigma**2 * (root @ root.T / size + np.eye(size))
    return ((matrix + matrix.T) / 2).tolist()


def random_document(seed):
    """Every interpolation, channel type and constraint. `triple` is scale, rate and template at once."""
    rng = np.random.default_rng(seed)
    width = int(rng.integers(2, 4))
    parameters = dict.fromkeys(SYSTEMATICS[1:], UNIT_NORMAL) | {
        "jes": {
            "constraint": {"type": "two_sided_normal", "observed": 0.1, "sigma_down": 0.7, "sigma_up": 2}
        },
        "mu": {},
        "triple": {"value": 1, "constraint": {"type": "normal", "observed": 0.9, "sigma": 0.3}},
        "lumi": {"constraint": {"type": "log_normal", "observed": 1.05, "kappa": 1.2}},
        "fakes": {"constraint": {"type": "poisson", "observed": 7.5, "tau": 8}},
        "norm": {"constraint": {"type": "uniform", "low": 0, "high": 3}},
        "shape": {},
        "tied_norm": {},
        "tied_shape": {},
    }
    kinds = {
        "sr": (width, {}),
        "cr": (width, {}),
        "low": (1, {}),
        "independent": (4, {"type": "gaussian", "sigma": rng.uniform(3, 9, 4).tolist()}),
        "correlated": (width, {"type": "gaussian", "covariance": _covariance(rng, width, 6)}),
    }
    channels = []
    for name, (bins, kind) in kinds.items():
        pooled = {"type": "normal", "observed": 1, "sigma": rng.uniform(0.05, 0.2, bins).tolist()}
        parameters[f"stat_{name}"] = {"constraint": pooled}
        parameters[f"mc_{name}"] = {"constraint": {"type": "poisson", "observed": 20, "tau": 22}}
        samples = []
        for index in range(rng.integers(2, 5)):
            yields = rng.uniform(3, 40, bins)
            optional = [scale(factor) for factor in ("mu", "triple", "lumi", "fakes", "norm", "tied_norm")]
            optional += [statistics(f"{prefix}_{name}", 0.1 * yields) for prefix in ("stat", "mc")]
            optional += [per_bin("shape"), per_bin("tied_shape")] if bins == width else []
            modifiers = [] if index == 0 else optional if index == 1 else _some(rng, optional, 0.3)
            for systematic in ["triple", *_some(rng, SYSTEMATICS)]:
                anchors = rng.uniform(0.8, 1.25, 2).tolist()
                modifiers.append(rate(systematic, *anchors, str(rng.choice(RATE_INTERPOLATIONS))))
            for systematic in ["triple", *_some(rng, SYSTEMATICS, 0.3)]:
                interpolation = str(rng.choice(TEMPLATE_INTERPOLATIONS))
                modifiers.append(template(systematic, *_varied(rng, yields), interpolation))
            samples.append(sample(f"process{index}", yields, *modifiers))
        counts = rng.poisson(np.sum([each["template"] for each in samples], axis=0))
        channels.append(channel(name, counts, *samples, **kind))
    joint = {
        "type": "multivariate_normal",
        "parameters": ["tied_shape", "tied_norm"],
        "observed": rng.uniform(0.9, 1.1, width + 1).tolist(),
        "covariance": _covariance(rng, width + 1, 0.1),
    }
    return document(*channels, **parameters) | {"constraints": [joint]}


def random_values(model, seed, zeros=()):
    """A point by name, with systematics on both sides of ±1. `zeros` are 0 in their first component."""
    rng = np.random.default_rng(seed)
    values = {}
    for name, components in model.parameters.sets.items():
        low, high = (-2.2, 2.2) if name in [*SYSTEMATICS, "shower"] else (0.6, 1.4)
        values[name] = rng.uniform(low, high, len(components))
    for name in zeros:
        values[name][0] = 0.0
    return values


class Pyhf:
    """A workspace in pyhf, with parameters by name."""

    def __init__(self, workspace):
        workspace = pyhf.Workspace(workspace, validate=False)
        self.model = workspace.model(validate=False)
        self.config = self.model.config
        self.data = np.array(workspace.data(self.model), dtype=float)

    def vector(self, values):
        return np.hstack([values[name] for name in self.config.par_order])

    def vector_of(self, fit):
        """The best-fit values of a result of likespec's, whose names are pyhf's."""
        return np.array([fit.parameters[name].value for name in self.config.par_names])

    def twice_nll(self, x, data=None):
        return -2 * self.model.logpdf(x, self.data if data is None else data)[0]

    def fit(self, start, data=None, poi=None):
        """pyhf's own minimum and its height, with the parameter of interest free or held."""
        data = self.data if data is None else data
        options = {"init_pars": list(start), "return_fitted_val": True, "tolerance": 1e-10}
        if poi is None:
            return pyhf.infer.mle.fit(data, self.model, **options)
        return pyhf.infer.mle.fixed_poi_fit(poi, data, self.model, **options)
