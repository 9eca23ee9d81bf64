"""The call that an outlined island is left with.

TensorFlow lets only the pure `tf.PartitionedCall` name a function of another module, and deletes
that call, effects and all, if its results are unused. So for TensorFlow to read it back, a stateful
call goes to a relay: a function beside the caller that makes the pure call and returns its results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.marks import OUTLINED_MODULE
from skerry.ir.attributes import TRUE, UNIT, StringAttr, SymbolRef
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.dialect import OpTemplate
from skerry.ir.elements import dense_numbers
from skerry.ir.functions import create_function, signature_of
from skerry.ir.symbols import SymbolTable
from skerry.ir.types import I1, tensor_type
from skerry.rewrite.edits import change_signature, create_call, create_constant
from skerry.rewrite.outline import PRIVATE

_RELAY_MARK: Final = "_tpu_v1_compat_relay"
_NO_INLINE: Final = "tf._noinline"


def call_outlined(
    builder: Builder, kind: OpTemplate, function: Operation, inputs: Sequence[Value]
) -> Operation:
    """A call of `function`, which is in the outlined module."""
    callee = SymbolRef(OUTLINED_MODULE, function.attr("sym_name", StringAttr).value)
    return create_call(builder, kind, callee, inputs, signature_of(function).results)


def call_through_relay(
    builder: Builder, function: Operation, inputs: Sequence[Value], table: SymbolTable
) -> Operation:
    """A stateful call of a new relay to `function`. It has one more result if there was none."""
    if not signature_of(function).results:
        _add_result(function)
    signature = signature_of(function)
    body = Block(signature.inputs)
    inside = Builder.at_end(body, builder.origin)
    inside.create(
        "func.return", call_outlined(inside, TENSORFLOW.pure_call, function, body.arguments).results
    )
    attrs = {**PRIVATE, _RELAY_MARK: UNIT, _NO_INLINE: TRUE}
    name = table.insert(
        create_function(_RELAY_MARK, signature, Region(body), attrs, builder.origin)
    )
    return create_call(builder, TENSORFLOW.call, SymbolRef(name), inputs, signature.results)


def is_relay(function: Operation) -> bool:
    return _RELAY_MARK in function.attrs


def release_relays(functions: Sequence[Operation]) -> set[str]:
    """Make the relays among `functions` plain functions that may be inlined. Gives their names."""
    relays = list(filter(is_relay, functions))
    for relay in relays:
        relay.attrs = relay.attrs.updated({_RELAY_MARK: None, _NO_INLINE: None})
    return {relay.attr("sym_name", StringAttr).value for relay in relays}


def _add_result(function: Operation) -> None:
    """A call is kept alive by a result that is used, so return a constant."""
    type, end = tensor_type((), I1), function.body.terminator
    end.set_operands([create_constant(Builder.before(end), dense_numbers(type, [1]), TENSORFLOW)])
    change_signature(function, add_results=[type])
