"""A module of its own around one op, with a `main` from plain tensors to plain tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from skerry.analysis.captures import region_captures
from skerry.interpreter.runtime import Array, is_token
from skerry.ir.arrays import from_array
from skerry.ir.attributes import Attribute, DictAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.functions import create_function, create_return, is_function, signature_of
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import SymbolTables, replace_symbol_references, symbol_name
from skerry.ir.types import (
    I32,
    DialectType,
    TensorType,
    TupleType,
    Type,
    function_type,
    leaf_types,
    tensor_type,
)
from skerry.rewrite.symbol_closure import reachable_symbols
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.printer import to_text

_SHARDINGS = dict.fromkeys(("sdy.sharding", "mhlo.sharding"))
_STRING = r'"(?:[^"\\]|\\.)*"'


class Program(NamedTuple):
    text: str
    replicas: int = 1
    partitions: int = 1
    is_dynamic: bool = False


class Mesh(NamedTuple):
    """The devices of a `sdy.manual_computation`. `shards` counts them along its manual axes."""

    op: Operation
    name: str
    symbol: Operation
    shards: int
    devices: int

    def stacked(self, types: Sequence[Type]) -> Attribute:
        """Shardings that give each shard one row of a tensor with a new first dimension."""
        axes = ", ".join(re.findall(_STRING, self.op.attr("manual_axes", Attribute).text))
        shardings = [f"<{self.name}, [{{{axes}}}{', {}' * len(_shape(t))}]>" for t in types]
        return parse_attribute(f"#sdy.sharding_per_value<[{', '.join(shardings)}]>")


def mesh_of(op: Operation, tables: SymbolTables) -> Mesh:
    text = "".join(op.attr(name, Attribute).text for name in ("in_shardings", "out_shardings"))
    named = re.search(rf"@([\w$.]+|{_STRING})", text)
    symbol = tables.resolve(op, SymbolRef(named[1].strip('"'))) if named else None
    if named is None or symbol is None:
        raise op.error("cannot run op by op: its shardings name no mesh")
    sizes = dict(re.findall(rf"({_STRING}) ?= ?(\d+)", symbol.attr("mesh", Attribute).text))
    manual = re.findall(_STRING, op.attr("manual_axes", Attribute).text)
    shards = math.prod(int(sizes.get(axis, 1)) for axis in manual)
    return Mesh(op, named[0], symbol, shards, math.prod(map(int, sizes.values())))


def inputs_of(op: Operation) -> list[Value]:
    """What a program for `op` takes. The constants that its regions use are copied into it."""
    captured = region_captures(op.regions) if op.regions else []
    return [*op.operands, *(value for value in captured if not _is_constant(value))]


def is_static(types: Sequence[Type]) -> bool:
    return all(t.element_count is not None for t in leaf_types(types) if isinstance(t, TensorType))


def op_program(
    op: Operation, arrays: list[Array], known: set[int], tables: SymbolTables, replicas: int = 1
) -> Program:
    """Runs `op` on arrays shaped like `arrays`. Those at the places in `known` become constants."""
    inputs = inputs_of(op)
    block = Block()
    tensors = _arguments(block, [value.type for value in inputs], arrays, known)
    mapping = {value: _packed(block, value.type, tensors) for value in inputs}
    copy = _append_copy(block, op, mapping)
    for inner in [copy, *copy.descendants()]:
        inner.attrs = inner.attrs.updated(_SHARDINGS)
    text = _module_text(block, copy.results, reachable_symbols([op], tables), replicas, 1)
    return Program(text, replicas, 1, not is_static(op.result_types))


def function_program(
    function: Operation, arrays: list[Array], tables: SymbolTables, replicas: int, partitions: int
) -> Program:
    """Runs `function` on whole arrays. XLA shards them inside, as the program asks."""
    signature, block = signature_of(function), Block()
    tensors = _arguments(block, signature.inputs, arrays, set())
    operands = [_packed(block, type, tensors) for type in signature.inputs]
    for index, type in enumerate(signature.inputs):
        if operands[index].type is not type:
            operands[index] = _add(block, "stablehlo.convert", [operands[index]], type)
    callee = {"callee": SymbolRef(symbol_name(function) or "")}
    call = create_op("func.call", operands, signature.results, callee)
    block.append(call)
    symbols = list(dict.fromkeys([function, *reachable_symbols([function], tables)]))
    text = _module_text(block, call.results, symbols, replicas, partitions)
    is_dynamic = not is_static([*signature.inputs, *signature.results]) or "tensor<?" in text
    return Program(text, replicas, partitions, is_dynamic or "shape_assertion" in text)


def split_program(mesh: Mesh) -> Program:
    """Gives the shards of each operand of a manual computation, stacked."""
    types = [argument.type for argument in mesh.op.body.arguments]
    return _mesh_program(mesh, types, lambda body, values: values, keep="in_shardings")


def join_program(mesh: Mesh) -> Program:
    """Gives the results of a manual computation, from the stacked shards that it yields."""
    types = mesh.op.body.terminator.operand_types
    return _mesh_program(mesh, types, lambda body, values: values, keep="out_shardings")


def collective_program(op: Operation, mesh: Mesh, tables: SymbolTables) -> Program:
    """Runs `op` on all devices of a mesh, from and to stacked shards."""
    inputs = inputs_of(op)

    def fill(body: Block, values: list[Value]) -> Sequence[Value]:
        return _append_copy(body, op, dict(zip(inputs, values, strict=True))).results

    types = [value.type for value in inputs]
    return _mesh_program(mesh, types, fill, symbols=reachable_symbols([op], tables))


def _mesh_program(
    mesh: Mesh,
    types: Sequence[Type],
    fill: Callable[[Block, list[Value]], Sequence[Value]],
    keep: str = "",
    symbols: Sequence[Operation] = (),
) -> Program:
    """A manual computation on stacked shards, but for the side whose shardings it should `keep`."""
    attrs = dict(mesh.op.attrs.entries)
    if keep == "in_shardings":
        block, body = Block(mesh.op.operand_types), Block(types)
        values = list(body.arguments)
    else:
        block = Block([_with_rows(type, mesh.shards) for type in types])
        body = Block([_with_rows(type, 1) for type in types])
        pairs = zip(body.arguments, types, strict=True)
        values = [_add(body, "stablehlo.reshape", [value], type) for value, type in pairs]
        attrs["in_shardings"] = mesh.stacked(types)
    yielded, result_types = fill(body, values), mesh.op.result_types
    if keep != "out_shardings":
        attrs["out_shardings"] = mesh.stacked([value.type for value in yielded])
        result_types = [_with_rows(value.type, mesh.shards) for value in yielded]
        yielded = [_add(body, "stablehlo.reshape", [v], _with_rows(v.type, 1)) for v in yielded]
    body.append(create_op("sdy.return", yielded))
    computation = create_op(mesh.op.name, block.arguments, result_types, attrs, [Region(body)])
    block.append(computation)
    needed = list(dict.fromkeys([mesh.symbol, *symbols]))
    return Program(
        _module_text(block, computation.results, needed, 1, mesh.devices), 1, mesh.devices
    )


def _arguments(
    block: Block, types: Sequence[Type], arrays: list[Array], known: set[int]
) -> Iterator[Value]:
    tensors = [type for type in leaf_types(types) if not is_token(type)]
    for index, (type, array) in enumerate(zip(tensors, arrays, strict=True)):
        assert isinstance(type, TensorType)
        static = tensor_type(array.shape, type.element)
        argument = block.add_arguments([static])[0]
        if index in known:
            argument = _add(block, "stablehlo.constant", [], static, value=from_array(array))
        yield argument


def _packed(block: Block, type: Type, tensors: Iterator[Value]) -> Value:
    if isinstance(type, TupleType):
        elements = [_packed(block, element, tensors) for element in type.elements]
        return _add(block, f"{_hlo_dialect(type)}.tuple", elements, type)
    if is_token(type):
        return _add(block, f"{_hlo_dialect(type)}.create_token", [], type)
    return next(tensors)


def _unpacked(block: Block, value: Value) -> Iterator[Value]:
    if isinstance(value.type, TupleType):
        name = f"{_hlo_dialect(value.type)}.get_tuple_element"
        for index, type in enumerate(value.type.elements):
            element = _add(block, name, [value], type, index=IntegerAttr(index, I32))
            yield from _unpacked(block, element)
    elif not is_token(value.type):
        yield value


def _hlo_dialect(type: Type) -> str:
    """Each of the two dialects takes only its own tokens."""
    names = [leaf.name for leaf in leaf_types([type]) if isinstance(leaf, DialectType)]
    return "mhlo" if "mhlo.token" in names else "stablehlo"


def _append_copy(block: Block, op: Operation, mapping: dict[Value, Value]) -> Operation:
    for value in region_captures(op.regions):
        if value.op is not None and _is_constant(value):
            block.append(value.op.clone(mapping if value not in mapping else {}))
    copy = op.clone(mapping)
    block.append(copy)
    return copy


def _module_text(
    block: Block, results: Sequence[Value], symbols: list[Operation], replicas: int, partitions: int
) -> str:
    returned = [leaf for result in results for leaf in _unpacked(block, result)]
    block.append(create_return(returned, None))
    counts = {"mhlo.num_replicas": replicas, "mhlo.num_partitions": partitions}
    module = Module(DictAttr({name: IntegerAttr(count, I32) for name, count in counts.items()}))
    module.add_region(Region(Block()))
    type = function_type([value.type for value in block.arguments], [v.type for v in returned])
    attrs = {}
    if partitions > 1 and any(symbol.dialect == "sdy" for symbol in symbols):
        sides = {"arg_attrs": type.inputs, "res_attrs": type.results}
        attrs = {name: _unsharded(types, partitions) for name, types in sides.items() if types}
    module.body.append(create_function("main", type, Region(block), attrs))
    names = {symbol_name(symbol) for symbol in symbols}
    other = "main"
    while other in names:
        other += "_"
    for symbol in symbols:
        copy = symbol.clone()
        module.body.append(copy)
        changes: dict[str, Any] = {}
        if is_function(copy):
            changes = {
                "sym_visibility": StringAttr("private"),
                "arg_attrs": None,
                "res_attrs": None,
            }
        if symbol_name(copy) == "main":
            changes["sym_name"] = StringAttr(other)
        copy.attrs = copy.attrs.updated(changes)
    if other != "main":
        for op in module.descendants():
            replace_symbol_references(
                op, lambda old: SymbolRef(other) if old.name == "main" else old
            )
    return to_text(module, PrintOptions(generic=True))


def _unsharded(types: Sequence[Type], devices: int) -> Attribute:
    """Attributes that keep Shardy from asking the caller for shards, or giving it any."""
    mesh = f'mesh<["all"={devices}]>'
    dimensions = [", ".join(["{}"] * len(_shape(type))) for type in types]
    entries = [f"{{sdy.sharding = #sdy.sharding<{mesh}, [{text}]>}}" for text in dimensions]
    return parse_attribute(f"[{', '.join(entries)}]")


def _add(
    block: Block, name: str, operands: Sequence[Value], type: Type, **attrs: Attribute
) -> Value:
    op = create_op(name, operands, [type], attrs)
    block.append(op)
    return op.result


def _is_constant(value: Value) -> bool:
    op = value.op
    return op is not None and op.record.has(CONSTANT) and op.dialect in ("stablehlo", "mhlo")


def _shape(type: Type) -> tuple[int | None, ...]:
    return (type.shape or ()) if isinstance(type, TensorType) else ()


def _with_rows(type: Type, count: int) -> Type:
    return tensor_type(
        (count, *_shape(type)), type.element if isinstance(type, TensorType) else type
    )
