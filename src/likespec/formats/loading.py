"""From a file or a mapping to a checked document."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from likespec.errors import InputError
from likespec.formats.files import StrPath, read_json
from likespec.formats.patches import Patch, apply_patches, as_several, is_patchset, plain_copy
from likespec.formats.translation import Translation
from likespec.hooks import Format
from likespec.registry import Registry, default_registry
from likespec.spec.document import Spec
from likespec.spec.places import child
from likespec.spec.vocabulary import Reading


def load(
    source: StrPath | Mapping[str, Any],
    *,
    patch: Patch | Sequence[Patch] = (),
    measurement: str | None = None,
    registry: Registry | None = None,
) -> Spec:
    """Read a model in any known format, which is recognised by its content.

    `source` is a JSON file, gzipped or not, or a mapping such as a `pyhf.Workspace`. `patch` is one JSON
    Patch or several, each a file, a list of operations or "patchset.json#point"; they apply in order, to
    the source as it is written. `measurement` picks one of a HistFactory workspace's measurements.
    """
    registry = registry or default_registry()
    with _collector_paused():
        return _load(source, as_several(patch), measurement, registry)


def _load(source: object, patches: list[Patch], measurement: str | None, registry: Registry) -> Spec:
    if isinstance(source, Mapping):
        label, data = "the mapping", plain_copy(source) if patches else dict(source)
    elif isinstance(source, str | os.PathLike):
        label, data = os.fspath(source), read_json(source)
    else:
        raise InputError(f"a model is a file name or a mapping, not a {type(source).__name__}")
    if patches:
        _recognise(data, label, registry)  # Model and patch swapped: say so, not that the patch fails.
        data = apply_patches(data, patches)
    document = _recognise(data, label, registry).read(data, measurement)
    reading = Reading(
        modifiers=tuple(kind.spec for kind in registry.modifiers.values()),
        constraints=tuple(kind.spec for kind in registry.constraints.values()),
        priors=tuple(kind.spec for kind in registry.priors.values()),
        plugins=tuple(registry.plugins),
        terms=document.terms if isinstance(document, Translation) else {},
    )
    return Spec.model_validate(document, context=reading)


def _recognise(data: Any, label: str, registry: Registry) -> Format:
    for candidate in registry.formats.values():
        if candidate.recognises(data):
            return candidate
    if is_patchset(data):
        raise InputError(
            f"{label} is a patchset, not a model; load its workspace with the patch {label}#NAME"
        )
    if child(child(data, 0), "op") is not None:
        raise InputError(
            f"{label} is a JSON Patch, not a model; load the model that it changes, with this patch"
        )
    if child(data, "channels") is not None:
        raise InputError(f'{label} lacks the format version; a native model starts with "likespec": "1"')
    raise InputError(f"{label} is not a model in a known format ({', '.join(registry.formats)})")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A document is a large tree without cycles, which the collector would scan again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
