"""A name with settings as one piece of text, `name:key=value:key=value`, so that it fits in a flag."""

import json
import re
from contextlib import suppress
from typing import Any


def written(call: Any, name_key: str) -> Any:
    """The text for `{name_key: name, **settings}` or `(name, settings)`. Anything else is left as it is."""
    if isinstance(call, dict) and name_key in call:
        call = call[name_key], {key: value for key, value in call.items() if key != name_key}
    if isinstance(call, tuple | list) and len(call) == 2 and isinstance(call[1], dict):
        settings = (
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in call[1].items()
        )
        return ":".join([str(call[0]), *settings])
    return call


def read_call(text: str) -> tuple[str, dict[str, Any]]:
    """Values are JSON where they can be, and otherwise text."""
    name, *parts = re.split(r":(?=[\w-]+=)", text)
    settings: dict[str, Any] = {}
    for key, _, value in (part.partition("=") for part in parts):
        settings[key.replace("-", "_")] = value
        with suppress(ValueError):
            settings[key.replace("-", "_")] = json.loads(value)
    return name, settings
