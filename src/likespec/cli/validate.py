"""`likespec validate`."""

import argparse
from collections.abc import Sequence

from likespec.cli import source
from likespec.cli.console import BAD_INPUT, report, say
from likespec.cli.parser import Parser
from likespec.display.characters import inert
from likespec.errors import InputError
from likespec.registry import Registry


def main(parser: Parser, arguments: Sequence[str], registry: Registry) -> int:
    parser.usage = "%(prog)s [MODEL]... [OPTION]..."
    parser.add_argument("models", nargs="*", metavar="MODEL", help="model files, in any format")
    source.add_file_flags(parser)
    source.add_counting_flags(parser)
    parsed = parser.read(arguments)
    verdicts = [_is_valid(path, parsed, registry) for path in parsed.models or [None]]
    return 0 if all(verdicts) else BAD_INPUT


def _is_valid(path: str | None, parsed: argparse.Namespace, registry: Registry) -> bool:
    from likespec import api

    try:
        api.compile(source.load_model(path, parsed, registry), registry=registry).check_data()
    except InputError as error:
        # Among several files each fault must name its own, as those met while reading already do.
        report(
            "error", *(f"{path}: {fault}" if path and path not in fault else fault for fault in error.faults)
        )
        return False
    say(inert(f"{path or 'counting experiment'}: valid"))
    return True
