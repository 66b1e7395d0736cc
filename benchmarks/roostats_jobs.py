"""RooStats' side of `roostats.py`, run by ROOT's Python: a problem as JSON in, the answer as a last line."""

import json
import sys
import time

import ROOT
from ROOT import RooStats


def hypotheses(workspace, problem: dict) -> tuple:
    """A count over a background with a normal constraint: the data, and models with and without signal."""
    background, error = problem["background"], problem["error"]
    workspace.factory(f"b[{background}, 0, {background + 10 * error}]" if error else f"b[{background}]")
    workspace.factory(f"Poisson::count(n[{problem['observed']}, 0, 100], sum::mean(mu[1, 0, 50], b))")
    signal = RooStats.ModelConfig("signal", workspace)
    if error:
        reach = f"{background - 20 * error}, {background + 20 * error}"
        workspace.factory(f"PROD::model(count, Gaussian::constraint(b0[{background}, {reach}], b, {error}))")
        workspace["b0"].setConstant()
        signal.SetNuisanceParameters("b")
        signal.SetGlobalObservables("b0")
    signal.SetPdf("model" if error else "count")
    signal.SetObservables("n")
    signal.SetParametersOfInterest("mu")
    none = signal.Clone("none")
    for model, value in ((signal, problem.get("at", 1.0)), (none, 0.0)):
        workspace["mu"].setVal(value)
        model.SetSnapshot(model.GetParametersOfInterest())
    data = ROOT.RooDataSet("data", "", signal.GetObservables())
    data.add(signal.GetObservables())
    return data, signal, none


def cls(calculator, statistic, problem: dict) -> list:
    statistic.SetOneSided(True)
    calculator.SetToys(problem["toys"], problem["toys"])
    result = calculator.GetHypoTest()
    result.SetBackgroundAsAlt(True)
    return [(result.CLs(), result.CLsError())]


def fc(calculator, statistic, problem: dict) -> list:
    calculator.SetToys(problem["toys"], 1)  # Toys without signal play no part.
    inverter = RooStats.HypoTestInverter(calculator)
    inverter.SetConfidenceLevel(problem["cl"])
    inverter.UseCLs(False)
    inverter.SetFixedScan(*problem["scan"])
    result = inverter.GetInterval()
    return [
        (result.LowerLimit(), result.LowerLimitEstimatedError()),
        (result.UpperLimit(), result.UpperLimitEstimatedError()),
    ]


def solve(problem: dict) -> dict:
    workspace = ROOT.RooWorkspace()
    data, signal, none = hypotheses(workspace, problem)
    statistic = RooStats.ProfileLikelihoodTestStat(signal.GetPdf())
    statistic.SetReuseNLL(True)
    calculator = RooStats.FrequentistCalculator(data, none, signal)
    sampler = calculator.GetTestStatSampler()
    sampler.SetTestStatistic(statistic)
    sampler.SetNEventsPerToy(1)
    start = time.perf_counter()
    numbers = {"cls": cls, "fc": fc}[problem["recipe"]](calculator, statistic, problem)
    return {"numbers": numbers, "seconds": time.perf_counter() - start, "version": ROOT.__version__}


if __name__ == "__main__":
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    ROOT.RooRandom.randomGenerator().SetSeed(1)
    asked = json.loads(sys.argv[1])
    solve(asked | {"toys": 10})  # The bindings are compiled on first use.
    print("\n" + json.dumps(solve(asked)))
