"""The base class and value types that every part of a document shares."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, Strict

# Strict, so that "1.5" and true are faults and not numbers.
Number = Annotated[float, Strict()]
Positive = Annotated[float, Strict(), Field(gt=0)]
NonNegative = Annotated[float, Strict(), Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]


class Node(BaseModel):
    """An immutable object of a document, in which unknown keys, NaN and infinity are faults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
