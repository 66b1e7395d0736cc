"""Checks the fits of toys on the published workspaces: how many fail, and whether careful refits agree.

The careful fits take the same toys to a tight tolerance, search them for second minima, start again from
scattered points, and hand each fit's best point to the other.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import likespec
from likespec.inference.calculators.generators import Sources, conditional
from likespec.inference.calculators.outcomes import Outcomes
from likespec.inference.calculators.toyfits import TIE, ToyFits
from likespec.inference.fitting.fitter import Fitter
from likespec.inference.fitting.minimum import LOOSE
from likespec.inference.fitting.newton import NewtonMinimizer
from likespec.inference.hypotheses import Hypotheses

_SCATTERED_STARTS = 4


def careful_statistic(fitter: Fitter, poi: int, tested: float, toys, truths, rng) -> np.ndarray:
    problem, rows = fitter.problem(toys.data, replace(LOOSE, distance=1e-7)), np.arange(toys.data.shape[1])
    problems = [problem.holding(poi, tested), problem.bounding(poi, 0.0, tested)]
    minima = [fitter.persistent(replace(problems[0], start=toys.starts))]
    minima.append(fitter.persistent(problems[1].starting_from(minima[0])))
    varied = fitter.likelihood.parameters.interpolated[:, None]
    scattered = [
        toys.starts + 0.7 * varied * rng.standard_normal(truths.shape) for _ in range(_SCATTERED_STARTS)
    ]
    for own, minimum in zip(problems, minima, strict=True):
        for start in [truths, *scattered]:
            minimum.keep_better(rows, fitter.minimizer.minimize(fitter.likelihood, replace(own, start=start)))
        fitter.improve(own, minimum)
    for own, other in ((0, 1), (1, 0)):
        minima[own].keep_better(rows, fitter.persistent(problems[own].starting_from(minima[other])))
    return np.maximum(2 * (minima[0].deviance - minima[1].deviance), 0.0)


def refitted(model, tested: float, size: int) -> str:
    fitter, poi = Fitter(model, NewtonMinimizer()), model.parameters.index(model.pois[0])
    hypotheses, rng = Hypotheses(fitter, poi, strength=True), np.random.default_rng(1)
    truths = np.hstack([hypotheses.held(value).values for value in (tested, 0.0)])
    observed = 2 * (hypotheses.held(tested).deviance - hypotheses.free(0.0, tested).deviance)[0]
    strata = np.repeat([0, 1], size)
    toys = conditional(model, Sources(poi, truths, 2, strata), rng)
    weights = toys.true_densities - np.logaddexp.reduce(toys.drawn_densities, axis=0)
    quick = ToyFits(fitter, poi, toys.data, toys.starts, tested, 0.0, 0.0, np.inf).ratio(0.0, tested)
    careful = careful_statistic(fitter, poi, tested, toys, truths[:, strata], rng)
    first, second = (Outcomes(observed, values, weights, TIE, strata).cls() for values in (quick, careful))
    moved = np.mean(np.abs(quick - careful) > 0.5)
    return f"{first.value:.4f} ± {first.absolute_error:.4f} | {second.value:.4f} | {moved:.1%}"


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME")
    parser.add_argument("--toys", type=int, default=2500, help="for each hypothesis, to count failures")
    parser.add_argument("--refits", type=int, default=250, help="for each hypothesis, to refit with care")
    arguments = parser.parse_args()
    print("| workspace | tested | failed toys | CLs | refitted | q̃ moved by over 0.5 |\n" + "|---" * 6 + "|")
    for name, row in json.loads((arguments.data / "histfactory-expected.json").read_text()).items():
        if any(part in name for part in arguments.only):
            model = likespec.compile(arguments.data / "histfactory" / f"{name}.json")
            tested = float(f"{row.get('limit') or 2 * row['interval_1sigma'][1] - row['poi_hat']:.3g}")
            run = likespec.run(
                "cls", model, at=tested, calculator="toys", toys=arguments.toys, seed=1, progress=False
            )
            checked = refitted(model, tested, arguments.refits) if arguments.refits else " | | "
            print(f"| {name} | {tested} | {run.failed_toys} of {run.toys} | {checked} |", flush=True)


if __name__ == "__main__":
    main()
