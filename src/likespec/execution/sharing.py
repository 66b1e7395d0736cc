"""Keeps workers, local or remote, supplied with a round's tasks."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import lru_cache

from likespec.errors import ComputationError
from likespec.execution.rounds import Bundle, Round
from likespec.execution.shipping import KEPT_FUNCTIONS, Workers, WorkersLostError, pack
from likespec.execution.tasks import Function, Outcome

_ATTEMPTS = 3
_TASKS_PER_SLOT = 2  # One runs while the next travels.
_REFRESH_SECONDS = 0.5


def share(round_: Round, workers: Workers) -> None:
    """Finish the round. It starts again on what is left if the workers die, unless they keep dying."""
    for _ in range(_ATTEMPTS):
        try:
            return _supply(round_, workers)
        except WorkersLostError as error:
            cause = error
    raise ComputationError(
        f"a worker process died {_ATTEMPTS} times, perhaps for lack of memory; try fewer workers"
    ) from cause


def _supply(round_: Round, workers: Workers) -> None:
    flying: dict[Future[Outcome], Bundle] = {}
    functions: dict[int, Function] = {}  # By id, because a function need not be hashable.
    packed = lru_cache(KEPT_FUNCTIONS)(lambda identity: pack(functions[identity]))
    unsent: Bundle = []
    try:
        while round_.waiting or flying:
            # Even a cluster with no workers is given tasks: an adaptive one grows only then.
            slots = max(workers.slots(), 1)
            while round_.waiting and len(flying) < _TASKS_PER_SLOT * slots:
                unsent = round_.take_bundle(slots)
                function, arguments = round_.work(unsent)
                functions[id(function)] = function
                flying[workers.submit(packed(id(function)), pack(arguments))] = unsent
                unsent = []
            for future in wait(flying, _REFRESH_SECONDS, FIRST_COMPLETED).done:
                round_.finish(flying[future], workers.outcome(future))
                del flying[future]
            round_.progress.advance(0)
    except BaseException:
        workers.abandon()
        round_.put_back([*flying.values(), unsent])
        raise
