"""A likelihood that remembers its document."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import ArrayLike

from likespec.likelihood.feasibility import check_data
from likespec.likelihood.likelihood import Likelihood
from likespec.likelihood.objective import Objective
from likespec.spec.document import Spec


@dataclass(frozen=True, eq=False, repr=False)
class Model(Likelihood):
    """What `likespec.compile` returns. It never changes: the `with_` methods give changed copies."""

    spec: Spec
    pois: tuple[str, ...]

    def with_fixed(self, values: Mapping[str, ArrayLike]) -> Self:
        return replace(self, parameters=self.parameters.with_fixed(values))

    def with_ranges(self, ranges: Mapping[str, tuple[float | None, float | None]]) -> Self:
        return replace(self, parameters=self.parameters.with_ranges(ranges))

    def objective(self) -> Objective:
        """`twice_nll` of the floating parameters, for `iminuit.Minuit` or `scipy.optimize.minimize`."""
        lower, upper = self.parameters.box()
        return Objective(self, self.complete_data(), self.parameters.initial, lower[:, 0], upper[:, 0])

    def digest(self) -> str:
        """Of everything that the likelihood depends on. The real counts of blind bins are not in it."""
        unused = {"name": True, "description": True, "poi": True, "channels": {"__all__": {"observed"}}}
        document = self.spec.model_dump(mode="json", exclude=unused, exclude_defaults=True)  # type: ignore[arg-type]
        parameters, order = self.parameters, self.parameters.document_order
        columns = (
            parameters.initial[order],
            parameters.lower[order],
            parameters.upper[order],
            parameters.fixed[order],
        )
        # Asimov data come from a fit, whose last digits differ between machines.
        state = [
            [f"{number:.8g}" for number in column.tolist()]
            for column in (self.data, self.used_bins, *columns)
        ]
        return hashlib.sha256(json.dumps([document, state], sort_keys=True).encode()).hexdigest()

    def check_data(self) -> None:
        """Raise InputError if a bin holds data that no parameter values can predict."""
        check_data(self)
