from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class DeviceInfo:
    """A device. `index` is what `device=` takes, and `kernels` what `kernel=` takes."""

    index: int
    name: str
    is_gpu: bool
    memory_bytes: int
    kernels: list[str]


@dataclass(frozen=True)
class BackendInfo:
    """The devices of one back end, or the reason why it has none."""

    devices: list[DeviceInfo]
    reason: str


def devices() -> dict[str, BackendInfo]:
    """What can run here, under "cpu", "cuda" and "opencl"."""
    return {
        backend: BackendInfo([DeviceInfo(**device) for device in found], reason)
        for backend, found, reason in _core.devices()
    }
