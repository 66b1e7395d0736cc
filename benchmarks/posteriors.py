"""Checks and times `bayes`: on the published workspaces, beside other samplers, and by simulation.

posteriors.py published    every workspace with default options
posteriors.py peers        limits and effective samples a second, beside NumPyro and NextStat
posteriors.py calibration  the ranks of true values within posteriors of simulated data
"""

import argparse
import json
import multiprocessing
import time
from pathlib import Path

import machine

_WARM_UP = 300


def ours(path: Path, draws: int) -> dict:
    import arviz_stats.base  # noqa: F401 - not to be timed

    import likespec

    model = likespec.compile(path)
    start = time.perf_counter()
    result = likespec.run("bayes", model, seed=1, workers=1, progress=False)
    found = {"limit": result.interval.upper, "error": result.mc_error, "ess": result.ess}
    return found | {
        "seconds": time.perf_counter() - start,
        "result": result.model_dump(exclude={"posterior"}),
    }


def _from_draws(values, seconds: float) -> dict:
    import numpy as np
    from arviz_stats.base import array_stats

    chains = np.asarray(values, dtype=float)[None]
    error = float(array_stats.mcse(chains, method="quantile", prob=0.95))
    return {
        "limit": float(np.quantile(chains, 0.95)),
        "error": error,
        "ess": float(array_stats.ess(chains)),
        "seconds": seconds,
    }


def numpyro(path: Path, draws: int) -> dict:
    """NUTS on pyhf's likelihood, flat within the bounds. Compilation is not counted."""
    import jax
    import jax.numpy as jnp
    import numpy as np
    import pyhf_limits
    from numpyro.infer import MCMC, NUTS

    pyhf_limits.use("jax")
    data, model = pyhf_limits.build(path)
    start, (low, high) = np.array(model.config.suggested_init()), np.array(model.config.suggested_bounds()).T
    poi, free = model.config.poi_index, np.flatnonzero(~np.array(model.config.suggested_fixed()))
    high[poi] = 2000.0  # Far beyond every limit.

    def values(u):
        return jnp.asarray(start).at[free].set(low[free] + (high - low)[free] * jax.nn.sigmoid(u))

    def potential(u):
        x = values(u)
        log = model.logpdf(x, data)[0] + (jax.nn.log_sigmoid(u) + jax.nn.log_sigmoid(-u)).sum()
        return jnp.where((model.expected_actualdata(x) >= 0).all(), -log, jnp.inf)

    first = np.log((start - low) / (high - start))[free]
    sampler = MCMC(NUTS(potential_fn=potential), num_warmup=_WARM_UP, num_samples=draws, progress_bar=False)
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * ("compile" in event))
    )
    began = time.perf_counter()
    sampler.run(jax.random.PRNGKey(1), init_params=jnp.asarray(first))
    found = np.asarray(jax.vmap(values)(sampler.get_samples()))[:, poi]
    return _from_draws(found, time.perf_counter() - began - sum(compiling))


def nextstat(path: Path, draws: int) -> dict:
    import nextstat

    nextstat.set_threads(1)
    model = nextstat.HistFactoryModel.from_workspace(path.read_text())
    began = time.perf_counter()
    found = nextstat.sample(model, n_chains=1, n_warmup=_WARM_UP, n_samples=draws, seed=1)
    seconds = time.perf_counter() - began
    return _from_draws(found["posterior"][model.parameter_names()[model.poi_index()]][0], seconds)


def measured(tool, path: Path, arguments: argparse.Namespace, patience: float) -> dict | str:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(tool, (path, arguments.draws)).get(patience)
        except multiprocessing.TimeoutError:
            return f"over {patience:g} s"
        except Exception as error:
            return f"failed: {error}"


def cell(found: dict | str) -> str:
    if isinstance(found, str):
        return found
    error, rate = (
        (f" ± {found['error']:.2g}", f", {found['ess'] / found['seconds']:.3g}/s")
        if found["ess"]
        else ("", "")
    )
    return f"{found['limit']:.4g}{error} in {found['seconds']:.1f} s{rate}"


def compare(arguments: argparse.Namespace) -> None:
    machine.use_one_thread()
    machine.use_one_core()
    peers = [numpyro, nextstat] if arguments.what == "peers" else []
    print("| workspace | likespec | R-hat | diverged | " + "".join(f"{peer.__name__} | " for peer in peers))
    print("|---" * (4 + len(peers)) + "|")
    for name in json.loads((arguments.data / "histfactory-expected.json").read_text()):
        if any(part in name for part in arguments.only):
            path = arguments.data / "histfactory" / f"{name}.json"
            own = measured(ours, path, arguments, 1800)
            result = {} if isinstance(own, str) else own["result"]
            checks = (
                [f"{result['rhat']:.3f}", f"{result['divergences'] / result['draws']:.1%}"]
                if result.get("draws")
                else ["", ""]
            )
            theirs = [cell(measured(peer, path, arguments, arguments.time_limit)) for peer in peers]
            print(f"| {' | '.join([name, cell(own), *checks, *theirs])} |", flush=True)


def calibration(arguments: argparse.Namespace) -> None:
    """If the sampler is right, a true value drawn from the priors has a uniform rank among the draws."""
    import numpy as np
    from scipy import stats

    import likespec

    document = json.loads((Path(__file__).resolve().parents[1] / "examples" / "search.json").read_text())
    document["parameters"]["mu"]["prior"] = {"type": "half_normal", "sigma": 2}
    document["parameters"]["top_norm"]["prior"] = {"type": "gamma", "shape": 20, "rate": 20}
    model, rng, ranks = likespec.compile(document), np.random.default_rng(1), []
    parameters, watched = model.parameters, ["mu", "top_norm", "jet_energy", "top_model"]
    for trial in range(arguments.trials):
        # Normal constraints are symmetric, so drawing auxiliary data draws from the prior they imply.
        truth = parameters.initial.copy()
        drawn = model.sample(seed=rng)
        for term in model.constraints:
            truth[term.means - model.bins] = drawn[term.measured]
        truth[parameters.index("mu")], truth[parameters.index("top_norm")] = (
            abs(rng.normal(0, 2)),
            rng.gamma(20, 1 / 20),
        )
        data = np.concatenate([model.sample(truth, seed=rng)[: model.bins], model.data[model.bins :]])
        draws = (
            likespec.run("bayes", model.with_data(data), seed=trial, precision=0.05, progress=False)
            .to_arviz()
            .posterior
        )
        ranks.append([float((draws[name] < truth[parameters.index(name)]).mean()) for name in watched])
    for name, column in zip(watched, np.transpose(ranks), strict=True):
        print(f"{name}: the ranks are uniform with p = {stats.kstest(column, 'uniform').pvalue:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["published", "peers", "calibration"])
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME")
    parser.add_argument("--draws", type=int, default=2000, help="of each peer")
    parser.add_argument("--time-limit", type=float, default=120, help="of each peer, in seconds")
    parser.add_argument("--trials", type=int, default=200, help="of the calibration")
    arguments = parser.parse_args()
    (calibration if arguments.what == "calibration" else compare)(arguments)


if __name__ == "__main__":
    main()
