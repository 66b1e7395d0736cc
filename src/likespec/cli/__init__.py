"""The command line. Each command is a module with a `main`, imported only when it is asked for."""

from likespec.cli.entry import main

__all__ = ["main"]
