"""The script that a pyhf user would write, since pyhf's command line gives no limits.

Usage: python pyhf_limits.py WORKSPACE BACKEND LOW HIGH [TOLERANCE]
"""

import json
import math
import sys
from pathlib import Path

import pyhf
from scipy.optimize import brentq


def use(backend: str, tolerance: float | None = None) -> None:
    pyhf.set_backend(backend, pyhf.optimize.scipy_optimizer(tolerance=tolerance), precision="64b")


def build(path: Path) -> tuple:
    workspace = pyhf.Workspace(json.loads(path.read_text()))
    model = workspace.model(validate=False)  # The workspace has just been validated.
    return pyhf.tensorlib.astensor(workspace.data(model)), model


def bounds_around(model, high: float) -> list:
    """The POI from 0, as q̃ needs, to well above `high`."""
    bounds, poi = list(model.config.suggested_bounds()), model.config.poi_index
    bounds[poi] = (0.0, max(bounds[poi][1], 2 * high))
    return bounds


def limits(data, model, low: float, high: float) -> list[float]:
    """Brent's method on ln CLs, the six curves sharing their points. pyhf's `toms748_scan` fails on JAX."""
    bounds = bounds_around(model, high)
    known: dict[float, list[float]] = {}

    def excess(mu: float, curve: int) -> float:
        if mu not in known:
            observed, band = pyhf.infer.hypotest(mu, data, model, par_bounds=bounds, return_expected_set=True)
            known[mu] = [math.log(max(float(cls), 1e-300) / 0.05) for cls in (observed, *band)]
        return known[mu][curve]

    def root(curve: int) -> float:
        above = min((mu for mu in known if excess(mu, curve) < 0), default=high)
        below = max((mu for mu in known if mu < above), default=low)
        return brentq(excess, below, above, args=(curve,), rtol=0.002)

    return [root(curve) for curve in range(6)]


if __name__ == "__main__":
    path, backend, low, high, *tolerance = sys.argv[1:]
    use(backend, *map(float, tolerance))
    print(json.dumps(limits(*build(Path(path)), float(low), float(high))))
