"""What a modifier lowers to: a few primitives, collected sample by sample."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from likespec.likelihood.arrays import Array
from likespec.likelihood.bases import Basis


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A way to pass through the anchors of a variation, such as its down and up values.

    `weights(nominal, anchors)` gives the weight of each function of the basis, (functions, n), from nominal
    values (n,) and anchors (anchors, n). The weighted sum is a shift or, for a rate, the factor's logarithm.

    With `linear`, the sum is the factor itself. `tails` can then give
    the logarithmic slopes with which the factor goes on below -1 and above +1.
    """

    basis: Basis
    weights: Callable[[Array, Array], Array]
    linear: bool = False
    tails: Callable[[Array], Array] | None = None


@dataclass
class Variations:
    """Every use of one interpolation in a model."""

    parameters: list[str] = field(default_factory=list)
    samples: list[int] = field(default_factory=list)
    anchors: list[Sequence[float] | Sequence[Sequence[float]]] = field(default_factory=list)


@dataclass(frozen=True)
class Transform:
    """What follows a sample's shifts. With `logarithmic`, they act on the logarithm of the template."""

    logarithmic: bool = False
    floor: float | None = None
    renormalise: bool = False


@dataclass(frozen=True)
class PerBinUse:
    """A per-bin parameter on one sample, whose first bin takes the component that suits its channel."""

    kind: Literal["factor", "pooled"]
    parameter: str
    channel: str
    sample: int
    errors: Sequence[float] | None


@dataclass
class Primitives:
    """All primitives of a model. Parameters are still names, and samples are positions in the layout."""

    scales: list[tuple[str, int]] = field(default_factory=list)
    rates: dict[Interpolation, Variations] = field(default_factory=lambda: defaultdict(Variations))
    shifts: dict[Interpolation, Variations] = field(default_factory=lambda: defaultdict(Variations))
    per_bin: list[PerBinUse] = field(default_factory=list)
    transforms: dict[int, Transform] = field(default_factory=dict)


@dataclass(frozen=True)
class SampleBuilder:
    """Takes the primitives of one sample, whose yield is factors * transform(template + shifts)."""

    template: list[float]
    _primitives: Primitives
    _channel: str
    _sample: int

    def scale(self, parameter: str) -> None:
        """Multiply the sample by a parameter."""
        self._primitives.scales.append((parameter, self._sample))

    def rate(self, parameter: str, interpolation: Interpolation, *anchors: float) -> None:
        """Multiply the sample by a function of a parameter."""
        uses = self._primitives.rates[interpolation]
        uses.parameters.append(parameter)
        uses.samples.append(self._sample)
        uses.anchors.append(anchors)

    def shift(self, parameter: str, interpolation: Interpolation, *anchors: Sequence[float]) -> None:
        """Add functions of a parameter to the bins. Each anchor is a whole template."""
        uses = self._primitives.shifts[interpolation]
        uses.parameters.append(parameter)
        uses.samples.append(self._sample)
        uses.anchors.append(anchors)

    def per_bin_factor(self, parameter: str, errors: Sequence[float] | None = None) -> None:
        """Multiply each bin by its component of a parameter. `errors` set the default of its constraint."""
        self._primitives.per_bin.append(PerBinUse("factor", parameter, self._channel, self._sample, errors))

    def pooled_error(self, parameter: str, errors: Sequence[float]) -> None:
        """Add to each bin its component of a parameter, times the error of the samples that call this.

        That error is the root of the sum of (rate * errors)**2, so it follows the samples' normalisations.
        """
        self._primitives.per_bin.append(PerBinUse("pooled", parameter, self._channel, self._sample, errors))

    def transform(self, transform: Transform) -> None:
        self._primitives.transforms[self._sample] = transform
