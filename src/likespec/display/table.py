"""The neutral form that every layout builds and every renderer reads."""

from collections.abc import Container, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Cells of plain, unescaped text. The columns in `numeric` align to the right."""

    rows: Sequence[Sequence[str]]
    headers: Sequence[str] = ()
    title: str = ""
    notes: Sequence[str] = ()
    numeric: Container[int] = ()
