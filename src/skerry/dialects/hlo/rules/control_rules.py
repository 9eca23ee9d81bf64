"""Control flow, tuples, tokens, and ops whose results are whatever they say."""

from __future__ import annotations

import re

from skerry.dialects.hlo.rules.sizes import element_count, shape_of, widen_size
from skerry.dialects.hlo.rules.type_classes import awaited_types, check_types
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, ranked_shape, rule
from skerry.ir.attributes import ArrayAttr, IntegerAttr, StringAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.types import (
    I1,
    I32,
    I64,
    TensorType,
    TupleType,
    Type,
    dialect_type,
    integer_type,
    tuple_type,
)

_FLAT = "any|token"
_COMPOSITE_NAME = r"[a-zA-Z][a-zA-Z0-9_]*(\.[a-zA-Z0-9_$]+)+"
_ASYNCHRONOUS = (
    "all_gather all_reduce all_to_all collective_broadcast collective_permute collective_reduce "
    "reduce_scatter slice dynamic_slice dynamic_update_slice"
)


@rule("if", f"bool value* -> {_FLAT}*")
@rule("case", f"signed[0] value* -> {_FLAT}*")
def _branch(op: TypedOp) -> list[Type]:
    if len(op.operands) > 1:
        raise OldFormError("cannot pass operands to its branches")
    if op.shape(0):
        _check_old_predicate(op, op.operands[0])
    if op.element(0) not in (I1, I32):
        raise Error(f"needs an index of type i32, but has {op.element(0)}")
    if not op.query.regions:
        raise Error("expects at least one branch")
    results = op.body().results
    for index in range(len(op.query.regions)):
        branch = op.body(index)
        check_types(f"the arguments of branch {index}", branch.arguments, [])
        check_types(f"what branch {index} returns", branch.results, results)
        results = [_either(op, *pair) for pair in zip(results, branch.results, strict=True)]
    return results


def _check_old_predicate(op: TypedOp, predicate: Type) -> None:
    """Until 2022 MHLO took any tensor of one element."""
    if op.dialect != "mhlo" or element_count(ranked_shape(predicate)) != 1:
        raise Error(f"needs a scalar as its predicate, but has {predicate}")


def _either(op: TypedOp, first: Type, second: Type) -> Type:
    if first is second or not isinstance(first, TensorType) or not isinstance(second, TensorType):
        return first
    if first.shape is None or second.shape is None:
        return first if first.shape is None else second
    return op.tensor(list(map(widen_size, shape_of(first), shape_of(second))), first.element)


@rule("while", f"{_FLAT}|buffer* -> {_FLAT}|buffer*")
def _while(op: TypedOp) -> list[Type]:
    condition, body = op.body(0), op.body(1)
    check_types("the condition's arguments", condition.arguments, op.operands)
    if condition.results == [op.tensor([1], I1)]:
        _check_old_predicate(op, condition.results[0])
    else:
        check_types("what the condition returns", condition.results, [op.tensor((), I1)])
    check_types("the body's arguments", body.arguments, op.operands)
    check_types("what the body returns", body.results, op.operands)
    return op.operands


@rule("optimization_barrier", "tensor|token* -> tensor|token*")
@rule("mhlo.copy mhlo.domain", "value -> value")
def _unchanged(op: TypedOp) -> list[Type]:
    op.require_exact_results()
    return op.operands


@rule("mhlo.add_dependency", "value token -> value")
def _add_dependency(op: TypedOp) -> Type:
    return op.operands[0]


@rule("tuple", "value|buffer* -> tuple")
def _tuple(op: TypedOp) -> Type:
    op.require_exact_results()
    return tuple_type(op.operands)


@rule("get_tuple_element", "tuple -> value|buffer")
def _get_tuple_element(op: TypedOp) -> Type:
    whole, index = op.operands[0], op.integer("index")
    if not isinstance(whole, TupleType) or not 0 <= index < len(whole.elements):
        raise Error(f"takes element {index} of {clip(whole.text)}")
    op.require_exact_results()
    return whole.elements[index]


@rule("composite", "value* -> value*")
def _composite(op: TypedOp) -> list[Type]:
    name = op.attrs["name"]
    if isinstance(name, StringAttr) and not re.fullmatch(_COMPOSITE_NAME, name.value):
        raise Error(f"needs a name with a namespace, as in my.op, but has {clip(name.text)}")
    return op.results()


@rule("mhlo.bitcast", "any -> any")
@rule("mhlo.minimum_broadcast_shapes", "index[1]* -> index[1]*")
@rule("mhlo.fusion", "value* -> value*")
def _as_written(op: TypedOp) -> list[Type]:
    return op.results()


@rule("after_all", "token* -> token")
@rule("create_token", "-> token")
@rule("outfeed", "any* token -> token")
def _token(op: TypedOp) -> Type:
    return op.token()


@rule("partition_id replica_id", "-> unsigned[0]")
def _process_id(op: TypedOp) -> Type:
    return op.tensor((), integer_type(32, "ui"))


@rule("mhlo.infeed", "token -> any* token")
@rule("infeed", "token -> any[static]* token")
def _infeed(op: TypedOp) -> list[Type]:
    layout, results = op.attrs.get("layout"), op.results()
    if layout is None:
        return results
    if not isinstance(layout, ArrayAttr) or len(layout.elements) != len(results) - 1:
        raise Error(f"needs a layout for each result but the token, but has {clip(layout.text)}")
    for order in layout.elements:
        dimensions = order.elements if isinstance(order, ArrayAttr) else [order]
        if order in dimensions or not all(isinstance(at, IntegerAttr) for at in dimensions):
            raise Error(f"needs each layout to be a list of integers, but has {clip(order.text)}")
    return results


@rule("send", "any* token -> token")
def _send(op: TypedOp) -> Type:
    _check_channel(op, 2)
    return op.token()


@rule("recv", "token -> any[static]* token")
def _recv(op: TypedOp) -> list[Type]:
    _check_channel(op, 3)
    return op.results()


def _check_channel(op: TypedOp, host_type: int) -> None:
    """Channels of type 1 join devices. Types 2 and 3 lead to and from the host."""
    pairs = op.attrs.get("source_target_pairs")
    if pairs is not None and not (isinstance(pairs, DenseAttr) and pairs.type.element is I64):
        raise Error(f"needs source_target_pairs to be a tensor of i64, but has {clip(pairs.text)}")
    wanted = host_type if op.integer("is_host_transfer") else 1
    found = op.struct("channel_handle", "channel_handle")["type"]
    if found != wanted:
        kind = "a transfer between devices" if wanted == 1 else "a host transfer"
        op.note_outdated(f"needs a channel of type {wanted} for {kind}, but has type {found}")


@rule("stablehlo.async_start", "any* -> anything")
def _async_start(op: TypedOp) -> Type:
    body = op.body()
    started = [inner.name.partition(".")[2] for inner in op.query.regions[0].entry.ops[:-1]]
    if len(started) != 1 or started[0] not in _ASYNCHRONOUS.split():
        raise Error("needs a body of one collective or slicing op")
    if body.arguments != op.operands:
        raise Error(f"needs its body to take {op.operands}, but it takes {body.arguments}")
    return dialect_type("stablehlo.future", subtypes=body.results)


@rule("stablehlo.async_done", "anything -> any*")
def _async_done(op: TypedOp) -> list[Type]:
    return awaited_types(op.operands[0])
