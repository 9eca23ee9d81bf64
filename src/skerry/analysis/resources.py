"""Resources: the pieces of state that ops read and write."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from skerry.ir.core import Operation, Value

Resource: TypeAlias = Value | str
"""A function's argument, a new handle, or the name of a variable or of a kind of state."""

UNKNOWN: Final = "unknown"
"""The resource that overlaps every other."""
NO_RESOURCES: Final[frozenset[Resource]] = frozenset()
ANY_RESOURCE: Final[frozenset[Resource]] = frozenset({UNKNOWN})

_DEVICE_FIELDS: Final = ("job", "replica", "task", "device", "index")


@final
class NamedVariables:
    """The variables that the ops of a module open by name.

    A handle whose device is open, wholly or in part, stands for the variable of its name on each
    device that it could share with another handle. So two may alias just if their sets meet.
    """

    def __init__(self, module: Operation) -> None:
        self._devices: dict[str, set[tuple[str, ...]]] = {}
        self._opened: dict[tuple[str, tuple[str, ...]], frozenset[Resource]] = {}
        for op in module.descendants():
            name = _variable_name(op)
            if name is not None:
                self._devices.setdefault(name, set()).add(_device_fields(op))

    def opened_by(self, op: Operation) -> frozenset[Resource]:
        name, device = _variable_name(op), _device_fields(op)
        if name is None:
            return frozenset(op.results)
        opened = self._opened.get((name, device))
        if opened is None:
            places = [_common_device(device, item) for item in self._devices.get(name, {device})]
            opened = frozenset([name + place for place in places if place is not None])
            self._opened[name, device] = opened
        return opened


def _variable_name(op: Operation) -> str | None:
    opens = op.record.opens
    return None if opens is None else opens(op)


def _device_fields(op: Operation) -> tuple[str, ...]:
    """The parts of a name such as `/job:a/device:CPU:0` or `/cpu:0`, with "" for open ones."""
    fields: dict[str, str] = {}
    for part in (op.string_attr("device") or "").split("/"):
        key, _, value = part.removeprefix("device:").partition(":")
        if key in ("job", "replica", "task"):
            fields[key] = value
        elif key:
            fields["device"], fields["index"] = key.upper(), value
    return tuple([fields.get(key, "").strip("*") for key in _DEVICE_FIELDS])


def _common_device(first: tuple[str, ...], second: tuple[str, ...]) -> str | None:
    """A suffix that names the devices that fit both descriptions, or None if none does."""
    suffix = ""
    for key, one, other in zip(_DEVICE_FIELDS, first, second, strict=True):
        if one and other and one != other:
            return None
        if one or other:
            suffix += f" {key}:{one or other}"
    return suffix
