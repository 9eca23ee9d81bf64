"""A long function of small ops as a tape of small programs, which the worker runs in one request.

XLA takes at least a millisecond for each op of a function, and far more in a long one. It takes
some 25 ms for a program of one op, but that serves every op like it, for microseconds a run. So
ops that repeat go alone, and stretches that do not are compiled in pieces of a bounded size.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import count, groupby

from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.frameworks.handoff import buffers_of, is_large
from skerry.frameworks.jax.conventions import Tape, TapeStep, XlaProgram, spec_of
from skerry.frameworks.jax.xla_programs import inputs_of, piece_program
from skerry.ir.arrays import to_array
from skerry.ir.captures import definers_for, escaping_values, with_descendants
from skerry.ir.core import Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import has_body
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import TensorType, storage_size
from skerry.rewrite.inline import callee_of

_FEWEST_OPS = 2_000
_PIECE = 256
_COST_OF_A_PROGRAM = 25
"""In units of what XLA takes to compile one op of a piece."""
# Each result is written to memory, where XLA might have fused it away.
_MOST_MEAN_BYTES, _MOST_BYTES = 1 << 20, 1 << 28


def suits_tape(ops: Sequence[Operation]) -> bool:
    """Whether a function, of which these are all the `ops` at any depth, is quicker as a tape."""
    if len(ops) < _FEWEST_OPS:
        return False
    for op in ops:
        if op.record.shape_operands or op.dialect == "sdy" or op.successors:
            return False
        if op.name == "func.func" and not (has_body(op) and _are_static(op.body.arguments)):
            return False
    results = [value for op in ops if not op.attrs.bulky for value in op.results]
    sizes = [storage_size(value.type) or 0 for value in results]
    is_small = sum(sizes) < _MOST_MEAN_BYTES * len(ops) and max(sizes, default=0) < _MOST_BYTES
    return is_small and _are_static([value for op in ops for value in op.results])


def _are_static(values: Sequence[Value]) -> bool:
    """Whether these are tensors of plain numbers, with known shapes."""
    types = {value.type for value in values}
    return all(isinstance(t, TensorType) and storage_size(t) is not None for t in types)


def tape_of(function: Operation, tables: SymbolTables) -> Tape:
    recorder = _Recorder(function, tables)
    arguments = [next(recorder.slots) for _ in function.body.arguments]
    results = recorder.record(function, arguments)
    weights = {slot: value for value, slot in recorder.constants.items() if is_large(value)}
    arrays = {slot: to_array(v) for v, slot in recorder.constants.items() if slot not in weights}
    specs = {slot: spec_of(function, value.type) for slot, value in weights.items()}
    buffers = buffers_of(list(weights.values()))
    return Tape(list(recorder.programs), recorder.steps, results, arrays, buffers, specs)


class _Recorder:
    """Gives each value a numbered slot, and lists the programs that fill them."""

    def __init__(self, entry: Operation, tables: SymbolTables) -> None:
        self.slots = count()
        self.programs: dict[XlaProgram, int] = {}
        self.steps: list[TapeStep] = []
        self.constants: dict[ElementsAttr, int] = {}
        self._tables = tables
        self._is_long: dict[Operation, bool] = {}
        self._programs_by_form: dict[int, int] = {}
        functions = dict.fromkeys([entry, *reachable_symbols([entry], tables)])
        effects = Effects(entry.enclosing("builtin.module") or entry)
        self._live = {f: _live_ops(f, effects) for f in functions if f.regions}
        computed = [op for ops in self._live.values() for op in ops if not op.record.has(CONSTANT)]
        numbers: dict[Hashable, int] = {}
        self._forms = {op: numbers.setdefault(_form(op), len(numbers)) for op in computed}
        self._repeats = Counter(self._forms.values())

    def record(self, function: Operation, arguments: list[int]) -> list[int]:
        """Add the steps of one call of `function`, and return the slots of its results."""
        slots = dict(zip(function.body.arguments, arguments, strict=True))
        computed = []
        for op in self._live[function]:
            if op.record.has(CONSTANT):
                value = op.attr("value", ElementsAttr)
                slots[op.result] = self.constants.setdefault(value, next(self.slots))
            else:
                computed.append(op)
        for callee, group in groupby(computed, self._long_callee):
            ops = list(group)
            if callee is None:
                for start in range(0, len(ops), _PIECE):
                    self._record_stretch(ops[start : start + _PIECE], slots)
                continue
            for call in ops:
                results = self.record(callee, [slots[value] for value in call.operands])
                slots.update(zip(call.results, results, strict=True))
        return [slots[value] for value in function.body.terminator.operands]

    def _long_callee(self, op: Operation) -> Operation | None:
        callee = callee_of(op, self._tables) if op.name == "func.call" else None
        if callee is not None and callee not in self._is_long:
            inside = with_descendants([callee, *reachable_symbols([callee], self._tables)])
            self._is_long[callee] = len(inside) > _PIECE
        return callee if callee is not None and self._is_long[callee] else None

    def _record_stretch(self, ops: list[Operation], slots: dict[Value, int]) -> None:
        # The ops of one form share the cost of its program.
        share = sum(1 / self._repeats[self._forms[op]] for op in ops)
        if share * _COST_OF_A_PROGRAM > _COST_OF_A_PROGRAM + len(ops):
            made = {result for op in ops for result in op.results}
            inputs = list({value: 0 for op in ops for value in inputs_of(op) if value not in made})
            outputs = escaping_values(ops)
            self._add(self._compile(ops, inputs, outputs), inputs, outputs, slots)
            return
        for op in ops:
            form, inputs = self._forms[op], list(dict.fromkeys(inputs_of(op)))
            if form not in self._programs_by_form:
                self._programs_by_form[form] = self._compile([op], inputs, op.results)
            self._add(self._programs_by_form[form], inputs, op.results, slots)

    def _compile(self, ops: list[Operation], inputs: list[Value], outputs: Sequence[Value]) -> int:
        program = piece_program(ops, inputs, outputs, self._tables)
        return self.programs.setdefault(program, len(self.programs))

    def _add(
        self, program: int, inputs: list[Value], outputs: Sequence[Value], slots: dict[Value, int]
    ) -> None:
        for value in outputs:
            slots[value] = next(self.slots)
        self.steps.append((program, [slots[v] for v in inputs], [slots[v] for v in outputs]))


def _live_ops(function: Operation, effects: Effects) -> list[Operation]:
    """XLA drops the others from a whole function, even one that it has no kernel for."""
    *ops, end = function.body.ops
    live = set(definers_for(end))
    for op in reversed(ops):
        if op in live or not effects.is_removable(op):
            live.add(op)
            live.update(definers_for(op))
    return [op for op in ops if op in live]


def _form(op: Operation) -> Hashable:
    """Equal for ops that one program serves. It holds the constants that their regions use."""
    if not op.has_regions:
        operands = op.operands
        sharing = tuple(map(operands.index, operands))
        return op.name, op.attrs, sharing, *op.operand_types, *op.result_types
    numbers: dict[Value, int] = {}

    def number(value: Value) -> tuple[int, object]:
        return numbers.setdefault(value, len(numbers)), value.type

    parts: list[Hashable] = []
    for inner in with_descendants([op]):
        lists = [inner.operands, inner.results, *[block.arguments for block in blocks_of(inner)]]
        parts += inner.name, inner.attrs, *[tuple(map(number, values)) for values in lists]
        for source in [value.op for value in inner.operands] if inner is not op else ():
            parts.append(source.attrs if source and source.record.has(CONSTANT) else None)
    return tuple(parts)
