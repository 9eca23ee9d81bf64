"""What a call and its callee carry that the callee's body does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from skerry.analysis.annotations import PLACEMENT, only_describes_boundary
from skerry.analysis.structure import exits
from skerry.analysis.value_shardings import SHARDY, joined_shardings, sharding_attrs
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr
from skerry.ir.core import Operation, Value
from skerry.ir.functions import FUNCTION_ATTRIBUTES
from skerry.ir.schema import is_implied

_PORT_LISTS: Final = ("arg_attrs", "res_attrs")


def lost_by_inlining(call: Operation, callee: Operation) -> str | None:
    """An attribute that inlining `call` could not carry over, if any, as a reason."""
    for name, owner in _lost_attributes(call, callee):
        return f"the attribute '{name}' of {owner} would be lost"
    return None


def _lost_attributes(call: Operation, callee: Operation) -> Iterator[tuple[str, str]]:
    interface, ends = call.record.call, exits(callee.regions[0])
    assert interface is not None
    returned = ends[0].operands if len(ends) == 1 else ()
    for name, value in call.attrs.entries.items():
        if name == interface.callee or name in interface.ignored or name in _PORT_LISTS:
            continue
        # The copies get the placement, and a restated sharding stays on the op that gives it.
        if name in PLACEMENT or (name == SHARDY and value == joined_shardings(returned)):
            continue
        if not only_describes_boundary(name, value) and not is_implied(call, name):
            yield name, "the call"
    for name, value in callee.attrs.entries.items():
        if name not in FUNCTION_ATTRIBUTES and not only_describes_boundary(name, value):
            yield name, "the callee"
    for op in (call, callee):
        for name in _lost_at(op.attrs.get("arg_attrs"), call.operands):
            yield name, "an argument"
        for name in _lost_at(op.attrs.get("res_attrs"), returned):
            yield name, "a result"


def _lost_at(dictionaries: Attribute | None, values: Sequence[Value]) -> Iterator[str]:
    """The attributes of these ports that say more than the `values` at them do."""
    listed = dictionaries.elements if isinstance(dictionaries, ArrayAttr) else ()
    for index, attrs in enumerate(listed):
        for name, value in attrs.entries.items() if isinstance(attrs, DictAttr) else ():
            if not only_describes_boundary(name, value) and (
                index >= len(values) or sharding_attrs(values[index]).get(name) != value
            ):
                yield name
