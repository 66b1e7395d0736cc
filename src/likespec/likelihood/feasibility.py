"""Finds data that a model cannot predict at all."""

import numpy as np

from likespec.errors import InputError
from likespec.likelihood.likelihood import Likelihood
from likespec.likelihood.prediction import Prediction


@np.errstate(all="ignore")
def check_data(likelihood: Likelihood) -> None:
    """Raise InputError for each Poisson bin whose likelihood is 0 whatever the parameters are."""
    if not (term := likelihood.counts):
        return
    parameters, observed = likelihood.parameters, likelihood.data[term.measured]
    nominal = likelihood.nominal_yields[term.means]
    suspect = (nominal < 0) | ((nominal == 0) & (observed > 0))
    if not suspect.any():
        return
    # A yield that is the same at a few scattered points is the same everywhere.
    offsets = np.random.default_rng(0).uniform(0.1, 1.0, (len(parameters), 4)) * [1, 1, -1, -1]
    scattered = np.clip(parameters.initial[:, None] + offsets, *parameters.box())
    yields = Prediction(likelihood.predictor, scattered).yields[term.means]
    faults = []
    for row in np.flatnonzero(suspect & (yields == nominal[:, None]).all(axis=1)):
        seen = f"{observed[row]:g} observed where " if nominal[row] == 0 else ""
        place = likelihood.place_of(int(term.means[row]))
        faults.append(f"{place}: {seen}the prediction is {nominal[row]:g} for every parameter value")
    if faults:
        raise InputError(*faults)
