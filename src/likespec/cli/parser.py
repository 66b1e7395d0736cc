"""argparse, with likespec's way of reporting mistakes."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from likespec.cli.console import say
from likespec.errors import InputError, unknown_name


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, and raises InputError where argparse would print its usage and exit."""

    def __init__(self, prog: str, **texts: Any) -> None:
        super().__init__(
            prog, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **texts
        )
        # argparse's own pattern takes -1e-3 and -inf for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    @property
    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Parse flags and positional arguments in any order."""
        parsed, extra = self.parse_known_intermixed_args(arguments)
        # The value of an unknown flag displaces a positional argument, which is no second mistake.
        unknown = [word.partition("=")[0] for word in extra if re.match(r"--|-[a-zA-Z]", word)]
        if unknown:
            raise InputError(*(unknown_name("option", flag, self.flags) for flag in unknown))
        if extra:
            raise InputError(*(f"unexpected argument {word!r}" for word in extra))
        return parsed

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def print_help(self, file: Any = None) -> None:
        say(self.format_help().rstrip())
