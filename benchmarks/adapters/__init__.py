"""One adapter for each tool. Its methods are the tasks: each does the untimed work and returns a `Task`."""

import subprocess
import sysconfig
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from cases import Case

# The adapter's module, and its further arguments. Only a worker imports one.
TOOLS = {
    "likespec": ("likespec",),
    "nextstat": ("nextstat",),
    "pyhf-jax": ("pyhf", "jax"),
    "pyhf-numpy": ("pyhf", "numpy"),
}

MANY_TOYS = [{"toys": 50_000}]  # for each of two hypotheses
SEED = 1


class Task(NamedTuple):
    call: Callable[..., Any]  # what is timed
    read: Callable[[Any], dict]  # its result as an answer to check
    settings: Sequence[dict] = ({},)  # keywords of `call`, the first right one counts
    sets_up: bool = False  # A call for toys also fits the data, which is not to be charged.


def adapter_for(tool: str, case: Case) -> Any:
    module, *arguments = TOOLS[tool]
    return import_module(f"adapters.{module}").Adapter(case, *arguments)


def output_of(program: str, *arguments: object) -> str:
    """Runs a program of this Python environment."""
    command = [Path(sysconfig.get_path("scripts"), program), *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr[-150:]}")
    return done.stdout
