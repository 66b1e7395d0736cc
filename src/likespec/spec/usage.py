"""What a document's modifiers make of each parameter."""

from dataclasses import dataclass, field

from likespec.spec.document import Spec
from likespec.spec.modifiers import Role


@dataclass
class Usage:
    """The roles in which one parameter is used, and the bin count of each channel that uses it per bin."""

    roles: set[Role] = field(default_factory=set)
    channels: dict[str, int] = field(default_factory=dict)

    @property
    def per_bin(self) -> bool:
        return bool(self.channels)

    @property
    def size(self) -> int:
        if "statistics" in self.roles:
            return sum(self.channels.values())
        return max(self.channels.values(), default=1)

    @property
    def neutral(self) -> float:
        """The value that leaves templates unchanged."""
        return 1.0 if self.roles - {"variation"} else 0.0

    def offset(self, channel: str) -> int:
        """The component that belongs to the channel's first bin."""
        if "statistics" not in self.roles:
            return 0
        return sum(bins for name, bins in self.channels.items() if name < channel)


def parameter_usage(spec: Spec) -> dict[str, Usage]:
    """Every parameter: the declared ones in their order, then the others in order of first use."""
    usage = {name: Usage() for name in spec.parameters}
    for channel in spec.channels:
        uses = dict.fromkeys(
            use for sample in channel.samples for modifier in sample.modifiers for use in modifier.uses()
        )
        for name, role in uses:
            if name not in usage:
                usage[name] = Usage()
            usage[name].roles.add(role)
            if role in ("per_bin", "statistics"):
                usage[name].channels[channel.name] = channel.bins
    return usage
