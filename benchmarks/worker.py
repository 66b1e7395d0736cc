"""A process that holds one tool and one model, and times what it is asked to."""

import logging
import multiprocessing
import os
import resource
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import machine
from adapters import adapter_for
from cases import Case

_GRACE = 0.5  # seconds for a worker to break off a call itself


class WorkerError(Exception):
    """The tool raised an exception, or its process died."""


class _Alarm(BaseException):
    """Passes through a tool's own handlers."""


class Worker:
    def __init__(self, tool: str, case: Case, one_core: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, tool, case, one_core))
        self._process.start()
        theirs.close()

    def ask(self, patience: float, request: str, *arguments: Any) -> Any:
        """Calls a method of `_Bench`. A late call is broken off, so that the worker keeps what it has
        compiled; only if that fails, as in native code, is the worker killed."""
        try:
            self._pipe.send((patience, request, arguments))
            replied = self._pipe.poll(patience + _GRACE)
            reply = self._pipe.recv() if replied else None
        except (EOFError, OSError):
            self.stop()
            raise WorkerError("the process died") from None
        if not replied:
            self.stop()
            raise TimeoutError
        if isinstance(reply, WorkerError | TimeoutError):
            raise reply
        return reply

    @property
    def stopped(self) -> bool:
        return self._pipe.closed

    def stop(self) -> None:
        if self.stopped:
            return
        with suppress(ProcessLookupError):  # It may not have made its group yet.
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._pipe.close()


class _Bench:
    def __init__(self, tool: str, case: Case) -> None:
        self._adapter = adapter_for(tool, case)

    def prepare(self, task: str) -> tuple[list[dict], bool, float]:
        """Builds and warms up whatever is not to be timed.

        Returns the settings to try, whether the call has a set-up to take off, and how long this took.
        """
        start = time.perf_counter()
        self._task = getattr(self._adapter, task)()
        return list(self._task.settings), self._task.sets_up, time.perf_counter() - start

    def time(self, setting: dict) -> float:
        self._result = None  # Freeing the last one is no part of this call.
        start = time.perf_counter()
        self._result = self._task.call(**setting)
        return time.perf_counter() - start

    def answer(self) -> dict:
        return self._task.read(self._result)

    def peak_bytes(self) -> int:
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise _Alarm

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _serve(pipe: Connection, tool: str, case: Case, one_core: bool) -> None:
    if one_core:
        machine.use_one_core()
    os.setpgid(0, 0)  # So that a command that is being timed ends with its worker.
    warnings.simplefilter("ignore")
    logging.disable()
    bench = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            patience, request, arguments = pipe.recv()
            try:
                with _alarm(patience):
                    bench = bench or _Bench(tool, case)
                    reply = getattr(bench, request)(*arguments)
            except _Alarm:
                reply = TimeoutError()
            except Exception as error:
                reply = WorkerError(" ".join(f"{type(error).__name__}: {error}".split())[:200])
            pipe.send(reply)
