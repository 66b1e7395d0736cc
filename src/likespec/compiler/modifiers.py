"""Lowers the built-in modifiers. Published files hold thousands that change nothing; those are dropped."""

from likespec.compiler.builder import SampleBuilder
from likespec.compiler.interpolations import RATE, TEMPLATE
from likespec.hooks import ModifierKind
from likespec.spec.modifiers import PerBin, Rate, Scale, Statistics, Template


def _scale(modifier: Scale, sample: SampleBuilder) -> None:
    sample.scale(modifier.by)


def _rate(modifier: Rate, sample: SampleBuilder) -> None:
    if modifier.down != 1 or modifier.up != 1:
        sample.rate(modifier.parameter, RATE[modifier.interpolation], modifier.down, modifier.up)


def _template(modifier: Template, sample: SampleBuilder) -> None:
    if modifier.down != sample.template or modifier.up != sample.template:
        sample.shift(modifier.parameter, TEMPLATE[modifier.interpolation], modifier.down, modifier.up)


def _per_bin(modifier: PerBin, sample: SampleBuilder) -> None:
    sample.per_bin_factor(modifier.by)


def _statistics(modifier: Statistics, sample: SampleBuilder) -> None:
    sample.per_bin_factor(modifier.parameter, modifier.errors)


MODIFIERS = [
    ModifierKind("scale", Scale, _scale),
    ModifierKind("rate", Rate, _rate),
    ModifierKind("template", Template, _template),
    ModifierKind("per_bin", PerBin, _per_bin),
    ModifierKind("statistics", Statistics, _statistics),
]
