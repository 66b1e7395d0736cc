"""`likespec schema`."""

import json
from collections.abc import Sequence

from likespec.cli.console import say
from likespec.cli.outputs import check_output
from likespec.cli.parser import Parser
from likespec.registry import Registry


def main(parser: Parser, arguments: Sequence[str], registry: Registry) -> int:
    parser.add_argument("-o", "--output", metavar="FILE", help="write it to a file instead")
    parsed = parser.read(arguments)

    from likespec.formats.files import write_text
    from likespec.spec.schema import json_schema

    schema = json_schema(
        modifiers=[kind.spec for kind in registry.modifiers.values()],
        constraints=[kind.spec for kind in registry.constraints.values()],
        priors=[kind.spec for kind in registry.priors.values()],
    )
    text = json.dumps(schema, indent=2)
    if parsed.output is None:
        say(text)
    else:
        check_output(parsed.output)
        write_text(parsed.output, text + "\n")
    return 0
