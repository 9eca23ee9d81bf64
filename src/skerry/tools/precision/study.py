"""A model with its inputs and its f64 results, on which choices of precision are measured."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skerry.checker.numerics.reference import widened
from skerry.frameworks import client
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.jax import xla, xla_programs
from skerry.interpreter.execution import Entry
from skerry.interpreter.npz import Inputs, in_order
from skerry.interpreter.numerics import converted
from skerry.interpreter.runtime import Array
from skerry.interpreter.xla_kernels import suits_xla
from skerry.ir.arrays import to_array
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.gc_pause import GcPause
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import F32
from skerry.passes.precision.flow import Flow, Role
from skerry.passes.precision.layers import Part, globs_for, ops_named
from skerry.passes.precision.narrowing import Narrowing
from skerry.passes.precision.switches import add_switches, can_switch
from skerry.passes.precision.to_precision import to_precision
from skerry.tools.precision.accuracy import Accuracy, Expected, accuracy_of, forecast
from skerry.tools.precision.profile import Profile

Run = Callable[[list[Array]], list[Array]]


class Choice(NamedTuple):
    """What `--to-precision` makes with these globs to `keep`, and how that module did.

    `forecast` is the error to expect at worst on other inputs, if there were several sets.
    """

    keep: list[str]
    module: Module
    narrowed_flops: int
    accuracy: Accuracy
    forecast: float | None


class Study:
    """`flops` has the parts that can be narrowed, in the model's order, and what each would save.

    `runs` counts the runs of the model on each set of inputs, and `on_run` hears of each.
    """

    def __init__(
        self, module: Module, inputs: Sequence[Inputs], type: str, function: str | None = None
    ) -> None:
        self.module, self.type, self.runs = module, type, 0
        self.on_run: Callable[[], object] = lambda: None
        with GcPause():
            self.narrowing = Narrowing(Flow(module.clone()), type)
        entry = Entry(self.narrowing.flow.module, function)
        self._function = symbol_name(entry.function)
        self.inputs = [_fitted(entry, given, number) for number, given in enumerate(inputs, 1)]
        self.profile = Profile(self.narrowing, entry, self.inputs)
        self.flops: dict[Part, int] = {}
        for op, part in self.narrowing.parts.items():
            if op in self.profile.flops:
                self.flops[part] = self.flops.get(part, 0) + self._saved(op)
        if not self.flops:
            raise entry.function.error(f"computes nothing in f32 that could be in {type}")
        if not entry.function.body.terminator.operands:
            raise entry.function.error("has no result whose error could be measured")
        self.total_flops = sum(self.profile.flops.values())
        self._is_plain = (
            xla.device_count(module) == 1
            and all(suits_xla(op) and not xla.calls_python(op) for op in self.profile.flops)
            and can_switch(self.narrowing, entry.function)
        )
        with GcPause():
            reference = widened(module)
        self._expected = [
            [Expected(array, self.narrowing.masked_below) for array in results]
            for results in self._results(reference)
        ]
        for number, results in enumerate(self._expected, 1):
            if not any(result.has_numbers for result in results):
                raise entry.function.error(
                    f"gives no finite number on set {number} of the inputs, even in f64, so no "
                    "error can be measured: see skerry run --find-nan"
                )
        self._known: dict[frozenset[Part], Accuracy] = {}

    def narrowing_only(self, parts: Collection[Part]) -> Accuracy:
        """The accuracy with just these `parts` narrowed. As a rule, this compiles nothing."""
        key = frozenset(parts)
        if key not in self._known:
            if self._is_plain:
                self._count_run()
                self._known[key] = accuracy_of(self._expected, self._switched.results(key))
            else:
                self._known[key] = self.keeping(self.flops.keys() - key).accuracy
        return self._known[key]

    def keeping(self, parts: Collection[Part]) -> Choice:
        """Make the module with just these `parts` in f32, and measure that."""
        with GcPause():
            keep, module = globs_for(parts, self.flops), self.module.clone()
            to_precision(module, type=self.type, keep=keep)
        kept = ops_named(keep, self.narrowing.flow.tree.sites, self.narrowing.parts)
        flops = sum(self._saved(op) for op in self.narrowing.parts if op not in kept)
        accuracy = accuracy_of(self._expected, self._results(module))
        return Choice(keep, module, flops, accuracy, self.forecast(accuracy))

    def forecast(self, accuracy: Accuracy) -> float | None:
        return forecast(accuracy, self._known.values())

    def share(self, flops: int) -> float:
        return flops / (self.total_flops or 1)

    def _count_run(self) -> None:
        self.runs += 1
        self.on_run()

    def _saved(self, op: Operation) -> int:
        return 0 if self.narrowing.flow.roles[op] is Role.SUM else self.profile.flops.get(op, 0)

    def _results(self, module: Module) -> list[list[Array]]:
        self._count_run()
        entry = Entry(module, self._function)
        run: Run = _compiled(entry.function) if self._is_plain else _interpreted(entry)
        return [
            run(
                [
                    converted(a, p.dtype or a.dtype)
                    for p, a in zip(entry.parameters, own, strict=True)
                ]
            )
            for own in self.inputs
        ]

    @cached_property
    def _switched(self) -> _Switched:
        with GcPause():
            narrowing = Narrowing(Flow(self.module.clone()), self.type)
            return _Switched(narrowing, self._function, self.inputs)


def _fitted(entry: Entry, given: Inputs, number: int) -> list[Array]:
    try:
        return entry.fit(in_order(entry.function, entry.parameters, given, entry.replicas))
    except Error as error:
        error.diagnostics.append(Diagnostic(f"in set {number} of the inputs", severity="note"))
        raise


class _Switched:
    """The program with switches, and for each set of inputs what each swap is, off and on."""

    def __init__(
        self, narrowing: Narrowing, function: str | None, inputs: list[list[Array]]
    ) -> None:
        entry = entry_function(narrowing.flow.module, function)
        self._parts, self._swaps = add_switches(narrowing, entry)
        self._run = _compiled(entry)
        self._inputs = [list(map(xla.resident, arrays)) for arrays in inputs]
        self._flags = [xla.resident(np.array(is_on)) for is_on in (False, True)]
        sources = [swap.source for swap in self._swaps]
        constants = {id(one): one for one in sources if isinstance(one, ElementsAttr)}
        # All are written before any is read, so that their file is mapped just once.
        rounded = {key: narrowing.stored_as(one, F32) for key, one in constants.items()}
        weights = {key: _held(to_array(constants[key]), to_array(rounded[key])) for key in rounded}
        self._pairs = [
            [
                _held(arrays[one], converted(arrays[one], narrowing.dtype))
                if isinstance(one, int)
                else weights[id(one)]
                for one in sources
            ]
            for arrays in inputs
        ]

    def results(self, narrowed: Collection[Part]) -> list[list[Array]]:
        flags = [self._flags[part in narrowed] for part in self._parts]
        is_on = [swap.part in narrowed for swap in self._swaps]
        return [
            self._run([*arrays, *flags, *[pair[on] for pair, on in zip(pairs, is_on, strict=True)]])
            for arrays, pairs in zip(self._inputs, self._pairs, strict=True)
        ]


def _held(exact: Array, rounded: Array) -> list[Array]:
    return [xla.resident(exact), xla.resident(rounded.astype(np.float32, copy=False))]


def _interpreted(entry: Entry) -> Run:
    return lambda arrays: entry.result_arrays(entry.run(arrays))


def _compiled(function: Operation) -> Run:
    """It runs in this process, since a worker would be sent the weights for each run."""
    xla.require_values(function)
    known = xla_programs.global_constants(function)
    executables: dict[Hashable, xla.Run] = {}

    def run(arrays: list[Array]) -> list[Array]:
        key = xla_programs.specialization(arrays, known)
        if key not in executables:
            with client.working_here("jax", "measure precision"), GcPause():
                program = xla_programs.function_program(function, arrays, SymbolTables(), 1, 1)
            executables[key] = xla.compiled_here(program, ())
        return executables[key]([arrays])[0]

    return run
