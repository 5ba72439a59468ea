"""Device names such as `/job:ps/task:0`, read as TensorFlow 2 reads them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

from simulator.parsing.errors import InputError, quoted

_SHORT_DEVICE_TYPES = ("CPU", "GPU", "TPU", "CUSTOM", "EPU")
_EXAMPLE = "Write it like /job:ps/task:0."


@dataclass(frozen=True, slots=True)
class DeviceSpec:
    """A device, or a pattern for devices: a field that is None is left open.

    >>> DeviceSpec.from_string("/job:ps/gpu:0").replace(task=2).to_string()
    '/job:ps/task:2/device:GPU:0'
    """

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        if self.device_type in ("cpu", "gpu"):
            object.__setattr__(self, "device_type", self.device_type.upper())

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        found: dict[str, Any] = {}
        for component in (spec or "").split("/"):
            more = _parse_component(component, spec)
            if "device_type" in more and "device_type" in found:
                raise InputError(f"{quoted(spec)} has more than one device type. Keep one.")
            found |= more
        return cls(**found)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        return self.from_string(spec)

    def to_string(self) -> str:
        named = {"job": self.job, "replica": self.replica, "task": self.task}
        text = "".join(f"/{key}:{value}" for key, value in named.items() if value is not None)
        if self.device_type is None:
            return text
        index = "*" if self.device_index is None else self.device_index
        return f"{text}/device:{self.device_type}:{index}"

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """Field by field; `dev` wins where it is set."""
        given = {field.name: getattr(dev, field.name) for field in fields(self)}
        return replace(self, **{key: value for key, value in given.items() if value is not None})

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return replace(self, **kwargs)

    def __str__(self) -> str:
        return self.to_string()


def _parse_component(component: str, spec: str) -> dict[str, Any]:
    match component.split(":"):
        case ["", *_]:
            return {}
        case ["job", job]:
            return {"job": job}
        case ["replica" | "task" as key, index]:
            return {key: _index(index, spec)}
        case ["device", device_type, index]:
            pass
        case [short, *rest] if short.upper() in _SHORT_DEVICE_TYPES and len(rest) <= 1:
            device_type, index = short.upper(), rest[0] if rest else "*"
        case _:
            raise InputError(f"{quoted(component)} is not part of a device name. {_EXAMPLE}")
    device_index = None if index == "*" else _index(index, spec)
    return {"device_type": device_type, "device_index": device_index}


def _index(text: str, spec: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{quoted(text)} in {quoted(spec)} is not an index. {_EXAMPLE}") from None
