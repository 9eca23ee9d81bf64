"""A module of its own around an op or a function, whose `main` takes and gives plain tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from skerry.analysis.calls import CallGraph
from skerry.build.standalone import copy_ops, function_returning, standalone_module
from skerry.frameworks.handoff import buffers_of, large_constants, pack
from skerry.frameworks.jax.conventions import XlaProgram, spec_of
from skerry.frameworks.jax.optimized_dumps import unoptimize
from skerry.ir.arrays import from_array
from skerry.ir.attributes import Attribute, DictAttr, IntegerAttr, SymbolRef
from skerry.ir.captures import region_captures, with_descendants
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import (
    argument_attrs,
    set_signature,
    signature_of,
)
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import (
    I32,
    DialectType,
    TensorType,
    TupleType,
    Type,
    is_token,
    leaf_types,
    tensor_type,
)
from skerry.rewrite.composites import composite_to_call
from skerry.rewrite.lifting import ConstantLifting
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_attribute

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
    if op.record.primitive == "constant_like":
        copy.result.type = copy.operands[0].type  # jaxlib folds it before it refines the type.
    _drop_shardings(block)
    program = program_of(block, copy.results, reachable_symbols([op], tables), replicas)
    return program._replace(is_dynamic=bool(known) or not is_static(op.result_types))


def piece_program(
    ops: Sequence[Operation],
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    tables: SymbolTables,
) -> XlaProgram:
    """Runs `ops`, whose shapes are static, on one device."""
    block = Block([value.type for value in inputs])
    mapping = dict(zip(inputs, block.arguments, strict=True))
    for op in ops:
        copy = _append_copy(block, op, {value: mapping[value] for value in inputs_of(op)})
        mapping.update(zip(op.results, copy.results, strict=True))
    _drop_shardings(block)
    return program_of(block, [mapping[value] for value in outputs], reachable_symbols(ops, tables))


def _drop_shardings(block: Block) -> None:
    for op in with_descendants(block.ops):
        op.attrs = op.attrs.updated(_SHARDINGS)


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
    frontend = around.attrs.get(_FRONTEND) if around else None
    program = program_of(block, call.results, symbols, replicas, partitions, frontend)
    is_open = not is_static([*signature.inputs, *signature.results])
    return program._replace(is_dynamic=is_open or bool(_DYNAMIC.search(program.module.text)))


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
    return program_of(block, computation.results, needed, 1, mesh.devices)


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
    """A constant that the regions use is copied, even if it is an operand too."""
    operands = [mapping[value] for value in op.operands]
    built_in = set(filter(_is_constant, region_captures(op.regions)))
    copy_ops([op], block, {old: new for old, new in mapping.items() if old not in built_in})
    for index, value in enumerate(op.operands):
        if value in built_in:
            block.terminator.set_operand(index, operands[index])
    return block.terminator


def program_of(
    block: Block,
    results: Sequence[Value],
    symbols: Sequence[Operation] = (),
    replicas: int = 1,
    partitions: int = 1,
    frontend: Attribute | None = None,
) -> XlaProgram:
    """The program whose `main` is the unfinished `block`."""
    returned = [leaf for result in results for leaf in _unpacked(block, result)]
    counts = {"mhlo.num_replicas": replicas, "mhlo.num_partitions": partitions}
    attrs = DictAttr({name: IntegerAttr(count, I32) for name, count in counts.items()})
    main = function_returning(block, returned)
    module = standalone_module(main, symbols, attrs.updated({_FRONTEND: frontend}))
    for function in module.functions:
        function.attrs = function.attrs.updated({"arg_attrs": None, "res_attrs": None})
    unoptimize(module)
    # Shapes are refined, and weights passed, through calls but not through composites.
    for composite in module.walk("stablehlo.composite", "mhlo.composite"):
        composite_to_call(composite)
    weights = lift_weights(module, main)
    has_meshes = frontend is not None and "xla.sdy.meshes" in frontend.text
    if partitions > 1 and (has_meshes or any(symbol.dialect == "sdy" for symbol in symbols)):
        type = signature_of(main)
        for name, types in (("arg_attrs", type.inputs), ("res_attrs", type.results)):
            main.set_attr(name, _unsharded(types, partitions) if types else None)
    packed = pack(module, PrintOptions(generic=True, inline_resources=True))
    specs = tuple(spec_of(main, weight.type) for weight in weights)
    return XlaProgram(packed, replicas, partitions, False, buffers_of(weights), specs)


def lift_weights(module: Module, main: Operation) -> list[ElementsAttr]:
    """Make the large constants last arguments of `main`, so that XLA need not compile them."""
    weights: list[ElementsAttr] = []

    def add_arguments(function: Operation, ops: list[Operation]) -> list[Value]:
        if function is main:
            weights.extend(op.attr("value", ElementsAttr) for op in ops)
        signature, types = signature_of(function), [op.result.type for op in ops]
        set_signature(function, [*signature.inputs, *types], signature.results, [], [])
        return function.body.add_arguments(types)

    if large := large_constants(module):
        lifting = ConstantLifting(CallGraph(module))
        lifting.lift([op for op in large if lifting.can_lift(op)], add_arguments)
    return weights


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
