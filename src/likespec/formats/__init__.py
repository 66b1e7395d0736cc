"""Other tools' files to and from the document."""

from likespec.formats.loading import load
from likespec.formats.saving import dumps, save

__all__ = ["dumps", "load", "save"]
