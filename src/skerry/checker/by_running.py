"""Judging a pass that replaces every op, as a lowering does, by running both modules."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from skerry.build.builder import Builder
from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.semantics.context import Clock
from skerry.checker.verdict import DIFFERENT, EQUIVALENT, TESTED, UNDECIDED, Verdict
from skerry.frameworks.client import RefusedError, interrupted_by
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import clip
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.records import RANDOM_GENERATOR
from skerry.ir.symbol_closure import referenced_symbols
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import TensorType, leaf_types, tensor_type

if TYPE_CHECKING:
    from skerry.checker.numerics.comparing import NumericComparison

# The sizes of an open first axis and of the other open axes. An image may have to be large.
_SIZES = ((1, 1), (2, 5), (7, 12), (3, 96))
_ENOUGH_SIZES = 3
# Later runs have infinities and indices out of range, on which devices may differ.
_RUNS_FOR_A_LOWERING = 8


def check_by_running(before: Module, after: Module, clock: Clock, avoid_nans: bool) -> Verdict:
    """Open sizes are tried at several values, and XLA must take StableHLO whole at each."""
    try:
        with interrupted_by(clock.check):
            return _each_function(before, after, clock, avoid_nans)
    except UndecidedError as error:
        return Verdict(UNDECIDED, str(error), {}, [])


def _each_function(before: Module, after: Module, clock: Clock, avoid_nans: bool) -> Verdict:
    functions, twins = (
        public_functions(before),
        {symbol_name(op): op for op in public_functions(after)},
    )
    if len(functions) == len(twins) == 1:
        twins = {symbol_name(functions[0]): next(iter(twins.values()))}
    for function in functions:
        twin = twins.get(symbol_name(function))
        if twin is None or _input_count(twin) != _input_count(function):
            change = "is gone" if twin is None else "has other arguments"
            reason = f"@{symbol_name(function)} {change}, so no run compares"
            return Verdict(UNDECIDED, reason, {}, [])
        if _result_count(twin) > _result_count(function) and any(before.walk("tf.VarHandleOp")):
            reason = f"@{symbol_name(twin)} may return a variable under no name, so no run compares"
            return Verdict(UNDECIDED, reason, {}, [])
    for name in [symbol_name(op) for op in functions] or [None]:
        run = _at_several_sizes(
            before, after, name, symbol_name(twins[name]) if name else None, clock, avoid_nans
        )
        if run.status != EQUIVALENT:
            break
    notes = [*run.notes, "only results and variables are compared"]
    if run.mismatch is not None and any(map(_draws_on_the_device, before.walk("tf.*"))):
        return Verdict(
            UNDECIDED, f"each device draws its own random numbers, and {run.summary}", {}, notes
        )
    basis = TESTED if run.status == EQUIVALENT else None
    return Verdict(run.status, f"by running both, {run.summary}", {}, notes, basis=basis)


def _input_count(function: Operation) -> int:
    bound = sum("tf_saved_model.bound_input" in attrs for attrs in argument_attrs(function))
    return len(leaf_types(signature_of(function).inputs)) - bound


def _result_count(function: Operation) -> int:
    """Without the new values of arguments."""
    updates = sum("tf.aliasing_output" in attrs for attrs in argument_attrs(function))
    return len(leaf_types(signature_of(function).results)) - updates


def _draws_on_the_device(op: Operation) -> bool:
    is_stateful = any(effect.resource == RANDOM_GENERATOR for effect in op.record.effects or ())
    return is_stateful or any(
        word in op.name
        for word in ("TruncatedNormal", "Multinomial", "StatefulUniform", "StatefulStandard")
    )


def _at_several_sizes(
    before: Module,
    after: Module,
    name: str | None,
    twin: str | None,
    clock: Clock,
    avoid_nans: bool,
) -> NumericComparison:
    from skerry.checker.numerics.comparing import NumericComparison, compare_numbers

    shapes = [_shape(value) for value in entry_function(after, twin).body.arguments]
    kinds = sorted(
        {axis > 0 for shape in shapes for axis, size in enumerate(shape) if size is None}
    )
    shared = name if name == twin else None
    agreed: dict[str, NumericComparison] = {}
    for sizes in _SIZES if kinds else _SIZES[:1]:
        label = "x".join(str(sizes[kind]) for kind in kinds)
        fixed = _with_sizes(after, twin, sizes) if kinds else after
        most_runs = _RUNS_FOR_A_LOWERING if avoid_nans else None
        compare = partial(
            compare_numbers,
            before,
            fixed,
            function=shared,
            on_run=clock.report,
            most_runs=most_runs,
        )
        run = compare(locate=not avoid_nans)
        if run.status == DIFFERENT and avoid_nans:
            # Looking for NaNs takes running op by op, so it waits until there is a difference.
            run = compare(avoid_nans=True)
        # If the first module never ran, these sizes may be ones that it refuses too.
        has_run = run.runs > 0 or not kinds or (run.error is not None and not run.missing_extra)
        if (
            run.status != DIFFERENT
            and has_run
            and not run.missing_extra
            and (reason := _refusal(fixed, twin))
        ):
            run = NumericComparison(DIFFERENT, f"XLA refuses the module: {reason}")
        if run.status == EQUIVALENT:
            agreed[label] = run
        elif run.status == DIFFERENT:
            run.summary += f", with open sizes of {label}" if kinds else ""
            return run
        if len(agreed) == _ENOUGH_SIZES:
            break
    if kinds and agreed:
        run = agreed[next(iter(agreed))]
        run.summary += f", with open sizes of each of {', '.join(agreed)}"
    return run


def _shape(value: Value) -> tuple[int | None, ...]:
    return (value.type.shape or ()) if isinstance(value.type, TensorType) else ()


def _with_sizes(module: Module, name: str | None, sizes: tuple[int, int]) -> Module:
    """A copy that takes inputs of these sizes only, and passes them on with their old types."""
    copy = module.clone()
    function = entry_function(copy, name)
    body = function.body
    is_hlo = all(op.dialect in ("stablehlo", "func") for op in function.descendants())
    for value in body.arguments:
        if isinstance(old := value.type, TensorType) and None in _shape(value):
            shape = [sizes[axis > 0] if n is None else n for axis, n in enumerate(_shape(value))]
            value.type = tensor_type(shape, old.element)
            same = Builder.at_start(body).create(
                "stablehlo.convert" if is_hlo else "tf.Cast", [value], [old]
            )
            value.replace_uses_with(same.result, except_in=same)
    types, results = [value.type for value in body.arguments], signature_of(function).results
    set_signature(function, types, results, argument_attrs(function), result_attrs(function))
    return copy


def _refusal(module: Module, name: str | None) -> str:
    """Why XLA cannot compile the entry, or what it calls. The ops may still run one by one."""
    import numpy as np

    from skerry.frameworks.jax import xla, xla_programs

    entry, tables = entry_function(module, name), SymbolTables()
    calls = [(entry, entry.body.arguments)]
    if any(entry.walk("tf.*")):
        calls = [
            (
                callee,
                tuple(
                    v.op.operands[0] if v.op and v.op.name == "tf.Cast" else v for v in op.operands
                ),
            )
            for op in entry.walk("func.call")
            for callee in referenced_symbols(op, tables)
        ]
    for function, values in calls:
        if any(function.walk("stablehlo.*")) and xla_programs.is_static([v.type for v in values]):
            arrays = [np.broadcast_to(0, [size or 0 for size in _shape(value)]) for value in values]
            try:
                xla.compile_in_worker(xla_programs.function_program(function, arrays, tables, 1, 1))
            except RefusedError as error:
                return clip(error.reason.partition("\n")[0], 300)
    return ""
