"""Checks the rule behind `auto`: wherever it picks asymptotic formulas, their limit is near the toy limit."""

import argparse
import itertools
import json
import math
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.stats import norm, poisson

import likespec

_BACKGROUNDS = (0, 0.3, 1, 3, 6, 10, 20, 40, 100)
_DEVIATIONS = (-2, -1, 0, 1, 2)
_ALLOWED = 0.10


def counting_models():
    """One bin, with data from two standard deviations below the background to two above."""
    grid = itertools.product(_BACKGROUNDS, (0.05, 0.2, 0.5), (0.0, 0.1, 0.3), ("log_normal", "gamma"))
    for background, spread, efficiency, kind in grid:
        width = math.log1p(spread) * background / math.sqrt(background + (spread * background) ** 2 + 1e-9)
        rest = math.sqrt(1 - width**2)
        for observed in sorted(
            {poisson.ppf(norm.cdf(z * rest), background * (1 + spread) ** (z * width)) for z in _DEVIATIONS}
        ):
            name = f"n={observed:g} b={background}±{spread:.0%} efficiency ±{efficiency:.0%} {kind}"
            uncertain = (background, spread * background)
            yield name, likespec.counting(observed, uncertain, efficiency=(1, efficiency), uncertainty=kind)


def few_bin_models(count: int):
    """Two to five bins of a falling background, with rate, template and template-statistics errors."""
    rng = np.random.default_rng(2024)
    for number in range(count):
        bins, total = int(rng.integers(2, 6)), 10 ** rng.uniform(-0.3, 2)
        background = total * (shape := rng.uniform(0.1, 1) ** np.arange(bins)) / shape.sum()
        signal, tilt = rng.dirichlet(np.ones(bins)), rng.uniform(0, 0.3) * np.linspace(-1, 1, bins)
        rate, efficiency = 1 + rng.uniform(0.02, 0.4), 1 + rng.uniform(0.01, 0.25)
        of_signal = [
            {"type": "scale", "by": "mu"},
            {"type": "rate", "parameter": "efficiency", "down": 1 / efficiency, "up": efficiency},
        ]
        down, up = ((background * (1 + side * tilt)).tolist() for side in (-1, 1))
        of_background = [
            {"type": "rate", "parameter": "norm", "down": 1 / rate, "up": rate},
            {"type": "template", "parameter": "tilt", "down": down, "up": up},
            {
                "type": "statistics",
                "parameter": "stat",
                "errors": (background * rng.uniform(0.02, 0.3)).tolist(),
            },
        ]
        samples = [
            {"name": "signal", "template": signal.tolist(), "modifiers": of_signal},
            {"name": "background", "template": background.tolist(), "modifiers": of_background},
        ]
        observed = rng.poisson(background * rate ** rng.normal()).tolist()
        nuisances = {name: {"constraint": {"type": "normal"}} for name in ("efficiency", "norm", "tilt")}
        document = {
            "likespec": "1",
            "poi": "mu",
            "parameters": {"mu": {"bounds": [0, None]}, **nuisances},
            "channels": [{"name": "sr", "observed": observed, "samples": samples}],
        }
        yield f"{bins} bins, number {number}: n={observed} b={background.round(1).tolist()}", document


def compare(named: tuple) -> dict:
    name, source = named
    model = likespec.compile(source)
    # One toy is enough to learn that auto draws toys, and then it agrees with them by construction.
    auto = likespec.run("cls", model, toys=1, at=1.0, seed=1)
    row = {"model": name, "calculator": auto.calculator, "why": auto.why}
    if auto.calculator == "asymptotic":
        toys = likespec.run("cls", model, calculator="toys", seed=1)
        ratio = likespec.run("cls", model).interval.upper / toys.interval.upper
        row |= {"offset": ratio - 1, "error": toys.mc_error / toys.interval.upper}
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--few-bin", type=int, default=300, help="how many models with several bins")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for every row")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(compare, [*counting_models(), *few_bin_models(arguments.few_bin)], chunksize=8))
    if arguments.output:
        arguments.output.write_text(json.dumps(rows, indent=1))
    asymptotic = sorted((row for row in rows if "offset" in row), key=lambda row: -abs(row["offset"]))
    beyond = [row for row in asymptotic if abs(row["offset"]) > _ALLOWED]
    print(f"{len(rows)} models; auto picks asymptotic formulas for {len(asymptotic)}.")
    print(f"{len(beyond)} of those are more than {_ALLOWED:.0%} from the toy limit. The furthest:")
    for row in asymptotic[:10]:
        print(f"  {row['offset']:+.1%} ± {row['error']:.1%}  {row['model']}")
    return bool(beyond)


if __name__ == "__main__":
    raise SystemExit(main())
