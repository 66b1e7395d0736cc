"""JSON Patches (RFC 6902), alone or as points of a pyhf patchset."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from likespec.errors import InputError, unknown_name
from likespec.formats.files import StrPath, read_json
from likespec.spec.places import child, count

Operations = Sequence[Mapping[str, Any]]
Patch = StrPath | Operations


def is_patchset(data: Any) -> bool:
    return isinstance(child(data, "patches"), list)


def apply_patches(data: Any, patches: Patch | Sequence[Patch]) -> Any:
    """Apply one patch or several in order. The data are changed in place; the patches are not."""
    several = as_several(patches)
    # All are read first: a patchset's digests are those of the workspace before any patch.
    resolved = [_resolve(patch, data, number) for number, patch in enumerate(several, 1)]
    for label, operations in resolved:
        data = _apply(data, operations, label)
    return data


def as_several(patches: Any) -> list[Any]:
    if isinstance(patches, str | os.PathLike):
        return [patches]
    if isinstance(patches, Mapping):
        raise InputError("a patch is a file name or a list of operations, not a single object")
    entries = list(patches)
    return [entries] if entries and isinstance(entries[0], Mapping) else entries


def plain_copy(node: Any) -> Any:
    """A copy that shares nothing, not even between its own parts, so that a patch changes one place."""
    if isinstance(node, Mapping):
        return {key: plain_copy(value) for key, value in node.items()}
    return [plain_copy(value) for value in node] if isinstance(node, list | tuple) else node


def _resolve(patch: Any, data: Any, number: int) -> tuple[str, list[Any]]:
    if not isinstance(patch, str | os.PathLike):
        return f"patch {number}", plain_copy(list(patch))
    label = os.fspath(patch)
    path, point = label, ""
    if "#" in label and not Path(label).exists():
        path, _, point = label.rpartition("#")
    content = read_json(path)
    if is_patchset(content):
        content = _point(content, path, point, data)
    elif point:
        raise InputError(f"{path} is not a patchset, so it has no point {point!r}")
    if not isinstance(content, list):
        raise InputError(f"{label} is not a JSON Patch, which is a list of operations")
    return label, content


def _point(patchset: dict[str, Any], path: str, point: str, data: Any) -> Any:
    names = [str(child(child(entry, "metadata"), "name")) for entry in patchset["patches"]]
    if not point:
        shown = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
        raise InputError(
            f"{path} is a patchset of {count(len(names), 'point')}; choose one as {path}#NAME from: {shown}"
        )
    if point not in names:
        raise InputError(f"{path}: {unknown_name('point', point, names)}")
    if names.count(point) > 1:
        raise InputError(f"{path}: point {point} is listed twice")
    _verify(child(child(patchset, "metadata"), "digests"), path, data)
    return child(patchset["patches"][names.index(point)], "patch")


def _verify(digests: Any, path: str, data: Any) -> None:
    import hashlib

    if not isinstance(digests, dict) or not digests:
        raise InputError(f"{path}: the patchset's metadata has no digests of its workspace")
    content = json.dumps(data, sort_keys=True, ensure_ascii=False).encode()
    algorithms = {"md5": hashlib.md5, "sha256": hashlib.sha256}
    for algorithm, expected in digests.items():
        if algorithm not in algorithms:
            raise InputError(f"{path}: {unknown_name('digest', algorithm, algorithms)}")
        found = algorithms[algorithm](content, usedforsecurity=False).hexdigest()
        if found != str(expected).lower():
            raise InputError(
                f"{path} was made for another workspace: it needs the {algorithm} digest {expected}, "
                f"and this one has {found}"
            )


def _apply(data: Any, operations: list[Any], label: str) -> Any:
    import jsonpatch
    import jsonpointer

    for index, operation in enumerate(operations):
        place = f"{label}, operation at index {index}"
        if not (isinstance(child(operation, "op"), str) and isinstance(child(operation, "path"), str)):
            raise InputError(f"{place}: an operation is an object with an 'op' and a 'path'")
        try:
            data = jsonpatch.apply_patch(data, [operation], in_place=True)
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError) as error:
            # The library quotes the whole object in which a key is missing, which can be megabytes.
            cause = str(error).partition(" in {")[0][:200]
            raise InputError(f"{place} ({operation['op']} {operation['path']}): {cause}") from None
    return data
