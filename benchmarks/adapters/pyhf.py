"""pyhf with SciPy's optimisers, on NumPy or on JAX in 64 bit."""

import json
from functools import cache, cached_property, partial
from itertools import islice

import numpy as np
import pyhf
import pyhf_limits
from cases import Case

from adapters import SEED, Task, output_of

_LIMIT_SETTINGS = [{"tolerance": 1e-6}, {"tolerance": 1e-9}]  # the default first
_FIT_SETTINGS = [*_LIMIT_SETTINGS, {"method": "L-BFGS-B"}]
_STOP_AT_ONCE = 1e30  # a tolerance with which a fit compiles its function and ends


class Adapter:
    def __init__(self, case: Case, backend: str) -> None:
        self._case, self._backend = case, backend
        pyhf_limits.use(backend)
        if backend == "jax":
            _share_one_compilation()

    @cached_property
    def _problem(self) -> tuple:
        return pyhf_limits.build(self._case.path)

    def load(self) -> Task:
        def read(built: tuple) -> dict:
            self._problem = built  # The other tasks need not build it again.
            return {"parameters": built[1].config.npars}

        return Task(partial(pyhf_limits.build, self._case.path), read)

    def fit(self) -> Task:
        call = partial(pyhf.infer.mle.fit, *self._problem, return_fitted_val=True)
        self._compile(call)
        return Task(call, lambda found: {"twice_nll": float(found[1])}, _FIT_SETTINGS)

    def limits(self) -> Task:
        def call(tolerance: float) -> list[float]:
            pyhf_limits.use(self._backend, tolerance)
            return pyhf_limits.limits(*self._problem, *self._case.bracket)

        self._compile(partial(pyhf.infer.hypotest, 1.0, *self._problem, return_expected_set=True))
        return Task(call, lambda limits: {"limits": limits}, _LIMIT_SETTINGS)

    def command(self) -> Task:
        script = ("python", pyhf_limits.__file__, self._case.path, self._backend, *self._case.bracket)
        return Task(
            lambda tolerance: output_of(*script, tolerance),
            lambda printed: {"limits": json.loads(printed)},
            _LIMIT_SETTINGS,
        )

    def toys(self) -> Task:
        """The loop of pyhf's `ToyCalculator`, without its fits to the data, and going on after a failure."""
        (data, model), tested = self._problem, self._case.tested
        config, bounds = model.config, pyhf_limits.bounds_around(model, tested)
        setup = (model, config.suggested_init(), bounds, config.suggested_fixed())

        def statistic(sample) -> float:
            return float(pyhf.infer.test_statistics.qmu_tilde(tested, sample, *setup))

        def of_toy(sample) -> float:
            try:
                return statistic(sample)
            except pyhf.exceptions.FailedMinimization:
                return np.nan

        @cache  # The first call, which is never the timed one, pays for this.
        def fitted(tolerance: float) -> tuple:
            pyhf_limits.use(self._backend, tolerance)
            truths = [pyhf.infer.mle.fixed_poi_fit(value, data, *setup) for value in (tested, 0.0)]
            return statistic(data), [model.make_pdf(truth) for truth in truths]

        def call(tolerance: float, toys: int) -> tuple:
            observed, pdfs = fitted(tolerance)
            np.random.seed(SEED)  # noqa: NPY002 (pyhf draws from the global state)
            return observed, np.array(
                [[of_toy(sample) for sample in islice(_samples(pdf), toys)] for pdf in pdfs]
            )

        def read(found: tuple) -> dict:
            observed, statistics = found
            clsb, clb = (float(np.mean(row[~np.isnan(row)] >= observed)) for row in statistics)
            counts = {"toys": statistics.size, "failed": int(np.isnan(statistics).sum())}
            return counts | {"clsb": clsb, "clb": clb, "statistics": [observed], "redraws": True}

        self._compile(partial(statistic, data))
        return Task(call, read, _LIMIT_SETTINGS)

    def _compile(self, call) -> None:
        if self._backend == "jax":
            pyhf_limits.use("jax", _STOP_AT_ONCE)
            call()
            pyhf_limits.use("jax")


def _samples(pdf):
    """In batches of one size, since JAX compiles for each new one."""
    while True:
        yield from pdf.sample((100,))


def _share_one_compilation() -> None:
    """pyhf compiles anew for each set of fixed parameters, although by default the function ignores them."""
    from pyhf.optimize import opt_jax

    jitted = opt_jax._jitted_objective_and_grad

    def shared(parameters, data, values, fixed, free, stitch, *rest):
        return jitted(parameters, data, *((values, fixed, free) if stitch else ([], (), ())), stitch, *rest)

    opt_jax._jitted_objective_and_grad = shared
