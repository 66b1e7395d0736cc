"""The unit of work, and how it is run."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any, NamedTuple

from likespec.execution.confinement import confined

Function = Callable[[Any], Any]


class Task(NamedTuple):
    function: Function
    argument: Any
    weight: int  # Its cost beside the other tasks of its round, and its share of the progress bar.


class Outcome(NamedTuple):
    results: list[Any]
    seconds: float


def perform(function: Function, arguments: Iterable[Any]) -> Outcome:
    with confined():
        start = perf_counter()
        results = [function(argument) for argument in arguments]
        return Outcome(results, perf_counter() - start)
