"""The shape of a workspace. Its yields and variations are left to the native models to check."""

from typing import Any, Literal

from pydantic import Field, StrictBool, ValidationError

from likespec.spec.base import Name, Node, Number
from likespec.spec.explain import Layout, explain
from likespec.spec.places import input_error
from likespec.spec.vocabulary import tagged_adapter


class Setting(Node):
    name: Name
    inits: list[Number] | None = None
    bounds: list[tuple[Number, Number]] | None = None
    fixed: StrictBool | None = None
    auxdata: list[Number] | None = None
    sigmas: list[Number] | None = None
    factors: list[Number] | None = None


class Config(Node):
    poi: str | None = None
    parameters: list[Setting] = Field(default_factory=list)


class Measurement(Node):
    name: str
    config: Config


class Observation(Node):
    name: Name
    data: list[Number]


class Sample(Node):
    name: Name
    data: Any
    modifiers: list[Any]


class Channel(Node):
    name: Name
    samples: list[Sample] = Field(min_length=1)


class Workspace(Node):
    channels: list[Channel] = Field(min_length=1)
    observations: list[Observation] = Field(default_factory=list)
    measurements: list[Measurement] = Field(default_factory=list)
    version: Literal["1.0.0"] = "1.0.0"


class Factors(Node):
    lo: Any
    hi: Any


class Templates(Node):
    lo_data: Any
    hi_data: Any


class Factor(Node):
    type: Literal["normfactor", "shapefactor"]
    name: Name
    data: None


class Lumi(Node):
    type: Literal["lumi"]
    name: Literal["lumi"]
    data: None


class Normsys(Node):
    type: Literal["normsys"]
    name: Name
    data: Factors


class Histosys(Node):
    type: Literal["histosys"]
    name: Name
    data: Templates


class Errors(Node):
    type: Literal["staterror", "shapesys"]
    name: Name
    data: Any


_MODIFIERS: dict[str, type[Node]] = {
    "normfactor": Factor,
    "lumi": Lumi,
    "normsys": Normsys,
    "histosys": Histosys,
    "shapefactor": Factor,
    "staterror": Errors,
    "shapesys": Errors,
}

_LAYOUT = Layout(
    parts={
        "": Workspace,
        "channels": Channel,
        "samples": Sample,
        "observations": Observation,
        "measurements": Measurement,
        "config": Config,
        "parameters": Setting,
        "normsys.data": Factors,
        "histosys.data": Templates,
    },
    tagged={"modifiers": _MODIFIERS},
)


def parse(data: dict[str, Any]) -> Workspace:
    """Everything but the modifiers, which are many, and are translated without being parsed."""
    try:
        return Workspace.model_validate(data)
    except ValidationError as error:
        raise input_error([message for _, message in explain(error, data, _LAYOUT)]) from None


def modifier_faults(channel: Channel, sample: Sample) -> list[str]:
    """Why some of a sample's modifiers could not be translated."""
    try:
        tagged_adapter(tuple(dict.fromkeys(_MODIFIERS.values())), True).validate_python(sample.modifiers)
    except ValidationError as error:
        data = {"channels": [{"name": channel.name, "samples": [dict(sample)]}]}
        root = ("channels", 0, "samples", 0, "modifiers")
        return [message for _, message in explain(error, data, _LAYOUT, root)]
    return []
