"""Records whose arrays all have the batch as their last axis."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from likespec.likelihood.arrays import Indices, Mask


class Rows:
    """A mixin for such dataclasses. Attributes that are not arrays hold for every row."""

    def take(self, rows: Indices | Mask) -> Self:
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        parts = {
            k: v.take(chosen, axis=-1) if isinstance(v, np.ndarray) else v for k, v in vars(self).items()
        }
        return type(self)(**parts)

    def put(self, rows: Indices | Mask, other: Self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                value[..., rows] = getattr(other, name)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        joined = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            if isinstance(value, np.ndarray)
            else value
            for name, value in vars(parts[0]).items()
        }
        return cls(**joined)
