"""The set of plugins in use, and what they provide by name."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy

from likespec import builtins, hooks
from likespec.errors import InputError, LikespecWarning, unknown_name

if TYPE_CHECKING:
    from likespec.inference.fitting.minimum import Minimizer

Entry = TypeVar("Entry")


class Catalogue(dict[str, Entry]):
    """Entries of one kind by name. Asking for a missing one is an error that offers the nearest."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.providers: dict[str, str] = {}

    def __missing__(self, name: str) -> Entry:
        raise InputError(unknown_name(self.kind, name, self))


class Registry:
    """The built-ins, the installed plugins unless `installed` is false, and any others given."""

    def __init__(self, plugins: Iterable[object] = (), *, installed: bool = True) -> None:
        self._arguments = (tuple(plugins), installed)
        self._manager = pluggy.PluginManager("likespec")
        self._manager.add_hookspecs(hooks)
        self._manager.register(builtins, "likespec")
        if installed:
            self._load_installed()
        for plugin in self._arguments[0]:
            name = getattr(plugin, "__name__", type(plugin).__name__)
            if self._manager.has_plugin(name):
                raise InputError(f"two plugins are named {name!r}")
            self._manager.register(plugin, name)
            self._manager.check_pending()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._arguments

    @property
    def plugins(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    @cached_property
    def recipes(self) -> Catalogue[hooks.Recipe]:
        return self._collect("recipe", "likespec_recipes")

    @cached_property
    def statistics(self) -> Catalogue[hooks.Statistic]:
        return self._collect("test statistic", "likespec_statistics")

    @cached_property
    def calculators(self) -> Catalogue[hooks.CalculatorKind]:
        return self._collect("calculator", "likespec_calculators")

    @cached_property
    def modifiers(self) -> Catalogue[hooks.ModifierKind]:
        return self._collect("modifier", "likespec_modifiers")

    @cached_property
    def constraints(self) -> Catalogue[hooks.ConstraintKind]:
        return self._collect("constraint", "likespec_constraints")

    @cached_property
    def priors(self) -> Catalogue[hooks.PriorKind]:
        return self._collect("prior", "likespec_priors")

    @cached_property
    def formats(self) -> Catalogue[hooks.Format]:
        return self._collect("format", "likespec_formats")

    @cached_property
    def minimizers(self) -> Catalogue[Minimizer]:
        return self._collect("minimizer", "likespec_minimizers")

    def _load_installed(self) -> None:
        from importlib.metadata import entry_points

        for entry in entry_points(group="likespec"):
            try:
                self._manager.register(entry.load(), entry.name)
                self._manager.check_pending()
            except Exception as error:  # A stranger's broken package must stop nothing else.
                if entry.name != "likespec":
                    self._manager.unregister(name=entry.name)
                warnings.warn(f"plugin {entry.name!r} is not loaded: {error}", LikespecWarning, stacklevel=2)

    def _collect(self, kind: str, hook: str) -> Catalogue[Any]:
        found: Catalogue[Any] = Catalogue(kind)
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            plugin = implementation.plugin_name
            for entry in implementation.function():
                if entry.name in found:
                    first = found.providers[entry.name]
                    raise InputError(f"{kind} {entry.name!r} is provided by both {first!r} and {plugin!r}")
                found[entry.name] = entry
                found.providers[entry.name] = plugin
        return found


@cache
def default_registry() -> Registry:
    """The built-ins and whatever is installed."""
    return Registry()


def _rebuild(plugins: tuple[object, ...], installed: bool) -> Registry:
    return default_registry() if installed and not plugins else Registry(plugins, installed=installed)
