"""The conditions of a run."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

_THREADS = ("OMP", "OPENBLAS", "MKL", "RAYON")


def use_one_core() -> None:
    """Holds for every process started from now on."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADS})
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    os.environ["JAX_PLATFORMS"] = "cpu"


def describe() -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ("likespec", "numpy", "scipy", "pyhf", "jax", "nextstat")
    return {"CPU": cpu[1] if cpu else platform.machine(), "Python": platform.python_version()} | {
        name: _version(name) for name in packages
    }


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"
