"""Registers what ships with likespec. Each hook imports late, so a command loads only what it uses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from likespec.hooks import ConstraintKind, Format, ModifierKind, Recipe, hookimpl

if TYPE_CHECKING:
    from likespec.inference.minimum import Minimizer


@hookimpl
def likespec_recipes() -> Iterable[Recipe]:
    from likespec.recipes import cls, fit, profile, significance

    return [module.RECIPE for module in (fit, profile, cls, significance)]


@hookimpl
def likespec_modifiers() -> Iterable[ModifierKind]:
    from likespec.compiler.modifiers import MODIFIERS

    return MODIFIERS


@hookimpl
def likespec_constraints() -> Iterable[ConstraintKind]:
    from likespec.compiler.constraints import CONSTRAINTS

    return CONSTRAINTS


@hookimpl
def likespec_formats() -> Iterable[Format]:
    from likespec.formats import histfactory, native

    return [native.FORMAT, histfactory.FORMAT]


@hookimpl
def likespec_minimizers() -> Iterable[Minimizer]:
    from likespec.inference.minuit import MinuitMinimizer
    from likespec.inference.newton import NewtonMinimizer

    return [NewtonMinimizer(), MinuitMinimizer()]
