"""likespec, through its public interface and with no hint from the reference."""

import re
from functools import cached_property, partial

import generated
from cases import Case

import likespec
from adapters import MANY_TOYS, SEED, Task, output_of


class Adapter:
    def __init__(self, case: Case) -> None:
        self._case = case

    @cached_property
    def _model(self):
        return likespec.compile(self._case.path)

    def load(self) -> Task:
        return _warm(
            partial(likespec.compile, self._case.path), lambda model: {"parameters": len(model.parameters)}
        )

    def fit(self) -> Task:
        return self._fit(second_minima=False, errors=False)

    def fit_with_errors(self) -> Task:
        return self._fit(second_minima=False)

    def fit_with_defaults(self) -> Task:
        return self._fit()

    def limits(self) -> Task:
        return _warm(self._limits, self._limits_answer)

    def command(self) -> Task:
        def read(printed: str) -> dict:
            numbers = re.findall(r"^(?:observed|expected).* (\S+)$", printed, re.MULTILINE)
            if len(numbers) != 6:
                raise ValueError(f"no six limits in {printed!r}")
            return self._limits_answer([float(number) for number in numbers])

        arguments = ("run", "cls", self._case.path, "--calculator", "asymptotic")
        return Task(partial(output_of, "likespec", *arguments), read)

    def toys(self, workers: int = 1) -> Task:
        run = partial(likespec.run, "cls", self._model, at=self._case.tested, calculator="toys", seed=SEED)
        statistics = [
            run(toys=1, workers=1, distributions=True, second_minima=search).distributions.observed
            for search in (True, False)
        ]

        def read(result) -> dict:
            counts = {"toys": result.toys, "failed": result.failed_toys}
            tails = {"cls": result.cls, "cls_error": result.mc_error, "clsb": result.clsb, "clb": result.clb}
            return counts | tails | {"statistics": statistics, "redraws": True}

        return Task(partial(run, workers=workers), read)

    def many_toys(self) -> Task:
        return self.toys()._replace(settings=MANY_TOYS)

    def one_worker(self) -> Task:
        return self.toys()

    def two_workers(self) -> Task:
        return self.toys(workers=2)

    def generated_fit(self) -> Task:
        return _generated_fit(likespec.compile(generated.document(self._case.reference["bins"])))

    def generated_compile_and_fit(self) -> Task:
        return _generated_fit(generated.document(self._case.reference["bins"]))

    def _fit(self, **options: bool) -> Task:
        return _warm(partial(likespec.run, "fit", self._model, **options), _fit_answer)

    def _limits(self, **options: bool) -> list[float]:
        result = likespec.run("cls", self._model, calculator="asymptotic", **options)
        return [result.interval.upper, *result.expected]

    def _limits_answer(self, limits: list[float]) -> dict:
        """A minimum below the reference's moves the limits, so the check then needs those without it."""
        if self._case.is_deeper(likespec.run("fit", self._model, errors=False).twice_nll):
            return {"limits": limits, "limits_at_nearest_minimum": self._limits(second_minima=False)}
        return {"limits": limits}


def _warm(call, read) -> Task:
    call()  # Late imports happen here.
    return Task(call, read)


def _fit_answer(result) -> dict:
    return {"twice_nll": result.twice_nll, "converged": result.converged}


def _generated_fit(model) -> Task:
    likespec.run("fit", generated.document(50))
    return Task(partial(likespec.run, "fit", model), _fit_answer)
