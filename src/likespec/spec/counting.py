"""The model of a counting experiment, from a few numbers."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, NamedTuple

from likespec.errors import InputError, unknown_name
from likespec.spec.document import Spec

Quantity = float | tuple[float, float] | str
Uncertainty = Literal["log_normal", "normal", "gamma"]


class _Measured(NamedTuple):
    value: float
    error: float


class _Factor(NamedTuple):
    """An uncertain quantity as its part of the template, its modifier and its parameter."""

    template: float
    modifier: dict[str, Any]
    parameter: dict[str, Any]


def counting(
    observed: float | None = None,
    background: Quantity = 0,
    *,
    signal: Quantity = 1,
    efficiency: Quantity = 1,
    uncertainty: Uncertainty = "log_normal",
) -> Spec:
    """The model observed ~ Poisson(mu * signal * efficiency + background), with mu >= 0.

    Each quantity is a number, a (value, error) pair, or text such as "1.2+-0.4", "1.2±0.4" or "1.2+-30%".
    One with an error gets a parameter. If `uncertainty` is "normal" (truncated at 0) or "gamma", that is the
    quantity itself. If it is "log_normal", the background is value * (1 + error/value)**background_pull, and
    so on. With the default signal and efficiency, mu is in events. Without `observed` the count is blind.
    """
    faults = []
    if uncertainty not in _FACTORS:
        faults.append(unknown_name("uncertainty", str(uncertainty), _FACTORS))
    if observed is not None and not (_is_number(observed) and 0 <= observed < math.inf):
        faults.append(f"observed must be a count >= 0, not {observed!r}")
    quantities = {}
    for name, quantity in (("signal", signal), ("efficiency", efficiency), ("background", background)):
        try:
            quantities[name] = _measured(name, quantity, uncertainty)
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)

    parameters: dict[str, Any] = {"mu": {"bounds": [0, None]}}

    def sample(names: list[str], modifiers: list[dict[str, Any]]) -> dict[str, Any]:
        template = 1.0
        for name in names:
            value, error = quantities[name]
            if error:
                own = f"{name}_pull" if uncertainty == "log_normal" else name
                value, modifier, parameters[own] = _FACTORS[uncertainty](own, value, error)
                modifiers.append(modifier)
            template *= value
        return {"name": names[0], "template": [template], "modifiers": modifiers}

    samples = [sample(["signal", "efficiency"], [{"type": "scale", "by": "mu"}]), sample(["background"], [])]
    channel = {
        "name": "count",
        "observed": None if observed is None else [float(observed)],
        "samples": samples,
    }
    return Spec.model_validate(
        {"likespec": "1", "poi": "mu", "parameters": parameters, "channels": [channel]}
    )


def _log_normal(name: str, value: float, error: float) -> _Factor:
    # With down = 1/up this interpolation is exactly kappa**x; HistFactory's polynomial only comes close.
    kappa = 1 + error / value
    rate = {
        "type": "rate",
        "parameter": name,
        "down": 1 / kappa,
        "up": kappa,
        "interpolation": "log_polynomial",
    }
    return _Factor(value, rate, {"constraint": {"type": "normal"}})


def _normal(name: str, value: float, error: float) -> _Factor:
    return _direct(name, value, {"type": "normal", "observed": value, "sigma": error})


def _gamma(name: str, value: float, error: float) -> _Factor:
    # The control sample whose count has the same relative error.
    tau = value / error / error
    return _direct(name, value, {"type": "poisson", "observed": tau * value, "tau": tau})


def _direct(name: str, value: float, constraint: dict[str, Any]) -> _Factor:
    parameter = {"value": value, "bounds": [0, None], "constraint": constraint}
    return _Factor(1.0, {"type": "scale", "by": name}, parameter)


_FACTORS: dict[str, Callable[[str, float, float], _Factor]] = {
    "log_normal": _log_normal,
    "normal": _normal,
    "gamma": _gamma,
}


def _measured(name: str, quantity: object, uncertainty: str) -> _Measured:
    try:
        value, error = measured = _parse(quantity)
    except ValueError:
        raise InputError(
            f"{name} must be a number, a (value, error) pair, or like 1.2+-0.4 or 1.2+-30%, not {quantity!r}"
        ) from None
    if not (math.isfinite(value) and math.isfinite(error)):
        raise InputError(f"{name} must be finite, not {quantity!r}")
    if value < 0 or (value == 0 and name != "background"):
        raise InputError(f"{name} must be {'>=' if name == 'background' else '>'} 0, not {value:g}")
    if error < 0:
        raise InputError(f"the error on {name} must be >= 0, not {error:g}")
    if value == 0 and error and uncertainty != "normal":
        raise InputError(
            f"a {name} of 0 cannot have a {uncertainty} uncertainty; choose uncertainty 'normal'"
        )
    return measured


def _parse(quantity: object) -> _Measured:
    if isinstance(quantity, str):
        value, sign, error = quantity.strip().replace("+/-", "±").replace("+-", "±").partition("±")
        if error.endswith("%"):
            return _Measured(float(value), float(value) * float(error[:-1]) / 100)
        return _Measured(float(value), float(error) if sign else 0.0)
    pair: Any = quantity if isinstance(quantity, tuple | list) else (quantity, 0)
    if len(pair) != 2 or not all(map(_is_number, pair)):
        raise ValueError(quantity)
    return _Measured(*map(float, pair))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
