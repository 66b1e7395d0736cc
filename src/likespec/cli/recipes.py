"""`likespec recipes`."""

from collections.abc import Sequence

from likespec.cli.console import say
from likespec.cli.parser import Parser
from likespec.cli.reference import markdown, recipe_text
from likespec.display.render import table_text
from likespec.display.table import Table
from likespec.registry import Registry


def main(parser: Parser, arguments: Sequence[str], registry: Registry) -> int:
    parser.add_argument("name", nargs="?", metavar="RECIPE", help="show its options and its result's fields")
    parser.add_argument("--markdown", action="store_true", help="print the reference page, in Markdown")
    parsed = parser.read(arguments)
    recipes = list(registry.recipes.values()) if parsed.name is None else [registry.recipes[parsed.name]]
    if parsed.markdown:
        say(markdown(recipes))
    elif parsed.name is None:
        say(table_text(Table([(recipe.name, recipe.summary) for recipe in recipes])))
    else:
        say(recipe_text(recipes[0]))
    return 0
