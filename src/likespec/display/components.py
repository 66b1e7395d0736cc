"""Keeps a table of parameters readable when a per-bin parameter has thousands of components."""

import re
from collections.abc import Collection, Container

_SHOWN_COMPONENTS = 30
_INDEX = re.compile(r"\[([0-9]+)\]$")


def shown_names(names: Collection[str], keep: Container[str | None] = ()) -> tuple[list[str], list[str]]:
    """The names to list, which include those in `keep`, and a note if some are left out."""
    shown = [name for name in names if name in keep or _index(name) < _SHOWN_COMPONENTS]
    hidden = len(names) - len(shown)
    return shown, [f"{hidden} more components of per-bin parameters are in the JSON."] if hidden else []


def _index(name: str) -> int:
    match = _INDEX.search(name)
    return int(match[1]) if match else 0
