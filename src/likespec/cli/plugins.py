"""`likespec plugins`."""

from collections.abc import Sequence
from typing import Any

from likespec.cli.console import say
from likespec.cli.parser import Parser
from likespec.display.render import table_text
from likespec.display.table import Table
from likespec.registry import Catalogue, Registry


def main(parser: Parser, arguments: Sequence[str], registry: Registry) -> int:
    parser.read(arguments)
    catalogues: list[Catalogue[Any]] = [
        registry.recipes,
        registry.statistics,
        registry.calculators,
        registry.modifiers,
        registry.constraints,
        registry.priors,
        registry.formats,
        registry.minimizers,
    ]
    say("\n\n".join(table_text(_provided_by(plugin, catalogues)) for plugin in registry.plugins))
    return 0


def _provided_by(plugin: str, catalogues: list[Catalogue[Any]]) -> Table:
    rows = [
        (f"{catalogue.kind}s", ", ".join(names))
        for catalogue in catalogues
        if (names := [name for name, provider in catalogue.providers.items() if provider == plugin])
    ]
    return Table(rows, title=f"Plugin {plugin}", notes=[] if rows else ["It provides nothing."])
