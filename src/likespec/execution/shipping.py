"""Carries work to other processes. Both kinds of worker receive the same bytes."""

import pickle
import threading
from concurrent.futures import Future
from functools import lru_cache
from typing import Protocol

import cloudpickle

from likespec.errors import InputError
from likespec.execution.tasks import Function, Outcome, perform

# How many pickled functions either side keeps. One may hold a model of several MB.
KEPT_FUNCTIONS = 8


class WorkersLostError(Exception):
    """Every task in flight is lost, and may be submitted again."""


class Workers(Protocol):
    def slots(self) -> int:
        """How many tasks can run at once."""

    def submit(self, function: bytes, arguments: bytes) -> Future[Outcome]: ...

    def outcome(self, future: Future[Outcome]) -> Outcome:
        """A finished future's result, or its job's own error."""

    def abandon(self) -> None:
        """Stop the tasks in flight."""

    def close(self, interrupted: bool) -> None: ...


def pack(work: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(work))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"cannot send the work to other processes ({error}); use one worker") from error


def perform_packed(function: bytes, arguments: bytes) -> Outcome:
    return perform(_unpack(function, threading.get_ident()), pickle.loads(arguments))


@lru_cache(maxsize=KEPT_FUNCTIONS)
def _unpack(function: bytes, thread: int) -> Function:
    """Each thread has its own copy, so that jobs need not be thread-safe."""
    unpacked: Function = pickle.loads(function)
    return unpacked
