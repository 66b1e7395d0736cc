"""The tasks of one round that are still to do, and how fast they have gone."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from likespec.execution.progress import Progress
from likespec.execution.tasks import Function, Outcome, Task, perform

# Long beside the cost of sending a task, short beside a round that is worth sharing.
_BUNDLE_SECONDS = 0.1

Bundle = list[int]  # Positions of tasks that share a function.


class Round:
    """Hands out the largest tasks first, so that workers finish together."""

    def __init__(
        self, tasks: Sequence[Task], receive: Callable[[int, Any], None], progress: Progress
    ) -> None:
        self._tasks = tasks
        self._receive = receive
        self.progress = progress
        self.waiting = deque(sorted(range(len(tasks)), key=lambda position: -tasks[position].weight))
        self._weight_left = sum(task.weight for task in tasks)
        self._weight_done = 0
        self._seconds = 0.0
        progress.expect(self._weight_left)

    def seconds_left(self) -> float:
        """On one core, judging by the finished tasks; 0 before the first."""
        return self._estimate(self._weight_left)

    def seconds_for_smallest(self) -> float:
        return self._estimate(self._tasks[self.waiting[-1]].weight)

    def perform_smallest(self) -> float:
        """Run one task in this process, and return how long it took."""
        bundle = [self.waiting.pop()]
        outcome = perform(*self.work(bundle))
        self.finish(bundle, outcome)
        return outcome.seconds

    def take_bundle(self, slots: int) -> Bundle:
        """The largest task, with more of its kind if they are known to be too short to send alone."""
        bundle = [self.waiting.popleft()]
        first = self._tasks[bundle[0]]
        weight = first.weight
        target = min(_BUNDLE_SECONDS, self.seconds_left() / (4 * slots))
        # A few quick tasks do not prove that the rest are, so bundles grow no faster than the evidence.
        while self.waiting and self._estimate(weight) < target and weight < self._weight_done:
            following = self._tasks[self.waiting[0]]
            if following.function is not first.function:
                break
            weight += following.weight
            bundle.append(self.waiting.popleft())
        return bundle

    def put_back(self, bundles: Iterable[Bundle]) -> None:
        self.waiting.extendleft(reversed([position for bundle in bundles for position in bundle]))

    def work(self, bundle: Bundle) -> tuple[Function, list[Any]]:
        return self._tasks[bundle[0]].function, [self._tasks[position].argument for position in bundle]

    def finish(self, bundle: Bundle, outcome: Outcome) -> None:
        for position, result in zip(bundle, outcome.results, strict=True):
            self._receive(position, result)
        weight = sum(self._tasks[position].weight for position in bundle)
        self._weight_left -= weight
        self._weight_done += weight
        self._seconds += outcome.seconds
        self.progress.advance(weight)

    def _estimate(self, weight: int) -> float:
        return weight * self._seconds / self._weight_done if self._weight_done else 0.0
