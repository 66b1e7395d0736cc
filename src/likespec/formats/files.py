"""Reads JSON files strictly, and writes files whole or not at all."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from likespec.errors import InputError
from likespec.spec import places

StrPath = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"


def read_json(path: StrPath) -> Any:
    """The data in a JSON file, which may be gzipped."""
    content = _read_bytes(Path(path))
    # Objects with a repeated key, and the stand-ins for NaN and Infinity, each with its fault.
    suspects: dict[int, tuple[object, str]] = {}

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(pairs)
        if len(built) != len(pairs):
            keys = [repr(key) for key, times in Counter(key for key, _ in pairs).items() if times > 1]
            suspects[id(built)] = built, f"duplicate key {', '.join(keys)}"
        return built

    def build_constant(word: str) -> object:
        stand_in = object()
        suspects[id(stand_in)] = stand_in, f"{word} is not a finite number"
        return stand_in

    try:
        data = json.loads(content, object_pairs_hook=build_object, parse_constant=build_constant)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: {_syntax_fault(error)}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not JSON: byte {error.start} is not {error.encoding} text") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {error}") from None
    if suspects:
        faults = []
        for where, node in _walk(data):
            if id(node) in suspects:
                place, rest = places.locate(data, where)
                parts = (str(path), place, places.spell(rest), suspects[id(node)][1])
                faults.append(": ".join(filter(None, parts)))
        raise places.input_error(faults)
    return data


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, gzipped if the name ends in .gz. A failure leaves any old file as it was."""
    content = text.encode()
    if Path(path).suffix == ".gz":
        import gzip

        content = gzip.compress(content, mtime=0)
    target = Path(os.path.realpath(path))  # Write through a link, and do not replace it.
    temporary = target.parent / f".likespec-{os.urandom(8).hex()}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        temporary.write_bytes(content)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not content.startswith(_GZIP_MAGIC):
        return content

    import gzip
    import zlib

    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: damaged gzip file: {error}") from None


def _syntax_fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    trailing_comma = error.doc[: error.pos].rstrip().endswith(",") and error.doc.startswith(
        ("]", "}"), error.pos
    )
    cause = "a comma before a closing bracket" if trailing_comma else error.msg.removesuffix(" at")
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {cause}"


def _walk(node: Any, path: places.Path = ()) -> Iterator[tuple[places.Path, Any]]:
    yield path, node
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _walk(value, (*path, key))
