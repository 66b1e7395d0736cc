"""From a HistFactory workspace to a native document with the same likelihood."""

import warnings
from collections.abc import Iterator
from typing import Any

from likespec.errors import InputError, LikespecWarning
from likespec.formats.histfactory import workspace as hf
from likespec.formats.histfactory.defaults import KINDS
from likespec.formats.histfactory.measurement import Use, choose_measurement, read_measurement
from likespec.formats.translation import Translation
from likespec.spec.channel_checks import repeats
from likespec.spec.document import Spec
from likespec.spec.places import child, input_error
from likespec.spec.vocabulary import Reading

_TERMS = {
    "rate": "normsys",
    "rate.down": "lo",
    "rate.up": "hi",
    "template": "histosys",
    "template.down": "lo_data",
    "template.up": "hi_data",
    "per_bin": "shapefactor",
    "statistics.errors": "data",
    "samples.template": "data",
    "parameters.value": "inits",
    "normal.observed": "auxdata",
    "normal.sigma": "sigmas",
    "poisson.observed": "auxdata",
    "poisson.tau": "factors",
}


def recognises(data: Any) -> bool:
    if not isinstance(data, dict) or "likespec" in data:
        return False
    first_sample = child(child(child(child(data, "channels"), 0), "samples"), 0)
    return "measurements" in data or "observations" in data or child(first_sample, "data") is not None


def read(data: dict[str, Any], measurement: str | None) -> dict[str, Any]:
    if "observations" in data:
        # Workspaces converted from HS3 may keep its copy of the observations, which is not needed.
        data = {key: value for key, value in data.items() if key != "data"}
    workspace = hf.parse(data)
    chosen = choose_measurement(workspace.measurements, measurement)
    observed = {observation.name: observation.data for observation in workspace.observations}
    faults = [f"observation {name}: listed twice" for name in repeats(o.name for o in workspace.observations)]

    uses: dict[str, Use] = {}
    channels = []
    for channel in workspace.channels:
        samples = [_sample(channel, sample, uses, faults) for sample in channel.samples]
        channels.append({"name": channel.name, "observed": observed.get(channel.name), "samples": samples})
    poi, parameters, notes = read_measurement(chosen, uses, faults)
    document = {
        "likespec": "1",
        "name": chosen.name or None,
        "poi": poi,
        "parameters": parameters,
        "channels": channels,
    }
    if faults:
        raise input_error(faults + _native_faults(document))
    if measurement is None and len(workspace.measurements) > 1:
        others = ", ".join(other.name for other in workspace.measurements[1:])
        notes.append(f"using the first measurement, {chosen.name}; the others are left behind: {others}")
    for note in (*notes, *_misnamed_observations(workspace)):
        warnings.warn(note, LikespecWarning, stacklevel=4)
    return Translation(document, _TERMS)


def _sample(
    channel: hf.Channel, sample: hf.Sample, uses: dict[str, Use], faults: list[str]
) -> dict[str, Any]:
    modifiers = []
    malformed = False
    for modifier in sample.modifiers:
        try:
            native = _modifier(modifier, sample)
            name, kind = modifier["name"], modifier["type"]
            use = uses.get(name)
        except (KeyError, TypeError):
            malformed = True
            continue
        if use is None:
            if not (name and isinstance(name, str)):
                malformed = True
                continue
            uses[name] = Use(kind, channel.name, sample, modifier["data"])
        elif KINDS[kind] is not KINDS[use.type] or (kind == "shapesys" and use.sample is not sample):
            rule = "each shapesys needs its own name" if kind == use.type else f"a {kind} cannot share it"
            faults.append(
                f"channel {channel.name}, sample {sample.name}, modifier {name}: the name is already that "
                f"of a {use.type} in channel {use.channel}, sample {use.sample.name}; {rule}"
            )
            continue
        modifiers.append(native)
    if malformed:
        faults += hf.modifier_faults(channel, sample)
    return {"name": sample.name, "template": sample.data, "modifiers": modifiers}


def _modifier(modifier: Any, sample: hf.Sample) -> dict[str, Any]:
    """The native modifier. Any departure from HistFactory's keys raises KeyError or TypeError."""
    kind, name, data = modifier["type"], modifier["name"], modifier["data"]
    if len(modifier) == 3:
        if kind == "histosys" and len(data) == 2:
            return {"type": "template", "parameter": name, "down": data["lo_data"], "up": data["hi_data"]}
        if kind == "normsys" and len(data) == 2:
            return {"type": "rate", "parameter": name, "down": data["lo"], "up": data["hi"]}
        if kind in ("staterror", "shapesys"):
            return {"type": "statistics", "parameter": name, "errors": _unsigned(data, sample.data)}
        if data is None and (kind == "normfactor" or kind == name == "lumi"):
            return {"type": "scale", "by": name}
        if data is None and kind == "shapefactor":
            return {"type": "per_bin", "by": name}
    raise KeyError(kind)


def _unsigned(errors: Any, template: Any) -> Any:
    """Converters multiply a relative error by the yield, so a negative yield may have a negative error."""
    try:
        return [
            -error if error < 0 and value < 0 else error
            for error, value in zip(errors, template, strict=True)
        ]
    except (TypeError, ValueError):
        return errors  # The native model says what is wrong with them.


def _native_faults(document: dict[str, Any]) -> list[str]:
    try:
        Spec.model_validate(document, context=Reading(terms=_TERMS))
    except InputError as error:
        return list(error.faults)
    return []


def _misnamed_observations(workspace: hf.Workspace) -> Iterator[str]:
    """Patches remove channels and leave their observations. That matters only if a channel has none."""
    channels = [channel.name for channel in workspace.channels]
    observations = [observation.name for observation in workspace.observations]
    blind = [name for name in channels if name not in observations]
    spare = [name for name in observations if name not in channels]
    if blind and spare:
        yield (
            f"observation {', '.join(spare)} names no channel, and channel {', '.join(blind)} has no "
            "observation and so is blind"
        )
