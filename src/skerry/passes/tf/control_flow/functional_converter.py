"""Replacing one control flow op of regions by its functional form."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Final, NamedTuple, final

from skerry.build.builder import Builder
from skerry.dialects.tf.tf_type import are_cast_compatible
from skerry.ir.attributes import (
    TRUE,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    IntegerAttr,
    SymbolRef,
)
from skerry.ir.captures import region_captures
from skerry.ir.core import Operation, Region, Value
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I32, TensorType
from skerry.passes.tf.control_flow.control_flow_forms import (
    FUNCTIONAL_FORMS,
    REGION_SUFFIX,
    carried_attrs,
)
from skerry.rewrite.edits import carry_values, sink_constants
from skerry.rewrite.outline import PRIVATE, outline_region, require_tensors
from skerry.syntax.segments import OPERAND_SEGMENTS, operand_groups

FUNCTIONAL_NAMES: Final = {name + REGION_SUFFIX: name for name in FUNCTIONAL_FORMS}
_BRANCH_NAME_ATTRIBUTES: Final = {"then": "_then_func_name", "else": "_else_func_name"}
_READ_ONLY_INPUTS: Final = "_read_only_resource_inputs"


def require_passable_captures(op: Operation) -> None:
    passed = [value for value in region_captures(op.regions) if not _is_constant_value(value)]
    require_tensors(op, passed, FUNCTIONAL_NAMES[op.name])


@final
class FunctionalConverter:
    def __init__(self) -> None:
        self._tables = SymbolTables()
        self._outlined: dict[str, int] = {}
        self._suffixes = count()

    def convert(self, op: Operation) -> None:
        if op.name == "tf.WhileRegion":
            self._convert_while(op)
        elif op.name == "tf.GeneratorDatasetRegion":
            self._convert_generator(op)
        elif op.name == "tf.IfRegion":
            self._convert_if(op)
        else:
            parts = [f"branch{index}" for index in range(len(op.regions))]
            branches, inputs = self._outline_branches(op, parts)
            _replace(op, [*op.operands, *inputs], {"branches": ArrayAttr(branches)})

    def _convert_if(self, op: Operation) -> None:
        then_call, else_call = _lone_call(op.regions[0]), _lone_call(op.regions[1])
        if then_call and else_call and then_call.inputs == else_call.inputs:
            branches, inputs = [then_call.callee, else_call.callee], then_call.inputs
        else:
            branches, inputs = self._outline_branches(op, ["then", "else"])
        # tf.If takes a condition of any type, and tests it as tf.ToBool does.
        condition = op.operands[0]
        conversion = condition.op if condition.op and condition.op.name == "tf.ToBool" else None
        operands = [condition if conversion is None else conversion.operands[0], *inputs]
        _replace(op, operands, {"then_branch": branches[0], "else_branch": branches[1]})
        if conversion is not None and not condition.is_used:
            conversion.erase()

    def _convert_while(self, op: Operation) -> None:
        cond, body = op.regions
        # Any further operands are the arguments, forwarded unchanged.
        cond.entry.terminator.set_operands(cond.entry.terminator.operands[:1])
        cond_callee, body_callee = _wrapped_function(cond, as_boolean=True), _wrapped_function(body)
        if cond_callee is None or body_callee is None:
            captures = _captures_after_sinking(op.regions)
            if captures:
                op = carry_values(op, captures)
                op.set_attr("_output_shapes", None)  # TensorFlow wants an entry for every result.
            stem = self._next_stem(op)
            cond_callee = self._outline(op, cond, f"{stem}_cond", ())
            body_callee = self._outline(op, body, f"{stem}_body", ())
        iterations = op.attrs.get("parallel_iterations") or IntegerAttr(10)
        attrs = {"cond": cond_callee, "body": body_callee, "parallel_iterations": iterations}
        _replace(op, op.operands, attrs)

    def _convert_generator(self, op: Operation) -> None:
        groups = [list(group) for group in operand_groups(op, 3)]
        stem = self._next_stem(op)
        attrs: dict[str, Attribute] = {}
        for index, part in enumerate(("init", "next", "finalize")):
            region = op.regions[index]
            callee = _wrapped_function(region)
            if callee is None:
                captures = _captures_after_sinking([region])
                groups[index] += captures
                callee = self._outline(op, region, f"{stem}_{part}", captures)
            attrs[f"{part}_func"] = callee
        attrs[OPERAND_SEGMENTS] = DenseArrayAttr(map(len, groups), I32)
        _replace(op, [value for group in groups for value in group], attrs)

    def _outline_branches(
        self, op: Operation, parts: list[str]
    ) -> tuple[list[SymbolRef], list[Value]]:
        """A function for each branch, and the values that they all take."""
        captures = _captures_after_sinking(op.regions)
        names = [op.string_attr(_BRANCH_NAME_ATTRIBUTES.get(part, "")) for part in parts]
        stem = "" if all(names) else self._next_stem(op)
        branches = [
            self._outline(op, region, names[index] or f"{stem}_{parts[index]}", captures)
            for index, region in enumerate(op.regions)
        ]
        # Its indices count the operands of an earlier functional form, whose order is lost.
        read_only = op.attrs.get(_READ_ONLY_INPUTS)
        if isinstance(read_only, ArrayAttr) and read_only.elements:
            op.set_attr(_READ_ONLY_INPUTS, None)
        return branches, captures

    def _next_stem(self, op: Operation) -> str:
        """`tf.IfRegion`, then `tf.IfRegion1` and so on."""
        earlier = self._outlined.get(op.name, 0)
        self._outlined[op.name] = earlier + 1
        return f"{op.name}{earlier or ''}"

    def _outline(
        self, op: Operation, region: Region, wanted: str, captures: Sequence[Value]
    ) -> SymbolRef:
        table = self._tables.around(op)
        name = wanted
        while name in table:
            name = f"{wanted}_{next(self._suffixes)}"
        table.insert(outline_region(region, name, PRIVATE, captures), table.module.body.first)
        return SymbolRef(name)


def _replace(op: Operation, operands: Sequence[Value], added: dict[str, Attribute]) -> None:
    name, attrs = FUNCTIONAL_NAMES[op.name], carried_attrs(op)
    attrs.update(added)
    if name != "tf.GeneratorDataset":
        # Values that the regions captured may be ones that XLA must know when it compiles.
        attrs["_xla_propagate_compile_time_consts"] = TRUE
    op.replace_with(Builder.before(op).create(name, operands, op.result_types, DictAttr(attrs)))


def _is_constant(op: Operation) -> bool:
    return op.record.has(CONSTANT)


def _is_constant_value(value: Value) -> bool:
    return value.op is not None and _is_constant(value.op)


def _captures_after_sinking(regions: Sequence[Region]) -> list[Value]:
    captures = region_captures(regions)
    if not any(_is_constant_value(value) for value in captures):
        return captures
    for region in regions:
        sink_constants(region, _is_constant)
    return region_captures(regions)


class _LoneCall(NamedTuple):
    """What a region calls, and on which values as they were before the region cast them."""

    callee: SymbolRef
    inputs: list[Value]


def _lone_call(region: Region, *, as_boolean: bool = False) -> _LoneCall | None:
    """The call in a region that only casts values to other shapes, calls, and yields the results.

    With `as_boolean` the result may go through `tf.ToBool`.
    """
    ops = region.entry.ops
    end = ops.pop()
    if as_boolean and ops and ops[-1].name == "tf.ToBool" and ops[-1].results == end.operands:
        end = ops.pop()
    if not ops or ops[-1].name != "func.call" or ops[-1].results != end.operands:
        return None
    *casts, call = ops
    if any(name != "callee" for name in call.attrs.entries):
        return None
    sources: dict[Value, Value] = {}
    for op in casts:
        if op.name != "tf.Cast":
            return None
        source = sources[op.result] = sources.get(op.operands[0], op.operands[0])
        if not are_cast_compatible(source.type, op.result.type):
            return None
    inputs = [sources.get(operand, operand) for operand in call.operands]
    if not all(isinstance(value.type, TensorType) for value in inputs):
        return None
    return _LoneCall(call.attr("callee", SymbolRef), inputs)


def _wrapped_function(region: Region, *, as_boolean: bool = False) -> SymbolRef | None:
    """The function that `region` calls on exactly its own arguments, if it does nothing else."""
    call = _lone_call(region, as_boolean=as_boolean)
    return call.callee if call and tuple(call.inputs) == region.entry.arguments else None
