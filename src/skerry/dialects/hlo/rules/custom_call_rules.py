"""Custom calls: their layouts, aliases and configuration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

from skerry.dialects.hlo.rules.typed_op import TypedOp, rule, struct_fields
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, StringAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.types import INDEX, ShapedType, TupleType, Type, are_types_compatible, tuple_type

_TYPED_FFI = 4
_BUFFER_CALLS = {
    "CreateBuffer": ([], ["memref"]),
    "Pin": (["tensor"], ["memref"]),
    "Unpin": (["memref"], ["tensor"]),
}


@rule("custom_call", "value|buffer|unranked* -> value|buffer|unranked*")
def _custom_call(op: TypedOp) -> list[Type]:
    _check_config(op)
    results = op.results()
    whole = results[0] if len(results) == 1 else tuple_type(results)
    if ("operand_layouts" in op.attrs) != ("result_layouts" in op.attrs):
        raise Error("needs layouts for both its operands and its results, or for neither")
    if "operand_layouts" in op.attrs:
        _check_layouts("operand", op.attrs["operand_layouts"], op.operands)
        parts = whole.elements if isinstance(whole, TupleType) else results
        _check_layouts("result", op.attrs["result_layouts"], parts)
    _check_tilings(op.attrs.get("result_tilings"))
    listed = op.attrs.get("output_operand_aliases")
    aliases = [
        struct_fields(alias, "output_operand_alias")
        for alias in (listed.elements if isinstance(listed, ArrayAttr) else ())
    ]
    target = op.attrs["call_target_name"].text.strip('"')
    for alias in aliases:
        _check_alias(alias, op.operands, whole)
    if target in _BUFFER_CALLS:
        _check_buffer_call(target, op.operands, results)
    else:
        _check_buffers_aliased(aliases, whole)
    return results


def _check_tilings(tilings: Attribute | None) -> None:
    if tilings is None:
        return
    for tiling in tilings.elements if isinstance(tilings, ArrayAttr) else [tilings]:
        if not isinstance(tiling, ArrayAttr) or not all(map(_is_indices, tiling.elements)):
            raise Error(
                f"needs lists of tensors of indices as result_tilings: {clip(tilings.text)}"
            )


def _is_indices(attr: Attribute) -> TypeGuard[DenseAttr]:
    return isinstance(attr, DenseAttr) and attr.type.element is INDEX


def _check_buffer_call(target: str, operands: Sequence[Type], results: Sequence[Type]) -> None:
    taken, given = [[type.text.partition("<")[0] for type in side] for side in (operands, results)]
    if (taken, given) != _BUFFER_CALLS[target]:
        wanted = " -> ".join([f"({', '.join(side)})" for side in _BUFFER_CALLS[target]])
        raise Error(f"needs the signature {wanted} to call {target}")
    if operands and not are_types_compatible(operands[0], results[0]):
        raise Error(f"cannot {target.lower()} {operands[0]} as {results[0]}")


def _check_buffers_aliased(aliases: Sequence[Mapping[str, Any]], whole: Type) -> None:
    """A buffer is changed in place, so each one that comes out was passed in."""
    targets = [alias["output_tuple_indices"] for alias in aliases]
    for path in _buffer_paths(whole):
        if path not in targets:
            raise Error(f"needs an alias for the buffer at {path} in its results")


def _buffer_paths(type: Type) -> list[list[int]]:
    if isinstance(type, TupleType):
        return [
            [at, *path] for at, part in enumerate(type.elements) for path in _buffer_paths(part)
        ]
    return [[]] if type.text.startswith("memref") else []


def _check_config(op: TypedOp) -> None:
    version, config = op.integer("api_version", 1), op.attrs.get("backend_config")
    if not 0 <= version <= _TYPED_FFI:
        raise Error(f"needs an api_version from 0 to {_TYPED_FFI}, but has {version}")
    kind, noun = (DictAttr, "dictionary") if version == _TYPED_FFI else (StringAttr, "string")
    if config is not None and not isinstance(config, kind):
        raise Error(f"needs a {noun} as backend_config, since its api_version is {version}")


def _check_layouts(what: str, layouts: Attribute, types: Sequence[Type]) -> None:
    if not isinstance(layouts, ArrayAttr) or len(layouts.elements) != len(types):
        raise Error(f"needs {len(types)} {what} layouts, but has {clip(layouts.text)}")
    for index, (layout, type) in enumerate(zip(layouts.elements, types, strict=True)):
        if isinstance(type, TupleType):
            raise Error(f"cannot give a layout to {what} #{index}, which is a tuple")
        if not _is_indices(layout):
            raise Error(f"needs each layout to be a tensor of indices, not {clip(layout.text)}")
        shape, order = type.shape if isinstance(type, ShapedType) else (), layout.integers()
        if shape is not None and sorted(order) != list(range(len(shape))):
            raise Error(
                f"needs the layout of {what} #{index} to order the dimensions of "
                f"{clip(type.text)}, but has {order}"
            )


def _check_alias(fields: Mapping[str, Any], operands: Sequence[Type], whole: Type) -> None:
    index = fields["operand_index"]
    if not 0 <= index < len(operands):
        raise Error(f"aliases operand #{index}, but has {len(operands)} operands")
    source = _part(operands[index], fields["operand_tuple_indices"])
    target = _part(whole, fields["output_tuple_indices"])
    if source is not target:
        raise Error(f"aliases an operand {clip(source.text)} with a result {clip(target.text)}")


def _part(type: Type, path: Sequence[int]) -> Type:
    for index in path:
        if not isinstance(type, TupleType) or not 0 <= index < len(type.elements):
            raise Error(f"aliases element {index} of {clip(type.text)}, which has no such element")
        type = type.elements[index]
    return type
