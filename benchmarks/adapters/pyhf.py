"""pyhf with SciPy's optimisers, on NumPy or on JAX in 64 bit."""

import json
from functools import cached_property, partial

import pyhf
import pyhf_limits
from cases import Case

from adapters import Task, output_of

_LIMIT_SETTINGS = [{"tolerance": 1e-6}, {"tolerance": 1e-9}]  # the default first
_FIT_SETTINGS = [*_LIMIT_SETTINGS, {"method": "L-BFGS-B"}]
_STOP_AT_ONCE = 1e30  # a tolerance with which a fit compiles its function and ends


class Adapter:
    def __init__(self, case: Case, backend: str) -> None:
        self._case, self._backend = case, backend
        pyhf_limits.use(backend)

    @cached_property
    def _problem(self) -> tuple:
        return pyhf_limits.build(self._case.path)

    def load(self) -> Task:
        return Task(
            partial(pyhf_limits.build, self._case.path), lambda built: {"parameters": built[1].config.npars}
        )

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

    def _compile(self, call) -> None:
        if self._backend == "jax":
            pyhf_limits.use("jax", _STOP_AT_ONCE)
            call()
            pyhf_limits.use("jax")
