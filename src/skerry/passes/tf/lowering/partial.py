"""Lowering all that can be lowered, into functions that the remaining `tf` ops call."""

from __future__ import annotations

from collections.abc import Iterator

from skerry.analysis.dependences import DependenceGraph
from skerry.build.builder import Builder
from skerry.build.standalone import standalone_module
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.xla_support import is_transferable
from skerry.frameworks.entry_choice import entry_function
from skerry.ir.attributes import DictAttr, StringAttr, SymbolRef
from skerry.ir.captures import captured_values, escaping_values, with_descendants
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.functions import signature_of
from skerry.ir.records import CONSTANT
from skerry.ir.roles import is_resource
from skerry.ir.symbol_closure import reachable_symbols, rename_symbols
from skerry.ir.symbols import SymbolTable, SymbolTables, symbol_name
from skerry.ir.types import element_type, tensor_type
from skerry.passes.tf.lowering.open_sizes.probes import SIZE_READERS, size_values
from skerry.passes.tf.lowering.programs import lower, prepare
from skerry.passes.tf.lowering.state import LOWERED
from skerry.passes.tf.lowering.static_lowering import may_lower
from skerry.passes.tf.lowering.values import made_by, rank_of, refine, shape_of
from skerry.passes.tf.lowering.wheel_passes import INFER, run_passes
from skerry.rewrite.edits import cast, replace_operands
from skerry.rewrite.outline import PRIVATE, outline_run
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import reorder, runs_by_kind

_TARGET = "stablehlo"
_IDLE = ("tf.NoOp", "tf.EnsureShape")

_Place = tuple[str | None, int, int]
"""Where an op stands in the input. All that is made from it has the same place."""


def lower_partly(program: Module) -> Module:
    """An op that keeps its function from lowering goes to the host, and the rest is tried again."""
    run_passes(program, INFER)
    while _shape_lookups(program):
        run_passes(program, INFER)
    on_host: set[_Place] = set()
    while True:
        result = program.clone()
        runs = _Planner(result, on_host).runs
        refused = {_place_of(op) for run in runs for op in _with_bad_ports(run)}
        for run in runs if not refused else ():
            refused |= _lower_run(result, run)
        if not refused:
            return result
        on_host |= refused


def _shape_lookups(program: Module) -> bool:
    """TensorFlow infers no shape for a lookup, and so none for all that follows."""
    has_changed = False
    for op in program.walk("tf.LookupTableFindV2"):
        shape = shape_of(op.operands[1])
        has_scalars = made_by(op.operands[0], "tf.HashTableV2", "tf.MutableHashTableV2") is not None
        if (
            shape is not None
            and rank_of(op.result) is None
            and (has_scalars or rank_of(op.operands[2]) == 0)
        ):
            refine(op.result, shape)
            has_changed = True
    return has_changed


def _place(diagnostic: Diagnostic) -> _Place:
    return diagnostic.file, diagnostic.line, diagnostic.column


def _place_of(op: Operation) -> _Place:
    return _place(op.diagnostic(""))


class _Planner:
    """Orders `@main` so that its `runs` of ops to lower are as few as can be."""

    def __init__(self, program: Module, on_host: set[_Place]) -> None:
        main = entry_function(program)
        self._on_host, self._sizes = on_host, size_values(main)
        with Rewriter(program) as rewriter:
            self._effects = rewriter.effects
            runs = list(self._runs_in(main.body))
        self.runs = [self._self_contained(run) for run in runs]
        for op in reversed(main.descendants()):
            if self._is_cheap(op) and not any(value.is_used for value in op.results):
                op.erase()
        self.runs = [[op for op in run if not op.is_erased] for run in self.runs]

    def _is_cheap(self, op: Operation) -> bool:
        """A constant, or a step in computing sizes, which every function that needs it repeats."""
        is_size = (
            op.record.effects == () and not op.regions and not self._sizes.isdisjoint(op.results)
        )
        return op.record.has(CONSTANT) or (is_size and not op.name.startswith("tf.TensorList"))

    def _runs_in(self, block: Block) -> Iterator[list[Operation]]:
        chosen: set[Operation] = set()
        for op in block.ops[:-1]:
            is_ranked = all(rank_of(v) is not None or v.op in chosen for v in captured_values([op]))
            if (
                is_ranked
                and not op.record.has(CONSTANT)
                and all(map(self._may_lower, with_descendants([op])))
            ):
                chosen.add(op)
        runs = runs_by_kind(
            DependenceGraph(block, self._effects), lambda op: _TARGET if op in chosen else None
        )
        reorder(block, [op for run in runs for op in run])
        for run in runs:
            if run[0] not in chosen:
                for region in [region for op in run for region in op.regions if op.record.control]:
                    yield from self._runs_in(region.entry)
            elif not all(self._is_cheap(op) or op.name in _IDLE for op in run):
                yield run

    def _may_lower(self, op: Operation) -> bool:
        if op.is_terminator or op.record.has(CONSTANT):
            return may_lower(op)
        has_state = (
            any(map(is_resource, (*op.operand_types, *op.result_types)))
            and "TensorArray" not in op.name
        )
        return (
            may_lower(op)
            and not has_state
            and not (self._on_host and _place_of(op) in self._on_host)
        )

    def _self_contained(self, run: list[Operation]) -> list[Operation]:
        """`run`, with copies of the constants and the sizes that it takes from outside."""
        builder, added = Builder.before(run[0]), []
        copies: dict[Value, Value] = {}

        def copy(value: Value) -> None:
            op = value.op
            if value in copies or op is None or not self._is_cheap(op):
                return
            if op.name not in SIZE_READERS:
                for operand in op.operands:
                    copy(operand)
            elif any(
                rank_of(operand) is None or is_resource(operand.type) for operand in op.operands
            ):
                return
            added.append(op.clone(copies))
            for at, operand in enumerate(op.operands if op.name in SIZE_READERS else ()):
                if not is_transferable(operand.type):
                    # Only its shape is needed, and XLA can take that of a tensor of booleans.
                    type = tensor_type(
                        shape_of(operand), element_type(builder.tf.Const(False).type)
                    )
                    added[-1].set_operand(
                        at, builder.tf.Fill(builder.tf.Shape(operand), False, result_types=[type])
                    )

        for value in captured_values(run):
            copy(value)
        for op in added:
            builder.insert(op)
        replace_operands(with_descendants(run), copies)
        return added + run


def _with_bad_ports(run: list[Operation]) -> Iterator[Operation]:
    """The ops that would pass what XLA can neither take nor return, such as a list."""
    bad = {v for v in captured_values(run) if not is_transferable(v.type) or rank_of(v) is None}
    bad |= {value for value in escaping_values(run) if not is_transferable(value.type)}
    for op in run:
        if not bad.isdisjoint([*captured_values([op]), *op.results]):
            yield op


def _lower_run(module: Module, run: list[Operation]) -> set[_Place]:
    """Returns the places of the ops to blame, if it fails."""
    table, places = SymbolTable(module), {_place_of(op) for op in with_descendants(run)}
    function, call = outline_run(run, f"{_TARGET}_{len(module.functions) - 1}", table, PRIVATE)
    main = function.clone()
    main.attrs = main.attrs.updated({"sym_name": StringAttr("main"), "sym_visibility": None})
    program = standalone_module(main, reachable_symbols([function], SymbolTables()), module.attrs)
    try:
        prepare(program)
        program = lower(program)
    except Error as error:
        blamed = {_place(found) for found in error.diagnostics if found.severity == "error"}
        return blamed & places or places
    name, main = symbol_name(function) or "", entry_function(program)
    others = [symbol_name(other) or "" for other in program.functions if other is not main]
    rename_symbols(program.body.ops, {"main": name} | {old: f"{name}_{old}" for old in others})
    main.attrs = main.attrs.updated(LOWERED)
    for op in program.body.ops:
        op.move_before(function)
    function.erase()
    builder, type = Builder.before(call), signature_of(main)
    operands = [
        cast(builder, *pair, TENSORFLOW) for pair in zip(call.operands, type.inputs, strict=True)
    ]
    new = builder.create("func.call", operands, type.results, DictAttr({"callee": SymbolRef(name)}))
    call.replace_with(
        [
            cast(builder, *pair, TENSORFLOW)
            for pair in zip(new.results, call.result_types, strict=True)
        ]
    )
    return set()
