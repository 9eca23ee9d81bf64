"""Giving a function other argument types, and inferring what follows from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.carried_sizes import CarriedSizes
from skerry.analysis.ranks import fill_in_ranks
from skerry.analysis.size_constants import SizeConstants
from skerry.analysis.structure import exits
from skerry.build.builder import Builder
from skerry.build.vocabularies import vocabulary_of
from skerry.ir.attributes import StringAttr, SymbolRef, TypeAttr
from skerry.ir.axes import AxisMap, axis_sizes
from skerry.ir.control import OPERANDS, Control, Port
from skerry.ir.core import Operation, Region, Value
from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.dialect import STANDARD, Dialect, dialect_of
from skerry.ir.functions import has_body, is_function, signature_of
from skerry.ir.gc_pause import GcPause
from skerry.ir.inference import infer_result_types
from skerry.ir.records import CONSTANT, FUSED_REGIONS
from skerry.ir.symbols import SymbolTables, replace_symbol_references, symbol_name, visibility
from skerry.ir.type_faults import KnownFaults
from skerry.ir.types import (
    TensorType,
    Type,
    are_shapes_compatible,
    element_type,
    function_type,
    spell_types,
    tensor_type,
)
from skerry.ir.verifier import type_faults, verify_structure
from skerry.rewrite.edits import cast
from skerry.syntax.file_parser import parse_type

_Sizes: TypeAlias = dict[Value, dict[int, int | None]]
"""The new size of some axes of some values."""


def set_argument_types(
    function: Operation,
    types: Sequence[Type | str] | Mapping[int, Type | str],
    *,
    allow_coincidence: bool = False,
) -> None:
    """Give `function` these argument types: all of them, or some by their index.

    The types of its ops, its results and the functions that it calls follow. A callee that others
    share is copied. Its callers convert what they pass and get back. A static size may
    change only if every op just carries it along, as with a batch. If some op cannot follow, or
    may depend on such a size, `Error` names that op, and nothing has changed.

    Scaling by the old size or its square root, as in `x / len(x)`, counts as depending on it.
    With `allow_coincidence`, you vouch that such constants have nothing to do with that size.
    """
    if not is_function(function) or not has_body(function):
        raise function.error("is not a function with a body")
    inputs = _new_inputs(function, types)
    root = _root_of(function)
    with GcPause():
        # A trial on a copy leaves the module as it was if any step fails.
        trial = root.clone()
        twin = _twin(function, trial)
        try:
            objection = _objection(function, inputs, allow_coincidence)
            _Retyper(trial).run(twin, inputs)
            KnownFaults(root, type_faults(root)).refuse_others(verify_structure(trial))
            # A clash of types says more exactly what is wrong, so it goes first.
            if objection is not None:
                raise objection
        except Error as error:
            goal = f"so @{symbol_name(function)} cannot take ({clip(spell_types(inputs), 200)})"
            raise Error([*error.diagnostics, Diagnostic(goal, severity="note")]) from None
        _Retyper(root).run(function, inputs)


def _new_inputs(
    function: Operation, types: Sequence[Type | str] | Mapping[int, Type | str]
) -> list[Type]:
    inputs = list(signature_of(function).inputs)
    if isinstance(types, str):
        raise TypeError("expected a list or a dictionary of types, not one string")
    if not isinstance(types, Mapping) and len(types) != len(inputs):
        raise function.error(f"has {len(inputs)} arguments, but {len(types)} types were given")
    changes = dict(types) if isinstance(types, Mapping) else dict(enumerate(types))
    for index, type in changes.items():
        if not 0 <= index < len(inputs):
            raise function.error(f"has no argument #{index}")
        inputs[index] = parse_type(type) if isinstance(type, str) else type
    return inputs


def _changed_sizes(function: Operation, inputs: list[Type]) -> _Sizes:
    """The static sizes of arguments that `inputs` give up. Another rank gives up all of them."""
    changed: _Sizes = {}
    for argument in function.body.arguments:
        old, new = axis_sizes(argument.type), axis_sizes(inputs[argument.index])
        for axis, size in enumerate(old):
            wanted = new[axis] if len(new) == len(old) else None
            if size is not None and size != wanted:
                changed.setdefault(argument, {})[axis] = wanted
    return changed


def _twin(function: Operation, copy: Operation) -> Operation:
    """What stands for `function` in a `copy` of its root."""
    root = _root_of(function)
    return copy if root is function else copy.descendants()[root.descendants().index(function)]


def _objection(function: Operation, inputs: list[Type], allow_coincidence: bool) -> Error | None:
    """Why the static sizes that `inputs` give up must stay, if they must."""
    if not _changed_sizes(function, inputs):
        return None
    root = _root_of(function).clone()
    twin, carried = _twin(function, root), CarriedSizes(CallGraph(root))
    fill_in_ranks(root, carried)
    found = _work_along_axis(twin, inputs, carried)
    if found is None and not allow_coincidence:
        return _scaling_by_size(twin, inputs, carried)
    return found


def _work_along_axis(
    function: Operation, inputs: list[Type], carried: CarriedSizes
) -> Error | None:
    """A size leaves no trace in what was made from it, such as the divisor of a mean."""
    changed = _changed_sizes(function, inputs)
    for argument, sizes in changed.items():
        for axis, size in sizes.items():
            reach = carried.reach(argument, axis)
            what = f"dimension {axis} of argument #{argument.index}"
            if reach.dependents:
                first = next(
                    op for op in _root_of(function).descendants() if op in reach.dependents
                )
                return first.error(
                    f"does more with {what} than carry it along, so the program may depend on its "
                    f"size of {axis_sizes(argument.type)[axis]}: export the model at the new size"
                )
            for (other, _, at), tie in reach.axes.items():
                if tie is not None and other in function.body.arguments and at >= 0:
                    old = axis_sizes(other.type)[at]
                    if old is not None and changed.get(other, {}).get(at, old) != size:
                        return tie.error(
                            f"ties {what} to dimension {at} of argument #{other.index}: "
                            "change both alike"
                        )
    return None


def _scaling_by_size(
    function: Operation, inputs: list[Type], carried: CarriedSizes
) -> Error | None:
    """Python can ask for a size while it traces, and then no op works along the axis."""
    changed, root = _changed_sizes(function, inputs), _root_of(function)
    constants = SizeConstants(root, carried)
    for argument, axes in changed.items():
        for axis in axes:
            size = axis_sizes(argument.type)[axis] or 0
            if found := constants.scaling_ops(carried.reach(argument, axis), size):
                first = next(op for op in root.descendants() if op in found)
                return first.error(
                    f"scales by the constant {found[first]:g}, which may come from the size {size} "
                    f"of dimension {axis} of argument #{argument.index}: export the model at the "
                    "new size, or pass allow_coincidence=True if the two are unrelated"
                )
    return None


def _root_of(op: Operation) -> Operation:
    while op.parent is not None:
        op = op.parent
    return op


@final
class _Retyper:
    def __init__(self, root: Operation) -> None:
        self._root = root
        self._calls = CallGraph(root)
        self._tables = SymbolTables()
        self._old: dict[Value, Type] = {}
        self._entered: set[Operation] = set()
        self._extra_users: dict[Operation, int] = {}
        self._copies: dict[tuple[Operation, object], Operation] = {}
        self._carried_sizes = CarriedSizes(self._calls)
        self._sizes: dict[Operation | None, _Sizes] = {None: {}}

    def run(self, function: Operation, inputs: list[Type]) -> None:
        callers, signature = list(self._calls.callers(function)), signature_of(function)
        # After a change of rank the axes have no new sizes, and inference alone gives the types.
        sizes = {
            argument: axes
            for argument, axes in _changed_sizes(function, inputs).items()
            if len(axis_sizes(argument.type)) == len(axis_sizes(inputs[argument.index]))
        }
        self._retype_function(function, inputs, sizes)
        for caller in callers if signature_of(function) is not signature else []:
            self._adapt(caller, function)
        for original, _ in self._copies:
            if not original.is_erased and self._is_private_to(original, 0):
                self._tables.around(original).erase(original)

    def _retype_function(self, function: Operation, inputs: list[Type], sizes: _Sizes) -> None:
        self._spread(sizes)
        self._entered.add(function)
        body = function.regions[0]
        self._retype_region(body, inputs)
        ends = exits(body)
        results = ends[0].operand_types if ends else list(signature_of(function).results)
        function.set_attr("function_type", TypeAttr(function_type(inputs, results)))
        self._entered.remove(function)

    def _spread(self, sizes: _Sizes) -> None:
        """Note the new sizes of a function's values under None, and of a callee's by its call."""
        for start, axes in sizes.items():
            for axis, size in axes.items():
                for value, call, at in self._carried_sizes.reach(start, axis).axes:
                    self._sizes.setdefault(call, {}).setdefault(value, {})[at] = size

    def _resize(self, op: Operation) -> bool:
        """Change the sizes that the op states itself, as a broadcast or a reshape does."""
        is_resized = False
        for result in op.results:
            sizes, type = self._sizes[None].get(result), result.type
            if (
                sizes
                and isinstance(type, TensorType)
                and type.shape
                and not op.record.has(CONSTANT)
            ):
                static = {axis: size for axis, size in sizes.items() if size is not None}
                if resize := dialect_of(op).resize:
                    resize(op, static)
                shape = [
                    None if size is None else sizes.get(axis, size)
                    for axis, size in enumerate(axis_sizes(type))
                ]
                self._set(result, tensor_type(shape, type.element, type.encoding))
                is_resized = True
        return is_resized

    def _retype_region(self, region: Region, inputs: list[Type]) -> None:
        for index, type in enumerate(inputs):
            self._set(region.entry.arguments[index], type)
        for block in region.blocks:
            for op in block.ops:
                if not op.is_terminator or op.successors:
                    self._retype_op(op)

    def _set(self, value: Value, type: Type) -> None:
        if value.type is not type:
            self._old.setdefault(value, value.type)
            value.type = type

    def _retype_op(self, op: Operation) -> None:
        control = op.record.control
        is_fed = any(operand in self._old for operand in op.operands)
        if control is not None and (is_fed or not control.callees or op in self._sizes):
            self._follow_control(op, control)
        elif is_fed or op.regions or any(result in self._sizes[None] for result in op.results):
            before = [self._old.get(operand, operand.type) for operand in op.operands]
            # What the operands decided before, such as a product's element type, they still do.
            is_decided = _inferred_or_none(op, before) == op.result_types
            is_fed = self._resize(op) or is_fed
            for region in op.regions:
                self._retype_region(region, self._fused_inputs(op, region, before))
            if is_fed or any(self._yields_changed(region) for region in op.regions):
                for index, type in enumerate(self._infer(op, before, is_decided)):
                    self._check_resized(op, op.results[index], type)
                    self._set(op.results[index], type)

    def _check_resized(self, op: Operation, result: Value, type: Type) -> None:
        """A slice, for one, must state its size, and would cut a dynamic batch short."""
        found = axis_sizes(type)
        for axis, size in self._sizes[None].get(result, {}).items():
            if size is None and 0 <= axis < len(found) and found[axis] is not None:
                raise op.error(f"needs a static size in dimension {axis} of its result")

    def _yields_changed(self, region: Region) -> bool:
        return any(value in self._old for end in exits(region) for value in end.operands)

    def _fused_inputs(self, op: Operation, region: Region, before: list[Type]) -> list[Type]:
        """A body that works on elements follows if all operands of an element type change alike."""
        changes: dict[Type, set[Type]] = {}
        for index, old in enumerate(before if op.record.has(FUSED_REGIONS) else []):
            changes.setdefault(element_type(old), set()).add(element_type(op.operands[index].type))
        inputs = [argument.type for argument in region.entry.arguments] if region.blocks else []
        for index, type in enumerate(inputs):
            elements = list(changes.get(element_type(type), ()))
            if isinstance(type, TensorType) and len(elements) == 1:
                inputs[index] = tensor_type(type.shape, elements[0], type.encoding)
        return inputs

    def _infer(self, op: Operation, before: list[Type], is_decided: bool) -> list[Type]:
        operands, given = op.operand_types, None if is_decided else op.result_types
        try:
            inferred = infer_result_types(op.record, operands, op.attrs, op.regions, given)
        except Error as error:
            raise Error(op.diagnostic(error.diagnostics[0].message)) from None
        if inferred is not None:
            return inferred
        # Knowing more or less of a shape leaves the results of any op true.
        is_resized = any(any(self._sizes[None].get(result, {}).values()) for result in op.results)
        if not is_resized and all(map(dialect_of(op).compatible, before, operands)):
            return op.result_types
        declared = _declared_results(op, before)
        if declared is not None:
            return declared
        mapped = self._carried_sizes.axis_map(op)
        if mapped is not None and all(map(_differ_in_sizes_only, before, operands)):
            return _carried_results(op, mapped)
        raise op.error(
            f"has no rule to infer its results from ({clip(spell_types(operands), 200)})"
        )

    def _follow_control(self, op: Operation, control: Control) -> None:
        functions = self._calls.bodies(op)
        yields: list[tuple[Value, ...]] = []
        for body in range(control.body_count(op)):
            function = functions[body] if control.callees else None
            if control.callees and (function is None or not has_body(function)):
                raise op.error("calls a function whose body is not here")
            region = op.regions[body] if function is None else function.regions[0]
            inputs = [
                self._carried(
                    op, argument, control.argument_sources(op, body, argument.index), yields
                )
                for argument in (region.entry.arguments if region.blocks else ())
            ]
            if function is None:
                self._retype_region(region, inputs)
            else:
                region = self._specialize(op, function, inputs).regions[0]
            ends = exits(region)
            yields.append(ends[0].operands if ends else ())
        for result in op.results:
            ports = control.result_sources(op, result.index)
            self._set(result, self._carried(op, result, ports, yields))

    def _carried(
        self, op: Operation, value: Value, ports: list[Port], yields: list[tuple[Value, ...]]
    ) -> Type:
        """The type of `value`, which is that of its first source unless they always differed."""
        for port in ports[:1]:
            known = yields[port.body] if 0 <= port.body < len(yields) else ()
            for source in (op.operands if port.body == OPERANDS else known)[port.index :][:1]:
                old = self._old.get(source)
                if old is value.type:
                    return source.type
                if old is not None and not dialect_of(op).compatible(old, source.type):
                    raise op.error(
                        f"passes {old} as {value.type}, and so cannot take {source.type}"
                    )
        return value.type

    def _specialize(self, call: Operation, callee: Operation, inputs: list[Type]) -> Operation:
        """The function for `call` to run on `inputs`: `callee` itself, or a copy of it."""
        ports = _ports_of(callee)
        planned = self._sizes.get(call, {})
        sizes = {at: planned[port] for at, port in enumerate(ports) if port in planned}
        key = (callee, (tuple(inputs), str([(at, sorted(sizes[at].items())) for at in sizes])))
        if tuple(inputs) == signature_of(callee).inputs and not sizes:
            return callee
        if callee in self._entered:
            raise call.error("is a recursive call, whose types cannot be inferred")
        copy = self._copies.get(key)
        if copy is None and self._is_private_to(callee, 1):
            self._retype_function(callee, inputs, {ports[at]: sizes[at] for at in sizes})
            return callee
        if copy is None:
            copy = self._copies[key] = self._copy(callee)
            self._entered.add(callee)
            ports = _ports_of(copy)
            self._retype_function(copy, inputs, {ports[at]: sizes[at] for at in sizes})
            self._entered.remove(callee)
        self._count_user(callee, -1)
        self._count_user(copy, 1)
        old, new = symbol_name(callee), symbol_name(copy) or ""
        replace_symbol_references(
            call, lambda named: SymbolRef(*named.path[:-1], new) if named.name == old else named
        )
        return copy

    def _copy(self, function: Operation) -> Operation:
        copy = function.clone()
        copy.set_attr("sym_visibility", StringAttr("private"))
        self._tables.around(function).insert(copy, function.next)
        for op in function.descendants():
            for callee in self._calls.callees(op):
                self._count_user(callee, 1)
        return copy

    def _count_user(self, function: Operation, change: int) -> None:
        self._extra_users[function] = self._extra_users.get(function, 0) + change

    def _is_private_to(self, function: Operation, users: int) -> bool:
        count = len(self._calls.callers(function)) + self._extra_users.get(function, 0)
        return count == users and visibility(function) == "private"

    def _adapt(self, caller: Operation, function: Operation) -> None:
        """Convert what `caller` passes and gets, so that the ops around it need not change."""
        signature = signature_of(function)
        if caller.record.call is None:
            raise caller.error(f"uses @{symbol_name(function)}, but is not a plain call")
        dialect, after = _main_dialect(function, self._root), Builder.after(caller)
        for index, type in enumerate(signature.inputs):
            _check_convertible(caller, caller.operands[index].type, type)
            caller.set_operand(
                index, cast(Builder.before(caller), caller.operands[index], type, dialect)
            )
        for index, type in enumerate(signature.results):
            result = caller.results[index]
            old, uses = result.type, result.uses
            _check_convertible(caller, type, old)
            result.type = type
            restored = cast(after, result, old, dialect) if uses else result
            for user, slot in uses:
                user.set_operand(slot, restored)


def _ports_of(function: Operation) -> list[Value]:
    returned = [value for end in exits(function.regions[0]) for value in end.operands]
    return [*function.body.arguments, *returned]


def _declared_results(op: Operation, before: list[Type]) -> list[Type] | None:
    """The result types that the op's typed function would give, if they are ranked."""
    record, vocabulary = op.record, vocabulary_of(op.record.dialect)
    if len(record.outputs) != 1 or len(op.results) != 1:
        return None
    # An attribute that restates an element type would no longer be true.
    restates = [spec for spec in record.inputs if spec.type in op.attrs]
    if restates and list(map(element_type, before)) != list(map(element_type, op.operand_types)):
        return None
    stated: dict[str, object] = {}
    if record.outputs[0].type not in [spec.type for spec in record.inputs]:
        stated[record.outputs[0].type] = element_type(op.result.type)
    try:
        types = vocabulary.result_types(record, op.operand_types, op.attrs, stated)
    except Error as error:
        raise Error(op.diagnostic(error.diagnostics[0].message)) from None
    result = types[0] if types else None
    return types if isinstance(result, TensorType) and result.shape is not None else None


def _differ_in_sizes_only(first: Type, second: Type) -> bool:
    is_same_rank = len(axis_sizes(first)) == len(axis_sizes(second))
    return is_same_rank and element_type(first) is element_type(second)


def _carried_results(op: Operation, mapped: AxisMap) -> list[Type]:
    """The result types of an op without a rule for them, from the axes that it carries."""
    given: dict[int | None, set[int | None]] = {}
    for type, labels in zip(op.operand_types, mapped.operands, strict=False):
        for size, label in zip(axis_sizes(type), labels, strict=False):
            if label is not None:
                given.setdefault(label, set()).add(size)
    sizes: dict[int | None, int | None] = {}
    for label, found in given.items():
        static = sorted(filter(None, found - {1} if mapped.stretches and found != {1} else found))
        if len(static) > 1:
            raise op.error(f"needs one size where its operands have {static[0]} and {static[1]}")
        sizes[label] = static[0] if static else None
    results = op.result_types
    for index, (type, labels) in enumerate(zip(op.result_types, mapped.results, strict=False)):
        if isinstance(type, TensorType) and type.shape is not None:
            shape = list(type.shape)
            for axis, label in enumerate(labels[: len(shape)]):
                if shape[axis] is not None:
                    shape[axis] = sizes.get(label) or shape[axis]
            results[index] = tensor_type(shape, type.element, type.encoding)
    return results


def _inferred_or_none(op: Operation, operands: list[Type]) -> list[Type] | None:
    try:
        return infer_result_types(op.record, operands, op.attrs, op.regions)
    except Error:
        return None


def _check_convertible(call: Operation, source: Type, target: Type) -> None:
    if source is not target and not (
        isinstance(source, TensorType) and are_shapes_compatible(source, target)
    ):
        raise call.error(f"cannot convert {clip(source.text)} to {clip(target.text)}")


def _main_dialect(function: Operation, root: Operation) -> Dialect:
    """The first dialect with a cast of its own in `function`, or else anywhere."""
    for op in [*function.descendants(), *root.descendants()]:
        if dialect_of(op).cast != STANDARD.cast:
            return dialect_of(op)
    return STANDARD
