"""Data sets that stand for the bands of experiments without signal."""

import numpy as np
from scipy.special import ndtr

from likespec.inference.calculators.generators import Sources, conditional
from likespec.inference.calculators.toyfits import TIE, ToyFits
from likespec.inference.hypotheses import BANDS, Hypotheses
from likespec.likelihood.arrays import Array

_TOYS = 4000
_WINDOW = 0.15  # standard deviations on each side of a band


@np.errstate(all="ignore")
def typical_data(
    hypotheses: Hypotheses, background: float, limit: float, rng: np.random.Generator
) -> list[Array]:
    """Toys are ranked by how much they disfavour `limit`, and those around each band are averaged.

    A whole count at a band stays whole.
    """
    likelihood, poi = hypotheses.fitter.likelihood, hypotheses.poi
    toys = conditional(
        likelihood, Sources(poi, hypotheses.held(background).values, 1, np.zeros(_TOYS, np.intp)), rng
    )
    fits = ToyFits(hypotheses.fitter, poi, toys.data, toys.starts, limit, background, background, limit)
    favour = fits.held(background) - fits.held(limit)
    favour = np.where(np.isnan(favour), -np.inf, favour)
    ranked, found = np.sort(favour), []
    for band in BANDS:
        low, middle, high = ranked[(ndtr(band + np.array([-_WINDOW, 0.0, _WINDOW])) * _TOYS).astype(int)]
        tied = np.abs(favour - middle) <= TIE
        chosen = tied if tied.sum() > 0.005 * _TOYS else (favour >= low) & (favour <= high)
        found.append(toys.data[:, chosen].mean(axis=1))
    return found
