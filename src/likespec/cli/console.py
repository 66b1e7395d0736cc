"""What goes to standard output, what goes to standard error, and the exit statuses."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from likespec.display.characters import encodable, inert
from likespec.errors import LikespecWarning

FAILED = 1
BAD_INPUT = 2


def say(text: str) -> None:
    # Flushed, so that a closed pipe is met here and lines keep their order among the warnings.
    print(encodable(text), flush=True)


def report(level: str, *messages: str) -> None:
    for message in messages:
        print(f"{level}: {inert(message)}", file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, without the file and line that raised it."""
    shown: set[str] = set()

    def show(message: Warning | str, *origin: object, **more: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            report("warning", str(message))

    with warnings.catch_warnings(action="always", category=LikespecWarning):
        warnings.showwarning = show
        yield
