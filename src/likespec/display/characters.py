"""Makes text from a user's file safe to print."""

import re
import sys

# Control characters, line separators, overrides of the writing direction and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SPELLINGS = {"±": "+-", "σ": " sigma", "μ": "mu", "Δ": "Delta ", "−": "-"}


def inert(text: str) -> str:
    """One line that cannot steer a terminal: a control character is shown as its escape sequence."""
    return _UNSAFE.sub(lambda match: _escape(match[0]), text)


def encodable(text: str) -> str:
    """Spell out in ASCII the characters that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character.encode(encoding, "ignore"):
            return character
        return _SPELLINGS.get(character) or _escape(character)

    return _NOT_ASCII.sub(spell, text)


def printable(text: str) -> str:
    """One line that is both inert and encodable."""
    return encodable(inert(text))


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode("ascii")
