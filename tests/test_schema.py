"""The published JSON Schema."""

import json
from pathlib import Path
from typing import Literal

import pytest
from jsonschema import Draft202012Validator

from likespec.formats import dumps, load
from likespec.spec.modifiers import Modifier
from likespec.spec.schema import json_schema
from likespec.spec.vocabulary import MODIFIERS

PUBLISHED = json.loads((Path(__file__).parent.parent / "schema" / "likespec-1.schema.json").read_bytes())


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(PUBLISHED)
    assert json_schema() == PUBLISHED, "stale: run `likespec schema -o schema/likespec-1.schema.json`"


def test_every_field_has_a_description():
    objects = {"Spec": PUBLISHED, **PUBLISHED["$defs"]}
    fields = {
        (name, key): field
        for name, one in objects.items()
        for key, field in one.get("properties", {}).items()
    }
    assert ("Rate", "down") in fields
    assert [place for place, field in fields.items() if not field.get("description")] == []


def test_the_schema_accepts_every_example(examples):
    documents = [json.loads(path.read_bytes()) for path in examples.glob("*.json")]
    documents = [document for document in documents if "likespec" in document]
    assert len(documents) >= 4
    documents.append(json.loads(dumps(load(examples / "workspace.json"))))
    for document in documents:
        assert list(Draft202012Validator(PUBLISHED).iter_errors(document)) == []


def with_modifier(modifier):
    sample = {"name": "s", "template": [1], "modifiers": [modifier]}
    return {"likespec": "1", "channels": [{"name": "c", "samples": [sample]}]}


@pytest.mark.parametrize(
    "modifier",
    [
        {"parameter": "a", "down": 0.9, "up": 1.1},
        {"type": "rate", "parameter": "a", "down": 0, "up": 1.1},
        {"type": "scale", "by": "a", "up": 1.1},
        {"type": "tilt"},
    ],
)
def test_the_schema_rejects_bad_modifiers(modifier):
    assert not Draft202012Validator(PUBLISHED).is_valid(with_modifier(modifier))


def test_the_schema_takes_in_a_plugin():
    class Tilt(Modifier):
        type: Literal["tilt"] = "tilt"

    assert Draft202012Validator(json_schema([*MODIFIERS, Tilt])).is_valid(with_modifier({"type": "tilt"}))
