"""Measures the entries of jobs on one model, one after another."""

from collections.abc import Iterator
from enum import StrEnum
from statistics import median
from typing import Self

from cases import Case
from jobs import Entry, Job
from worker import Worker, WorkerError

_LEAD = 1.5  # A peer is cut off at this multiple of the best right peer's time,
_LEAST_PATIENCE = 1.0  # but not before so many seconds, which a cold first call may need.
_WARM_UP = 2.0  # in time limits


class Status(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FAILED = "failed"
    SLOWER = "slower"
    OVER = "over the limit"
    COLD = "warm-up over the limit"


def _outcome(status: Status, seconds: float | None = None, note: str = "", **details: object) -> dict:
    """For SLOWER and OVER, `seconds` is a lower bound."""
    return {"status": status, "seconds": seconds, "note": note, **details}


def right_time(found: dict[str, dict], entry: Entry) -> float | None:
    outcome = found.get(entry.key)
    return outcome["seconds"] if outcome and outcome["status"] == Status.RIGHT else None


def _enough(times: list[float]) -> bool:
    return len(times) >= 25 or sum(times) > (0.3 if len(times) >= 3 else 1.5)


class Runner:
    def __init__(self, case: Case, tools: list[str], time_limit: float, found: dict[str, dict]) -> None:
        self._case, self._tools, self._time_limit, self._found = case, tools, time_limit, found
        self._workers: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers.values():
            worker.stop()

    def run(self, job: Job) -> Iterator[Entry]:
        """Adds an outcome to `found` for each entry that has none, and yields the entry."""
        entries = job.entries
        if job.fits:
            entries.sort(key=lambda entry: self._fit_time(entry.tool) or self._time_limit)
        for entry in entries:
            if entry.tool in self._tools and entry.key not in self._found:
                self._found[entry.key] = self._measure(job, entry)
                yield entry

    def _fit_time(self, tool: str) -> float | None:
        """The time of a right fit, or a lower bound on it."""
        return self._fit(tool).get("seconds")

    def _fit(self, tool: str) -> dict:
        return self._found.get(Entry(tool, "fit").key, {})

    def _patience(self, job: Job, entry: Entry) -> float:
        rivals = [right_time(self._found, peer) for peer in job.peers] if entry in job.peers else []
        return min([self._time_limit, *(max(_LEAD * time, _LEAST_PATIENCE) for time in rivals if time)])

    def _worker(self, tool: str) -> Worker:
        if tool not in self._workers or self._workers[tool].stopped:
            self._workers[tool] = Worker(tool, self._case)
        return self._workers[tool]

    def _measure(self, job: Job, entry: Entry) -> dict:
        patience = self._patience(job, entry)
        late = Status.OVER if patience == self._time_limit else Status.SLOWER
        if entry in job.peers and job.fits:
            if self._fit(entry.tool).get("status") == Status.COLD:
                return _outcome(Status.COLD, note="not run again")
            if job.fits * (self._fit_time(entry.tool) or 0.0) >= patience:
                return _outcome(late, patience, inferred=True)
        worker = self._worker(entry.tool)
        try:
            settings = worker.ask(_WARM_UP * self._time_limit, "prepare", entry.task)
        except TimeoutError:
            return _outcome(Status.COLD)
        except WorkerError as error:
            return _outcome(Status.FAILED, note=str(error))
        for setting in settings:
            try:
                outcome = self._attempt(job, worker, setting, patience)
            except TimeoutError:
                outcome = _outcome(late, patience)
            except WorkerError as error:
                outcome = _outcome(Status.FAILED, note=str(error))
            if outcome["status"] == Status.RIGHT or worker.stopped:
                break
        return outcome | {"setting": setting}

    def _attempt(self, job: Job, worker: Worker, setting: dict, patience: float) -> dict:
        times = [worker.ask(patience, "time", setting)]
        answer = worker.ask(self._time_limit, "answer")
        right, note = job.check(self._case, answer)
        if not right:
            return _outcome(Status.WRONG, note=note, answer=answer, times=times)
        while not _enough(times):
            times.append(worker.ask(self._time_limit, "time", setting))
        peak = worker.ask(self._time_limit, "peak_bytes")
        return _outcome(Status.RIGHT, median(times), note, answer=answer, times=times, peak_bytes=peak)
