"""The native format."""

from typing import Any

from pydantic import BaseModel

from likespec.errors import InputError
from likespec.hooks import Format
from likespec.spec.constraints import Constraint
from likespec.spec.document import Spec
from likespec.spec.modifiers import Modifier
from likespec.spec.priors import Prior


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and "likespec" in data


def read(data: dict[str, Any], measurement: str | None) -> dict[str, Any]:
    if measurement is not None:
        raise InputError(f"cannot choose measurement {measurement!r}: a native model has no measurements")
    return data


def write(spec: Spec) -> dict[str, Any]:
    """The document as plain data, without the fields that hold their defaults."""
    document: dict[str, Any] = _tagged(spec, spec.model_dump(mode="json", exclude_defaults=True))
    return document


def _tagged(node: Any, dumped: Any) -> Any:
    """Put back each `type` that was left out as a default, since reading dispatches on it."""
    if isinstance(node, Modifier | Constraint | Prior):
        return {"type": node.type, **dumped}
    if isinstance(node, BaseModel | dict):
        fields = node if isinstance(node, dict) else vars(node)
        return {key: _tagged(fields[key], value) for key, value in dumped.items()}
    if isinstance(node, list) and node and isinstance(node[0], BaseModel):
        return [_tagged(*pair) for pair in zip(node, dumped, strict=True)]
    return dumped


FORMAT = Format("likespec", recognises, read, write)
