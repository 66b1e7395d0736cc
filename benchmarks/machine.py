"""The conditions of a run."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

_THREADS = ("OMP", "OPENBLAS", "MKL", "RAYON")
_PACKAGES = ("likespec", "numpy", "scipy", "pyhf", "jax", "nextstat")


def use_one_core() -> None:
    """Holds for this process, and for the threads and processes that it starts from now on."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def use_one_thread() -> None:
    """Holds for the libraries that are loaded from now on, in any process."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADS})
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    os.environ["JAX_PLATFORMS"] = "cpu"


def describe(packages: tuple[str, ...] = _PACKAGES) -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"CPU": cpu[1] if cpu else platform.machine(), "Python": platform.python_version()} | {
        name: _version(name) for name in packages
    }


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"
