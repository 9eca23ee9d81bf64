"""A module of its own around an op or a function, whose `main` takes and gives plain tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from skerry.analysis.captures import region_captures
from skerry.frameworks.conventions import XlaProgram
from skerry.frameworks.optimized_hlo import unoptimize
from skerry.ir.arrays import from_array
from skerry.ir.attributes import Attribute, DictAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.functions import (
    argument_attrs,
    create_function,
    create_return,
    is_function,
    signature_of,
)
from skerry.ir.records import CONSTANT
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import SymbolTables, replace_symbol_references, symbol_name
from skerry.ir.types import (
    I32,
    DialectType,
    TensorType,
    TupleType,
    Type,
    function_type,
    is_token,
    leaf_types,
    tensor_type,
)
from skerry.rewrite.composites import composite_to_call
from skerry.rewrite.symbol_closure import reachable_symbols
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.printer import to_text

Array = NDArray[Any]

_SHARDINGS = dict.fromkeys(("sdy.sharding", "mhlo.sharding"))
_FRONTEND = "mhlo.frontend_attributes"
_DYNAMIC = re.compile(rb"tensor<[0-9x]*\?|shape_assertion")
_STRING = r'"(?:[^"\\]|\\.)*"'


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
    op: Operation,
    arrays: list[Array],
    known: Sequence[int],
    tables: SymbolTables,
    replicas: int = 1,
) -> XlaProgram:
    """Runs `op` on arrays shaped like `arrays`. Those at the places in `known` become constants."""
    inputs = inputs_of(op)
    block = Block()
    tensors = _arguments(block, [value.type for value in inputs], arrays, known)
    mapping = {value: _packed(block, value.type, tensors) for value in inputs}
    if "output_operand_aliases" in op.attrs:
        # An operand must have just the type of the result that takes its place.
        mapping = {value: _cast(block, given, value.type) for value, given in mapping.items()}
    copy = _append_copy(block, op, mapping)
    for inner in [copy, *copy.descendants()]:
        inner.attrs = inner.attrs.updated(_SHARDINGS)
    text = _module_text(block, copy.results, reachable_symbols([op], tables), replicas, 1)
    return XlaProgram(text, replicas, 1, bool(known) or not is_static(op.result_types))


def global_constants(function: Operation) -> list[int]:
    """The places of the arrays whose values JAX needs to refine shapes, such as the platform's."""
    pairs = zip(signature_of(function).inputs, argument_attrs(function), strict=True)
    ports = [attrs for type, attrs in pairs for leaf in leaf_types([type]) if not is_token(leaf)]
    return [place for place, attrs in enumerate(ports) if "jax.global_constant" in attrs]


def specialization(arrays: Sequence[Array], known: Sequence[int]) -> Hashable:
    """Equal for arrays that one program serves, if those at the places in `known` are constants."""
    return *[array.shape for array in arrays], *[(at, arrays[at].tobytes()) for at in known]


def function_program(
    function: Operation, arrays: list[Array], tables: SymbolTables, replicas: int, partitions: int
) -> XlaProgram:
    """Runs `function` on whole arrays. XLA shards them inside, as the program asks."""
    signature, block = signature_of(function), Block()
    tensors = _arguments(block, signature.inputs, arrays, global_constants(function))
    operands = [_cast(block, _packed(block, type, tensors), type) for type in signature.inputs]
    callee = {"callee": SymbolRef(symbol_name(function) or "")}
    call = create_op("func.call", operands, signature.results, callee)
    block.append(call)
    symbols = list(dict.fromkeys([function, *reachable_symbols([function], tables)]))
    # HLO that XLA dumped keeps Shardy's meshes in an attribute of the module.
    around = function.enclosing("builtin.module")
    frontend = around.attrs.get(_FRONTEND) if around and partitions > 1 else None
    text = _module_text(block, call.results, symbols, replicas, partitions, frontend)
    is_dynamic = not is_static([*signature.inputs, *signature.results]) or bool(
        _DYNAMIC.search(text)
    )
    return XlaProgram(text, replicas, partitions, is_dynamic)


def split_program(mesh: Mesh) -> XlaProgram:
    """Gives the shards of each operand of a manual computation, stacked."""
    types = [argument.type for argument in mesh.op.body.arguments]
    return _mesh_program(mesh, types, lambda body, values: values, keep="in_shardings")


def join_program(mesh: Mesh) -> XlaProgram:
    """Gives the results of a manual computation, from the stacked shards that it yields."""
    types = mesh.op.body.terminator.operand_types
    return _mesh_program(mesh, types, lambda body, values: values, keep="out_shardings")


def collective_program(op: Operation, mesh: Mesh, tables: SymbolTables) -> XlaProgram:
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
) -> XlaProgram:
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
    return XlaProgram(
        _module_text(block, computation.results, needed, 1, mesh.devices), 1, mesh.devices
    )


def _arguments(
    block: Block, types: Sequence[Type], arrays: list[Array], known: Sequence[int]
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


def _cast(block: Block, value: Value, type: Type) -> Value:
    return value if value.type is type else _add(block, "stablehlo.convert", [value], type)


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
    block: Block,
    results: Sequence[Value],
    symbols: list[Operation],
    replicas: int,
    partitions: int,
    frontend: Attribute | None = None,
) -> bytes:
    returned = [leaf for result in results for leaf in _unpacked(block, result)]
    block.append(create_return(returned, None))
    counts = {"mhlo.num_replicas": replicas, "mhlo.num_partitions": partitions}
    module = Module(DictAttr({name: IntegerAttr(count, I32) for name, count in counts.items()}))
    module.set_attr(_FRONTEND, frontend)
    module.add_region(Region(Block()))
    type = function_type([value.type for value in block.arguments], [v.type for v in returned])
    attrs = {}
    has_meshes = frontend is not None and "xla.sdy.meshes" in frontend.text
    if partitions > 1 and (has_meshes or any(symbol.dialect == "sdy" for symbol in symbols)):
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
    unoptimize(module)
    # Shapes are refined through calls, but not through composites.
    for composite in module.walk("stablehlo.composite", "mhlo.composite"):
        composite_to_call(composite)
    return to_bytes(to_text(module, PrintOptions(generic=True, inline_resources=True)))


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
