"""What `use` was asked for."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

from triton.backends.compiler import GPUTarget

from .._catalogue import Target, target
from .._session import Session
from ._profile import Counts


@dataclass
class Settings:
    session: Session
    sanitize: bool
    profile: bool
    capture: Path | None
    counts: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        # Triton's users ask for stages everywhere, and expect them only where they are possible.
        self.session._channel.inbox.unwanted.add("pipelining")

    @functools.cached_property
    def platform(self) -> str:
        """Where the script is to keep its tensors: "cuda", "hip" or "cpu"."""
        kind = self.session.device.partition(":")[0]
        return kind if kind in ("cuda", "hip") else "cpu"

    @functools.cached_property
    def target(self) -> Target:
        return target(self.session.compile("module {}").target)

    @functools.cached_property
    def vendor_target(self) -> GPUTarget:
        """The one whose options and libdevice the kernels get. Vulkan's are those of an A100."""
        name, lanes = self.target.name, self.target.subgroup_sizes[0]
        if name.startswith("gfx"):
            return GPUTarget("hip", name, lanes)
        return GPUTarget(
            "cuda", int(name[3:].rstrip("af")) if name.startswith("sm_") else 80, lanes
        )

    @property
    def needs_host_memory(self) -> bool:
        return self.sanitize or self.profile or self.platform == "cpu"
