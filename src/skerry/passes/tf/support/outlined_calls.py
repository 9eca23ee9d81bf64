"""The call that an outlined island is left with.

TensorFlow lets only the pure `tf.PartitionedCall` name a function of another module, and deletes
that call, effects and all, if its results are unused. So for TensorFlow to read it back, a stateful
call goes to a relay: a function beside the caller that makes the pure call and returns its results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from skerry.dialects.func import create_function
from skerry.dialects.function_syntax import signature_of
from skerry.ir.attributes import TRUE, UNIT, StringAttr, SymbolRef, TypeAttr
from skerry.ir.builder import Builder
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.elements import dense_numbers
from skerry.ir.symbols import SymbolTable
from skerry.ir.types import I1, Type, function_type, tensor_type
from skerry.passes.tf.support.outlined_module import OUTLINED_MODULE
from skerry.rewrite.outline import PRIVATE

PURE_CALL: Final = "tf.PartitionedCall"
STATEFUL_CALL: Final = "tf.StatefulPartitionedCall"

_RELAY_MARK: Final = "_tpu_v1_compat_relay"
_NO_INLINE: Final = "tf._noinline"
_OPTIONS: Final = dict.fromkeys(("config", "config_proto", "executor_type"), StringAttr(""))


def call_outlined(
    builder: Builder, kind: str, function: Operation, inputs: Sequence[Value]
) -> Operation:
    """A call of `function`, which is in the outlined module."""
    callee = SymbolRef(OUTLINED_MODULE, function.attr("sym_name", StringAttr).value)
    return _call(builder, kind, callee, inputs, signature_of(function).results)


def call_through_relay(
    builder: Builder, function: Operation, inputs: Sequence[Value], table: SymbolTable
) -> Operation:
    """A stateful call of a new relay to `function`. It has one more result if there was none."""
    if not signature_of(function).results:
        _add_result(function)
    signature = signature_of(function)
    body = Block(signature.inputs)
    inside = Builder.at_end(body, builder.origin)
    inside.create("func.return", call_outlined(inside, PURE_CALL, function, body.arguments).results)
    attrs = {**PRIVATE, _RELAY_MARK: UNIT, _NO_INLINE: TRUE}
    name = table.insert(
        create_function(_RELAY_MARK, signature, Region(body), attrs, builder.origin)
    )
    return _call(builder, STATEFUL_CALL, SymbolRef(name), inputs, signature.results)


def is_relay(function: Operation) -> bool:
    return _RELAY_MARK in function.attrs


def release_relays(functions: Sequence[Operation]) -> set[str]:
    """Make the relays among `functions` plain functions that may be inlined. Gives their names."""
    relays = list(filter(is_relay, functions))
    for relay in relays:
        relay.attrs = relay.attrs.updated({_RELAY_MARK: None, _NO_INLINE: None})
    return {relay.attr("sym_name", StringAttr).value for relay in relays}


def _call(
    builder: Builder, kind: str, callee: SymbolRef, inputs: Sequence[Value], types: Sequence[Type]
) -> Operation:
    return builder.create(kind, inputs, types, {**_OPTIONS, "f": callee})


def _add_result(function: Operation) -> None:
    """A call is kept alive by a result that is used, so return a constant."""
    type, end = tensor_type((), I1), function.body.terminator
    done = Builder.before(end).create("tf.Const", (), [type], {"value": dense_numbers(type, [1])})
    end.set_operands(done.results)
    function.set_attr(
        "function_type", TypeAttr(function_type(signature_of(function).inputs, [type]))
    )
