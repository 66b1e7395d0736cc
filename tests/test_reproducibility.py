"""The same seed gives the same numbers: on any workers, after an interruption, and in merged runs."""

import os

import numpy as np
import pytest
from frequentist import assert_within_errors, gaussian_limits, gaussian_with_offset, infer, registry_with
from scipy import stats
from small_models import ends_of, gaussian_search, limits_of
from test_coverage import ROOT_N
from test_execution_workers import dask_cluster, eager, no_workers_left, parallel  # noqa: F401

from likespec import InputError, counting
from likespec.hooks import Statistic

MODEL, GAUSSIAN = counting(4, "2+-0.5", uncertainty="gamma"), gaussian_search(3, 1, 1)
RUNS = {
    "point": ("cls", {"calculator": "toys", "at": 5}),
    "limit": ("cls", {"calculator": "hybrid", "precision": 0.03}),
    "significance": ("significance", {"calculator": "toys", "precision": 0.02}),
    "fc": ("fc", {"calculator": "toys", "toys": 500}),
    "coverage": (
        "coverage",
        {"recipes": ["root_n", "fc:toys=50"], "values": [2], "toys": 16, "registry": ROOT_N},
    ),
    "bias": ("bias", {"values": [1, 3], "toys": 5000}),
}


def numbers(result):
    return result.model_dump(exclude={"options"})


@pytest.fixture(params=RUNS)
def run(request):
    recipe, options = RUNS[request.param]
    return lambda **more: numbers(infer(recipe, MODEL, **options | more))


def best_fit_plugin(on_call):
    """A statistic that is the best fit itself, and reports each call."""

    def evaluate(fits):
        on_call()
        return -fits.free(-np.inf, np.inf)[1]

    statistic = Statistic("best", "The best fit.", frozenset({"limit"}), evaluate)
    return {"test_statistic": "best", "registry": registry_with(statistics=[statistic])}


def test_workers_and_a_cluster_give_the_serial_numbers(run, parallel):  # noqa: F811
    assert run(**parallel) == run()


@pytest.mark.parametrize("calculator", ["exact", "asymptotic", "toys", "hybrid"])
def test_a_plugins_statistic_works_with_every_calculator(calculator):
    result = infer("cls", GAUSSIAN, calculator, **best_fit_plugin(lambda: None))
    errors = [result.mc_error, *result.expected_errors] if result.toys else 1e-3
    assert_within_errors(limits_of(result), errors, gaussian_limits(3))


def test_a_plugins_statistic_reaches_the_workers(parallel, tmp_path):  # noqa: F811
    options = {"at": 4, "toys": 20_000, **best_fit_plugin(lambda: (tmp_path / str(os.getpid())).touch())}
    result = infer("cls", gaussian_with_offset(3), "toys", **options, **parallel)
    assert_within_errors(result.cls, result.mc_error, stats.norm.cdf(-1) / stats.norm.cdf(3))
    assert {path.name for path in tmp_path.iterdir()} - {str(os.getpid())}


def test_an_omitted_seed_is_drawn_and_recorded(run):
    first, second = run(seed=None), run(seed=None)
    assert first | {"seed": 0} != second | {"seed": 0}
    assert run(seed=first["seed"]) == first


def test_a_killed_run_resumes(run, tmp_path):
    path = tmp_path / "run.toys"
    whole = run(checkpoint=path)
    written = path.read_bytes()
    path.write_bytes(written[: len(written) * 3 // 5])
    assert run(checkpoint=path, seed=None) == whole
    assert sorted(path.read_bytes().splitlines()) == sorted(written.splitlines())


def test_an_interrupted_search_resumes_without_repeating_its_toys(tmp_path):
    def search(stop_at=None, **options):
        calls = []

        def count():
            calls.append(None)
            if len(calls) == stop_at:
                raise KeyboardInterrupt

        return numbers(infer("cls", GAUSSIAN, "toys", **best_fit_plugin(count), **options)), len(calls)

    whole, calls = search()
    with pytest.raises(KeyboardInterrupt):
        search(calls // 2, checkpoint=tmp_path / "run.toys")
    resumed, remaining = search(checkpoint=tmp_path / "run.toys")
    assert resumed == whole
    assert remaining < calls


@pytest.fixture
def merged(tmp_path):
    """Two runs, then their merger, which must hold all their toys in whichever order they are given."""

    def merge(recipe, toys, **options):
        paths = {seed: tmp_path / f"{seed}.toys" for seed in (2, 3)}
        parts = [
            infer(recipe, GAUSSIAN, toys=toys, seed=s, checkpoint=p, **options) for s, p in paths.items()
        ]
        whole, backwards = (
            infer(recipe, GAUSSIAN, toys=0, merge=list(paths.values())[::step], **options) for step in (1, -1)
        )
        assert numbers(whole) == numbers(backwards)
        assert (whole.toys, whole.merged_seeds) == (sum(part.toys for part in parts), [2, 3])
        return parts, whole

    return merge


def test_merging_a_point(merged):
    parts, whole = merged("cls", 3000, calculator="toys", at=4, importance=False)
    assert whole.clsb == pytest.approx(np.mean([part.clsb for part in parts]))
    assert whole.mc_error == pytest.approx(parts[0].mc_error / np.sqrt(2), rel=0.1)


def test_merging_searches_for_a_limit(merged):
    parts, whole = merged("cls", 3000, calculator="toys")
    assert_within_errors(limits_of(whole), [whole.mc_error, *whole.expected_errors], gaussian_limits(3))
    assert whole.mc_error < min(part.mc_error for part in parts)


def test_merging_searches_for_an_interval(merged):
    parts, whole = merged("fc", 2000, calculator="toys", test_statistic="t")
    assert_within_errors(ends_of(whole), whole.end_errors, stats.norm.interval(0.9, 3))
    assert whole.mc_error < max(part.mc_error for part in parts)


def test_merging_coverage(merged):
    parts, whole = merged("coverage", 30, recipes=["profile"], values=[2], cl=0.5)
    *separate, joint = (result.curves["profile"][0].coverage for result in (*parts, whole))
    assert joint == pytest.approx(np.mean(separate))


def test_merging_bias(merged):
    parts, whole = merged("bias", 500)
    assert whole.points[0].bias == pytest.approx(np.mean([part.points[0].bias for part in parts]))


POINT = {"calculator": "toys", "at": 5, "toys": 100}


@pytest.fixture
def stored(tmp_path):
    infer("cls", MODEL, checkpoint=tmp_path / "run.toys", **POINT)
    return tmp_path / "run.toys"


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (counting(5, "2+-0.5", uncertainty="gamma"), {}),
        (counting(4, "2+-0.6", uncertainty="gamma"), {}),
        (MODEL, {"fix": {"background": 2}}),
        (MODEL, {"range": {"mu": (0, 6)}}),
        (MODEL, {"asimov": "prefit"}),
    ],
    ids=["data", "uncertainty", "fixed", "range", "asimov"],
)
def test_toys_of_another_model_are_refused(stored, model, setting):
    for use in ({"checkpoint": stored}, {"merge": [stored], "seed": 2}):
        with pytest.raises(InputError, match="another model"):
            infer("cls", model, **POINT, **setting, **use)


def test_a_repeated_seed_is_refused(stored):
    copy = stored.with_name("copy.toys")
    copy.write_bytes(stored.read_bytes())
    with pytest.raises(InputError, match="count twice"):
        infer("cls", MODEL, merge=[stored], **POINT)
    with pytest.raises(InputError, match="same toys"):
        infer("cls", MODEL, merge=[stored, copy], seed=2, **POINT)


@pytest.mark.parametrize("other", [{"calculator": "hybrid"}, {"test_statistic": "q"}, {"at": 4}])
def test_toys_of_another_question_are_not_counted(stored, other):
    alone, beside = (infer("cls", MODEL, seed=2, merge=paths, **POINT | other) for paths in ([], [stored]))
    assert (beside.cls, beside.toys) == (alone.cls, alone.toys)
