"""Base classes for the options of recipes, a plugin's too."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class StrictOptions(BaseModel):
    """Options in which unknown names, NaN and infinity are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ParallelOptions(StrictOptions):
    """The options of a recipe that draws random numbers, as `Context.campaign` takes them."""

    seed: int | None = Field(
        None, ge=0, description="The seed of the random numbers. By default one is drawn and recorded."
    )
    workers: int | None = Field(None, ge=1, description="Processes to use. By default, all allotted cores.")
    scheduler: str | None = Field(None, description="The address of a Dask scheduler to run on.")


class RandomOptions(ParallelOptions):
    """The same for a recipe that draws toys, which can be kept and merged."""

    checkpoint: Path | None = Field(
        None, description="A file that keeps the toys; an existing one is resumed."
    )
    merge: list[Path] = Field(
        default_factory=list, description="Checkpoints of other runs whose toys to add."
    )
