"""Measures the entries of jobs on one model, one after another."""

import math
from collections.abc import Iterator
from enum import StrEnum
from statistics import median
from typing import Self

from cases import Case, ToysFailedError
from jobs import Entry, Job
from worker import Worker, WorkerError

_LEAD = 1.5  # A peer is cut off at this multiple of the best right peer's time,
_LEAST_PATIENCE = 1.0  # but not before so many seconds, which a cold first call may need.
_WARM_UP = 3.0  # in time limits
_FEWEST_TOYS = 5  # for each of the two hypotheses
_TOYS_IN_LIMIT = 20  # The limit for one toy is this part of the time limit.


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


class _LateError(Exception):
    def __init__(self, bound: float) -> None:
        self.bound = bound


def _time(worker: Worker, setting: dict, patience: float, toys: float = 1, set_up: float = 0.0) -> float:
    """The time of a call beyond its set-up. A late call still bounds the time of each of its toys."""
    try:
        return worker.ask(patience + set_up, "time", setting) - set_up
    except TimeoutError:
        raise _LateError(patience / toys) from None


class Runner:
    def __init__(self, case: Case, tools: list[str], time_limit: float, found: dict[str, dict]) -> None:
        self._case, self._tools, self._time_limit, self._found = case, tools, time_limit, found
        self._workers: dict[tuple[str, bool], Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers.values():
            worker.stop()

    def run(self, job: Job) -> Iterator[Entry]:
        """Adds an outcome to `found` for each entry that has none, and yields the entry."""
        entries = job.entries
        if job.contains:
            entries.sort(key=lambda entry: (self._bound(job, entry) or math.inf) if entry in job.peers else 0)
        for entry in entries:
            if entry.tool in self._tools and entry.key not in self._found:
                self._found[entry.key] = self._measure(job, entry)
                yield entry

    def _earlier(self, entry: Entry, task: str) -> dict:
        return self._found.get(Entry(entry.tool, task).key, {})

    def _bound(self, job: Job, entry: Entry) -> float:
        """A lower bound on a peer's time, from what has been measured already."""
        parts = [
            count * (self._earlier(entry, task).get("seconds") or 0) for task, count in job.contains.items()
        ]
        return max(parts, default=0) + (self._earlier(entry, "fit").get("warm_up", 0) if job.cold else 0)

    def _patience(self, job: Job, entry: Entry) -> tuple[float, Status]:
        """The time beyond which an entry is of no interest, and what it is called then."""
        limit, least = (
            (self._time_limit / _TOYS_IN_LIMIT, 0) if job.toys_for else (self._time_limit, _LEAST_PATIENCE)
        )
        rivals = [right_time(self._found, peer) for peer in job.peers] if entry in job.peers else []
        patience = min([limit, *(max(_LEAD * time, least) for time in rivals if time)])
        return patience, Status.OVER if patience == limit else Status.SLOWER

    def _worker(self, tool: str, one_core: bool) -> Worker:
        if (key := (tool, one_core)) not in self._workers or self._workers[key].stopped:
            self._workers[key] = Worker(tool, self._case, one_core)
        return self._workers[key]

    def _measure(self, job: Job, entry: Entry) -> dict:
        patience, late = self._patience(job, entry)
        if entry in job.peers and job.contains:
            if (bound := self._bound(job, entry)) >= patience:
                return _outcome(late, bound, inferred=True)
            if self._earlier(entry, "fit").get("status") == Status.COLD:
                return _outcome(Status.COLD, note="not run again")
        worker, allowed = self._worker(entry.tool, job.one_core), _WARM_UP * self._time_limit
        try:
            settings, sets_up, warm_up = worker.ask(allowed, "prepare", entry.task)
        except TimeoutError:
            return _outcome(Status.COLD, warm_up=allowed)
        except WorkerError as error:
            return _outcome(Status.FAILED, note=str(error))
        for setting in settings:
            try:
                if job.toys_for:
                    times = [self._time_per_toy(job, entry, worker, setting, sets_up)]
                else:
                    times = [_time(worker, setting, patience)]
                outcome = self._judge(job, worker, setting, times)
            except _LateError as error:
                outcome = _outcome(late, max(error.bound, self._bound(job, entry)) or None)
                break
            except (WorkerError, ToysFailedError, TimeoutError) as error:
                outcome = _outcome(Status.FAILED, note=str(error) or "no answer in time")
            if outcome["status"] == Status.RIGHT or worker.stopped:
                break
        return outcome | {"setting": setting, "warm_up": warm_up}

    def _yardstick(self, job: Job) -> dict | None:
        """Its outcome, if that is right."""
        return (
            self._found[job.yardstick.key]
            if job.yardstick and right_time(self._found, job.yardstick)
            else None
        )

    def _time_per_toy(self, job: Job, entry: Entry, worker: Worker, setting: dict, sets_up: bool) -> float:
        """Raises the `toys` of `setting`, for each of two hypotheses, until a call lasts long enough."""
        wanted = job.toys_for
        allowed = max(self._time_limit, 3 * wanted)
        if (yardstick := self._yardstick(job)) and entry.tool == job.yardstick.tool:
            setting["toys"] = yardstick["setting"]["toys"]  # the very same job, and no try to warm a pool
            return _time(worker, setting, allowed, 2 * setting["toys"]) / (2 * setting["toys"])
        setting["toys"] = 1
        seconds = _time(worker, setting, allowed, toys=math.inf)
        set_up, spared = (seconds, 1) if sets_up else (0.0, 0)
        while setting["toys"] == 1 or seconds < wanted / 2:
            aim = wanted if setting["toys"] > 1 and seconds > wanted / 10 else wanted / 5
            setting["toys"] = max(math.ceil(setting["toys"] * aim / max(seconds, aim / 100)), _FEWEST_TOYS)
            seconds = _time(worker, setting, allowed, 2 * (setting["toys"] - spared), set_up)
        return seconds / (2 * (setting["toys"] - spared))

    def _judge(self, job: Job, worker: Worker, setting: dict, times: list[float]) -> dict:
        """Checks the answer of the last call, and repeats a fast one that is right."""
        answer, yardstick = worker.ask(self._time_limit, "answer"), self._yardstick(job)
        right, note = job.check(self._case, answer, *([yardstick["answer"]] if yardstick else []))
        if not right:
            return _outcome(Status.WRONG, note=note, answer=answer, times=times)
        while not (job.toys_for or _enough(times)):
            times.append(worker.ask(self._time_limit, "time", setting))
        peak = worker.ask(self._time_limit, "peak_bytes")
        return _outcome(Status.RIGHT, median(times), note, answer=answer, times=times, peak_bytes=peak)
