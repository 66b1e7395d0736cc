"""From a HistFactory measurement to native parameters."""

from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from likespec.errors import InputError, unknown_name
from likespec.formats.histfactory import workspace as hf
from likespec.formats.histfactory.defaults import CONSTRAINT_FIELDS, KINDS, default_factors
from likespec.spec.channel_checks import repeats

# Published workspaces carry settings for these two whether or not a modifier has the name.
_PLACEHOLDERS = ("lumi", "mu_BG")


class Use(NamedTuple):
    """The first modifier that names a parameter."""

    type: str
    channel: str
    sample: hf.Sample
    data: Any


def choose_measurement(measurements: list[hf.Measurement], name: str | None) -> hf.Measurement:
    if name is None:
        return measurements[0] if measurements else hf.Measurement(name="", config=hf.Config())
    matches = [measurement for measurement in measurements if measurement.name == name]
    if not matches:
        raise InputError(unknown_name("measurement", name, (one.name for one in measurements)))
    if len(matches) > 1:
        raise InputError(f"measurement {name}: listed twice")
    return matches[0]


def read_measurement(
    measurement: hf.Measurement, uses: dict[str, Use], faults: list[str]
) -> tuple[str | None, dict[str, Any], list[str]]:
    """The POI, the native parameters, and notes on what has no effect. Adds to `faults`."""
    config = measurement.config
    where = f"measurement {measurement.name}" if measurement.name else "the measurement"
    settings = {setting.name: setting for setting in config.parameters}
    faults += [
        f"parameter {name}: listed twice in {where}"
        for name in repeats(setting.name for setting in config.parameters)
    ]
    parameters = {}
    for name, use in uses.items():
        setting = settings.get(name)
        parameters[name] = _parameter(use, setting)
        if problems := _setting_faults(use, setting):
            faults += [f"parameter {name}: {problem} in {where}" for problem in problems]
            parameters[name] = {}

    notes = [
        f"{where}: settings for {name} are ignored: {unknown_name('modifier', name, uses)}"
        for name in settings
        if name not in uses and name not in (config.poi, *_PLACEHOLDERS)
    ]
    if config.poi in parameters:
        _open_upper_bound(parameters[config.poi])
        return config.poi, parameters, notes
    # A background-only workspace names the POI that a signal patch will bring; a near miss is a slip.
    spellings = {name.casefold(): name for name in uses}
    for nearest in get_close_matches((config.poi or "").casefold(), spellings, n=1, cutoff=0.8):
        notes.append(f"{where}: poi {config.poi!r} names no modifier; did you mean {spellings[nearest]!r}?")
    return None, parameters, notes


def _setting_faults(use: Use, setting: hf.Setting | None) -> list[str]:
    given = [key for key in ("sigmas", "auxdata", "factors") if getattr(setting, key, None) is not None]
    faults = [
        f"a {use.type} takes no {key}, but has them" for key in given if key not in KINDS[use.type].settings
    ]
    if use.type == "lumi" and (missing := [key for key in ("sigmas", "auxdata") if key not in given]):
        faults.append(f"missing {'/'.join(missing)}")
    return faults


def _parameter(use: Use, setting: hf.Setting | None) -> dict[str, Any]:
    kind = KINDS[use.type]
    parameter: dict[str, Any] = {"value": kind.init, "bounds": kind.bounds}
    if kind.constraint:
        parameter["constraint"] = {"type": kind.constraint}
    if setting is None:
        return parameter

    def native(values: list[Any]) -> Any:
        return values[0] if len(values) == 1 and not kind.per_bin else values

    if use.type == "lumi":  # It has no defaults in pyhf: start at the measured value, and stay positive.
        parameter.update(value=None, bounds=(0.0, None))
    if setting.inits is not None:
        parameter["value"] = native(setting.inits)
    if setting.bounds is not None:
        parameter["bounds"] = native(setting.bounds)
    parameter["fixed"] = setting.fixed
    for key in kind.settings:
        if (values := getattr(setting, key)) is not None:
            parameter["constraint"][CONSTRAINT_FIELDS[key]] = native(values)
    if use.type == "shapesys" and setting.factors is not None and setting.auxdata is None:
        # Natively the datum follows tau; in pyhf it stays. Unusable data are reported with the sample.
        with suppress(TypeError, ValueError):
            parameter["constraint"]["observed"] = default_factors(use.sample.data, use.data)
    return parameter


def _open_upper_bound(parameter: dict[str, Any]) -> None:
    """The POI's upper bound is a search box, not physics. Bounds in the wrong order stay, to be reported."""
    bounds = parameter.get("bounds")
    if isinstance(bounds, tuple) and bounds[1] is not None and bounds[0] <= bounds[1]:
        parameter["bounds"] = (bounds[0], None)
