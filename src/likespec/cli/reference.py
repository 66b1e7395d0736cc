"""The reference of a recipe, from its options model and the result that its function is annotated with."""

import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from likespec.cli.options import options_of
from likespec.display.render import table_text
from likespec.display.table import Table
from likespec.hooks import Recipe
from likespec.results.base import Result

_OPTION_HEADERS = ("Option", "Default", "Meaning")
_FIELD_HEADERS = ("Result field", "Meaning")


def recipe_text(recipe: Recipe) -> str:
    tables = [
        Table([], title=f"{recipe.name}: {recipe.summary}"),
        Table(_option_rows(recipe), _OPTION_HEADERS),
        Table([*_own_fields(recipe), *_fields(Result)], _FIELD_HEADERS),
    ]
    return "\n\n".join(filter(None, map(table_text, tables)))


def markdown(recipes: Iterable[Recipe]) -> str:
    blocks = [
        "# Recipes",
        "`likespec recipes --markdown` prints this page. In Python, an option is a keyword of "
        "`likespec.run`, with underscores for its hyphens.",
    ]
    for recipe in recipes:
        blocks += [
            f"## {recipe.name}",
            recipe.summary,
            _markdown_table(_OPTION_HEADERS, _option_rows(recipe)),
            _markdown_table(_FIELD_HEADERS, _own_fields(recipe)),
        ]
    blocks += ["## Fields of every result", _markdown_table(_FIELD_HEADERS, list(_fields(Result)))]
    return "\n\n".join(filter(None, blocks))


def _option_rows(recipe: Recipe) -> list[tuple[str, ...]]:
    return [(option.usage, option.default, option.field.description or "") for option in options_of(recipe)]


def _own_fields(recipe: Recipe) -> list[tuple[str, ...]]:
    returned = inspect.signature(recipe.run).return_annotation
    # Not get_type_hints: the other annotations may exist for type checkers only.
    if isinstance(returned, str):
        returned = getattr(inspect.getmodule(recipe.run), returned, None)
    if not _is_record(returned):
        return []
    common = {path for path, _ in _fields(Result)}
    return [row for row in _fields(returned) if row[0] not in common]


def _fields(annotation: Any, path: str = "", parents: tuple[Any, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path and description of every field within a type, however deeply nested."""
    if not _is_record(annotation):
        step = {dict: "[name]", list: "[i]"}.get(get_origin(annotation), "")
        for argument in get_args(annotation):
            yield from _fields(argument, path + step, parents)
    elif annotation not in parents:
        for name, field in annotation.model_fields.items():
            inner = f"{path}.{name}" if path else name
            yield inner, field.description or ""
            yield from _fields(field.annotation, inner, (*parents, annotation))


def _is_record(annotation: Any) -> bool:
    return (
        get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel)
    )


def _markdown_table(headers: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    """Unpadded, so that a change to one row of a generated page is a change to one line."""
    if not rows:
        return ""
    lines = [headers, ("---",) * len(headers), *((f"`{name}`", *rest) for name, *rest in rows)]
    return "\n".join(f"| {' | '.join(map(_markdown_cell, line))} |" for line in lines)


def _markdown_cell(text: str) -> str:
    return re.sub(r"\s+", " ", text).replace("|", r"\|")
