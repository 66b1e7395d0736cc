"""What a recipe works with."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from likespec.compiler.model import Model
from likespec.errors import InputError, unknown_name
from likespec.execution.campaign import Campaign
from likespec.hooks import Recipe
from likespec.inference.fitting.fitter import Fitter
from likespec.options import ParallelOptions, RandomOptions
from likespec.registry import Registry
from likespec.results.base import DataUsed, Result


@dataclass(frozen=True)
class Context:
    """The model, with the run's data, fixed values and ranges already applied, and what else is in use."""

    model: Model
    registry: Registry
    data: DataUsed = field(default_factory=DataUsed)
    progress: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def poi(self) -> int:
        """The position of the parameter of interest, which must exist and float."""
        if not self.model.pois:
            raise InputError(
                "the model has no parameter of interest: name one with --poi, or add a signal with --patch"
            )
        name = self.model.pois[0]
        position = self.model.parameters.index(name)
        if self.model.parameters.fixed[position]:
            raise InputError(f"parameter {name}: the parameter of interest is fixed; give it a --range")
        return position

    def fitter(self, minimizer: str = "newton", second_minima: bool = True) -> Fitter:
        return Fitter(self.model, self.registry.minimizers[minimizer], second_minima)

    def campaign(self, options: ParallelOptions) -> Campaign:
        """Random streams, workers, progress and a checkpoint, for use in a `with` statement."""
        stored = options if isinstance(options, RandomOptions) else RandomOptions()
        return Campaign(
            seed=options.seed,
            workers=options.workers,
            scheduler=options.scheduler,
            checkpoint=stored.checkpoint,
            merge=stored.merge,
            identity=self.model.digest,
            progress=self.progress,
        )

    def warn(self, message: str) -> None:
        """Add a warning to the result."""
        if message not in self.warnings:
            self.warnings.append(message)

    def run(self, recipe: str, model: Model | None = None, **options: Any) -> Result:
        """Run a recipe on this model, or on another."""
        found = self.registry.recipes[recipe]
        inner = replace(self, model=model or self.model, warnings=[])
        return inner.execute(found, parse_options(found, options))

    def execute(self, recipe: Recipe, options: BaseModel) -> Result:
        result = recipe.run(options, self)
        known = {
            "recipe": recipe.name,
            "data": self.data,
            "poi": result.poi or next(iter(self.model.pois), None),
            "options": options.model_dump(mode="json") | result.options,
            "warnings": self.warnings + result.warnings,
        }
        return result.model_copy(update=known)


def parse_options(recipe: Recipe, options: dict[str, Any]) -> BaseModel:
    known = recipe.options.model_fields
    if unknown := [unknown_name("option", name, known) for name in options if name not in known]:
        raise InputError(*(f"recipe {recipe.name}: {fault}" for fault in unknown))
    try:
        return recipe.options(**options)
    except ValidationError as error:
        # A union reports once for each of its members; the first says enough.
        faults = {
            fault["loc"][:1]: fault["msg"].removeprefix("Value error, ") for fault in reversed(error.errors())
        }
        raise InputError(
            *(
                f"recipe {recipe.name}{''.join(f', option {name}' for name in place)}: {text}"
                for place, text in faults.items()
            )
        ) from None
