"""Types whose values are more than data. Each dialect says which of its types these are."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Final

from skerry.ir.types import DialectType, Type, element_type


class Role(Enum):
    HANDLE = "handle"
    """Names a piece of state."""
    REFERENCE = "reference"
    """Is a variable itself, which each of its users reads."""
    CONTROL = "control"
    """Carries no data, and makes one node of a graph wait for another."""
    BACK_EDGE = "back edge"
    """Leads to the node that gives its op a value for the next trip of a loop."""


_roles: Final[dict[str, Role]] = {}


def register_role(role: Role, type_names: Iterable[str]) -> None:
    _roles.update(dict.fromkeys(type_names, role))


def role_of(type: Type) -> Role | None:
    """The role of `type`, or of its elements."""
    element = element_type(type)
    return _roles.get(element.name) if isinstance(element, DialectType) else None


def is_resource(type: Type) -> bool:
    return role_of(type) is Role.HANDLE


def is_ref(type: Type) -> bool:
    return role_of(type) is Role.REFERENCE
