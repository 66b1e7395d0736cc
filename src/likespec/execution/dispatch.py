"""Runs rounds of tasks."""

from collections.abc import Callable, Sequence
from typing import Any

from likespec.execution.progress import Progress
from likespec.execution.tasks import Task, perform


class Dispatcher:
    def __init__(self, workers: int | None, scheduler: str | None, progress: Progress) -> None:
        self._progress = progress

    def run(self, tasks: Sequence[Task], receive: Callable[[int, Any], None]) -> None:
        self._progress.expect(sum(task.weight for task in tasks))
        for position, task in enumerate(tasks):
            receive(position, perform(task.function, [task.argument]).results[0])
            self._progress.advance(task.weight)

    def close(self, interrupted: bool) -> None:
        self._progress.close()
