"""A process that holds one tool and one model, and times what it is asked to."""

import logging
import multiprocessing
import os
import resource
import signal
import time
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from adapters import adapter_for
from cases import Case


class WorkerError(Exception):
    """The tool raised an exception, or its process died."""


class Worker:
    def __init__(self, tool: str, case: Case) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, tool, case), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, patience: float, request: str, *arguments: Any) -> Any:
        """Calls a method of `_Bench`. A worker that does not reply in time is killed."""
        try:
            self._pipe.send((request, arguments))
            replied = self._pipe.poll(patience)
            reply = self._pipe.recv() if replied else None
        except (EOFError, OSError):
            self.stop()
            raise WorkerError("the process died") from None
        if not replied:
            self.stop()
            raise TimeoutError
        if isinstance(reply, WorkerError):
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

    def prepare(self, task: str) -> list[dict]:
        """Builds and warms up whatever is not to be timed, and returns the settings to try."""
        self._task = getattr(self._adapter, task)()
        return list(self._task.settings)

    def time(self, setting: dict) -> float:
        self._result = None  # Freeing the last one is no part of this call.
        start = time.perf_counter()
        self._result = self._task.call(**setting)
        return time.perf_counter() - start

    def answer(self) -> dict:
        return self._task.read(self._result)

    def peak_bytes(self) -> int:
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _serve(pipe: Connection, tool: str, case: Case) -> None:
    os.setpgid(0, 0)  # So that a command that is being timed ends with its worker.
    warnings.simplefilter("ignore")
    logging.disable()
    bench = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            request, arguments = pipe.recv()
            try:
                bench = bench or _Bench(tool, case)
                reply = getattr(bench, request)(*arguments)
            except Exception as error:
                reply = WorkerError(" ".join(f"{type(error).__name__}: {error}".split())[:200])
            pipe.send(reply)
