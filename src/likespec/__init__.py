"""Statistics for particle physics: a JSON model, a fast likelihood, and methods that swap with one word."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from likespec.errors import ComputationError, InputError, LikespecError, LikespecWarning
from likespec.version import __version__

if TYPE_CHECKING:
    from likespec.api import compile, run
    from likespec.compiler.model import Model
    from likespec.context import Context
    from likespec.formats import load, save
    from likespec.hooks import Recipe, hookimpl
    from likespec.registry import Registry
    from likespec.results.base import Interval, Result
    from likespec.spec.counting import counting
    from likespec.spec.document import Spec

__all__ = [
    "ComputationError",
    "Context",
    "InputError",
    "Interval",
    "LikespecError",
    "LikespecWarning",
    "Model",
    "Recipe",
    "Registry",
    "Result",
    "Spec",
    "__version__",
    "compile",
    "counting",
    "hookimpl",
    "load",
    "run",
    "save",
]

# Loaded on first use, so that `likespec --help` does not wait for NumPy.
_HOMES = {
    "api": ("compile", "run"),
    "compiler.model": ("Model",),
    "context": ("Context",),
    "formats": ("load", "save"),
    "hooks": ("Recipe", "hookimpl"),
    "registry": ("Registry",),
    "results.base": ("Interval", "Result"),
    "spec.counting": ("counting",),
    "spec.document": ("Spec",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"likespec.{module}"), name)
    raise AttributeError(f"module 'likespec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
