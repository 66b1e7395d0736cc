"""A native document that was read from another format."""

from collections.abc import Mapping
from typing import Any


class Translation(dict[str, Any]):
    """What a format's `read` may return, so that its numbers are checked once, by the native models.

    `terms` gives the format's own word for each native type and 'owner.field', and faults use those.
    """

    def __init__(self, document: Mapping[str, Any], terms: Mapping[str, str]) -> None:
        super().__init__(document)
        self.terms = terms
