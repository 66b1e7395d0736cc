"""`likespec inspect`."""

from collections.abc import Sequence

from likespec.cli import source
from likespec.cli.console import say
from likespec.cli.outputs import json_text
from likespec.cli.parser import Parser
from likespec.registry import Registry


def main(parser: Parser, arguments: Sequence[str], registry: Registry) -> int:
    parser.usage = "%(prog)s [MODEL] [OPTION]..."
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a model file, in any format")
    source.add_channel_flag(parser, "--blind", "hide a channel's data")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    source.add_file_flags(parser)
    source.add_counting_flags(parser)
    parsed = parser.read(arguments)

    from likespec import api
    from likespec.compiler.summary import summarise
    from likespec.display import as_text

    model = api.compile(source.load_model(parsed.model, parsed, registry), registry=registry)
    summary = summarise(model, blind=parsed.blind)
    say(json_text(summary) if parsed.json else as_text(summary))
    return 0
