"""NextStat. Its likelihood keeps the same constants as pyhf's, so minima compare directly."""

import json
from functools import cached_property, partial

import nextstat
from cases import Case

from adapters import MANY_TOYS, SEED, Task, output_of

_TOLERANCES = [{"tol": tol} for tol in (1e-6, 1e-9)]  # the default first


class Adapter:
    def __init__(self, case: Case) -> None:
        self._case = case
        nextstat.set_threads(1)

    def _build(self):
        return nextstat.HistFactoryModel.from_workspace(self._case.path.read_text())

    _model = cached_property(_build)

    def load(self) -> Task:
        return Task(self._build, lambda model: {"parameters": model.n_params()})

    def fit(self) -> Task:
        return self._fit("fit_minimum")

    def fit_with_errors(self) -> Task:
        return self._fit("fit")

    def limits(self) -> Task:
        call = partial(nextstat.upper_limit, self._model, method="root", **self._search())
        return Task(call, lambda found: {"limits": [found[0], *found[1]]})

    def command(self) -> Task:
        def read(printed: str) -> dict:
            found = json.loads(printed)
            return {"limits": [found["obs_limit"], *found["exp_limits"]]}

        flags = [f"--{name}={value}" for name, value in self._search().items()]
        call = partial(output_of, "nextstat", "upper-limit", "--input", self._case.path, "--expected", *flags)
        return Task(call, read)

    def toys(self) -> Task:
        """NextStat draws only the counts, and has no option to draw the auxiliary data."""
        model, tested = self._model_for_toys(), self._case.tested

        def read(found: dict) -> dict:
            def total(*kinds: str) -> int:
                return sum(found[f"n_{kind}_{hypothesis}"] for kind in kinds for hypothesis in ("b", "sb"))

            counts = {"toys": total("toys"), "failed": total("error", "nonconverged")}
            tails = {"clsb": found["clsb"], "clb": found["clb"]}
            return counts | tails | {"statistics": [found["q_obs"]], "redraws": False}

        call = partial(nextstat.hypotest_toys, tested, model, seed=SEED, return_meta=True)
        return Task(lambda toys: call(n_toys=toys), read, sets_up=True)

    def many_toys(self) -> Task:
        return self.toys()._replace(settings=MANY_TOYS)

    def _model_for_toys(self):
        """With room for the tested value in the range of the POI."""
        workspace = json.loads(self._case.path.read_text())
        config = workspace["measurements"][0]["config"]
        settings = {setting["name"]: setting for setting in config["parameters"]}
        poi = settings.setdefault(config["poi"], {"name": config["poi"]})
        poi["bounds"] = [[0.0, max(poi.get("bounds", [[0.0, 10.0]])[0][1], 2 * self._case.tested)]]
        config["parameters"] = list(settings.values())
        return nextstat.HistFactoryModel.from_workspace(json.dumps(workspace))

    def _fit(self, method: str) -> Task:
        model = self._model
        return Task(
            lambda **setting: getattr(nextstat.MaximumLikelihoodEstimator(**setting), method)(model),
            lambda result: {
                "twice_nll": result.twice_nll,
                "lowest_yield": min(model.expected_data(result.parameters, include_auxdata=False)),
            },
            _TOLERANCES,
        )

    def _search(self) -> dict[str, float]:
        low, high = self._case.bracket
        return {"lo": low, "hi": high}
