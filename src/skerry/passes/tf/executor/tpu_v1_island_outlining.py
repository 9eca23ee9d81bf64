"""`--tf-executor-tpu-v1-island-outlining`."""

from __future__ import annotations

from itertools import count
from typing import Final

from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.marks import ENTRY_MARKS, OUTLINED_MODULE
from skerry.ir.attributes import StringAttr
from skerry.ir.captures import region_captures
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.dialect import OpTemplate
from skerry.ir.records import SYMBOL_TABLE
from skerry.ir.symbol_closure import (
    modules_in,
    ops_in_scope,
    reachable_symbols,
    referenced_symbols,
    symbols_named_by,
)
from skerry.ir.symbols import SymbolTables, enclosing_table, replace_symbol_references, symbol_name
from skerry.passes.tf.executor.outlined_module import as_seen_inside, holds_state
from skerry.passes.tf.executor.relays import call_outlined, call_through_relay, is_relay
from skerry.rewrite.outline import outline_region, require_tensors
from skerry.rewrite.rewriter import Rewriter

_SKIP: Final = "_skip_island_outlining"


def tpu_v1_island_outlining(
    module: Module, *, skip_single_op: bool = False, relay: bool | None = None
) -> None:
    """Lift the islands that hold TPU work into functions of a nested module.

    A pipeline for plain functions can then run on `module @_tpu_v1_compat_outlined` alone. That
    module is always added, with the attributes of the outer one, and must not exist yet. A nested
    module with TPU islands gets its own.

    An island is lifted if it holds, at any depth, a `tf.TPUReplicateMetadata` or an op with
    `_xla_compile_device_type = "TPU"` and no `_replication_info`. It is left with one
    `tf.PartitionedCall`, or `tf.StatefulPartitionedCall` if its body has effects. Functions marked
    `_skip_island_outlining` are skipped and lose the mark. `skip-single-op` leaves islands of one
    op alone, as early versions of TensorFlow did.

    TensorFlow rejects a `tf.StatefulPartitionedCall` that names a function of another module. So
    that call goes to a relay: a small function of the outer module, which makes the call that
    TensorFlow accepts, in such a way that it cannot be deleted. `relay=false` makes the direct
    call. Unless `relay` is given, ops that Skerry has no facts on count as pure in a module
    without `tf.versions`, as upstream's tests expect.

    The symbols that the lifted code reaches move to the nested module, or are copied if they are
    entry points or other code needs them. It is an error if both modules need a symbol that holds
    state, such as a mutable global or a seeded generator, since a copy would not share that state.
    """
    tables = SymbolTables()
    trusts_unknown_ops = relay is None and "tf.versions" not in module.attrs
    named_from_outside = _symbols_named_across_modules(module, tables)
    plans = []
    # Inner modules come first, because an outer plan may copy them.
    with Rewriter(module) as rewriter:
        for inner in reversed(modules_in(module)):
            islands = _tpu_islands(inner, skip_single_op)
            if islands or inner is module:
                calls = {op: _call_for(op, rewriter.effects, trusts_unknown_ops) for op in islands}
                plans.append(_Plan(inner, calls, tables, named_from_outside))
    for function in module.walk("func.func"):
        function.set_attr(_SKIP, None)
    for plan in plans:
        plan.apply(relay is not False)


class _Plan:
    """The outlining of one module, where `calls` gives each island its kind of call.

    Making a plan finds the errors, and changes nothing.
    """

    def __init__(
        self,
        module: Module,
        calls: dict[Operation, OpTemplate],
        tables: SymbolTables,
        named_from_outside: set[Operation],
    ) -> None:
        self.module = module
        self.calls = calls
        self.table = tables.of(module)
        existing = self.table.get(OUTLINED_MODULE)
        if existing is not None:
            raise existing.error(
                f"is already present as the outlined module @{OUTLINED_MODULE}: the pass has run "
                "before, and --tf-executor-tpu-v1-island-inlining undoes it"
            )
        for island, kind in calls.items():
            passed = [*region_captures(island.regions), *island.results[:-1]]
            require_tensors(island, passed, kind.name)
        lifted = [op for island in calls for op in island.body.ops]
        self.reached = [op for op in reachable_symbols(lifted, tables) if op.parent is module]
        self.shared = self._still_needed(tables, named_from_outside) if self.reached else set()
        for symbol in self.reached:
            if symbol in self.shared and holds_state(symbol):
                raise symbol.error(
                    f"{'is mutable' if 'is_mutable' in symbol.attrs else 'holds state'} and is "
                    "needed both by a TPU island and outside it, so it can be neither moved nor "
                    "copied to the outlined module"
                )

    def _still_needed(
        self, tables: SymbolTables, named_from_outside: set[Operation]
    ) -> set[Operation]:
        """The ops of the module that must stay once the islands have given up their bodies."""
        reached = set(self.reached)
        lifted = {op for island in self.calls for op in island.descendants()}
        kept = [
            op
            for op in self.module.body.ops
            if op not in reached or op in named_from_outside or _is_entry_point(op)
        ]
        return {*kept, *reachable_symbols([self.module, *kept], tables, ignored=lifted)}

    def apply(self, relay: bool) -> None:
        nested = Module(self.module.attrs.updated({"sym_name": StringAttr(OUTLINED_MODULE)}))
        nested.copy_location(self.module)
        body = nested.add_region(Region(Block())).entry
        names = (f"{OUTLINED_MODULE}_func{number}" for number in count())
        free_names = (name for name in names if name not in self.table)
        moved = set(self.reached) - self.shared
        for island in self.calls:
            # A caller that moves to the outlined module makes no call across modules.
            is_outside = island.ancestor_in(self.module.body) not in moved
            body.append(self._lift(island, next(free_names), relay and is_outside))
        for symbol in [*self.reached, *self._relays_of_copies()]:
            available = symbol if symbol in moved else symbol.clone()
            body.append(available)
            for op in ops_in_scope(available):
                replace_symbol_references(op, as_seen_inside)
        self.module.body.append(nested)

    def _relays_of_copies(self) -> list[Operation]:
        """The new relays that the functions to be copied have come to need."""
        copied, tables = self.shared.intersection(self.reached), SymbolTables()
        callers = [op for op in self.calls if op.ancestor_in(self.module.body) in copied]
        named = [symbol for op in callers for symbol in referenced_symbols(op, tables)]
        return [symbol for symbol in named if is_relay(symbol)]

    def _lift(self, island: Operation, name: str, relay: bool) -> Operation:
        """Leave a call in `island`. Returns the function that has its body."""
        region, end_attrs = island.regions[0], island.body.terminator.attrs
        inputs = region_captures([region])
        function = outline_region(region, name, {"sym_visibility": StringAttr("nested")}, inputs)
        builder = Builder.at_end(region.append(Block()))
        if relay and self.calls[island] is TENSORFLOW.call:
            call = call_through_relay(builder, function, inputs, self.table)
        else:
            call = call_outlined(builder, self.calls[island], function, inputs)
        builder.create("tf_executor.yield", call.results[: len(island.results) - 1], (), end_attrs)
        return function


def _call_for(island: Operation, effects: Effects, trusts_unknown_ops: bool) -> OpTemplate:
    """The kind of op that calls the body of `island`."""
    # The metadata has unknown effects only to keep it in its cluster, which it does not leave here.
    work = [op for op in island.body.ops if op.name != "tf.TPUReplicateMetadata"]
    is_pure = effects.is_pure_as_far_as_known if trusts_unknown_ops else effects.is_pure
    return TENSORFLOW.pure_call if all(map(is_pure, work)) else TENSORFLOW.call


def _tpu_islands(module: Module, skip_single_op: bool) -> list[Operation]:
    """The islands to lift, in program order. One inside another goes along with it."""
    islands = []
    pending = module.body.ops[::-1]
    while pending:
        op = pending.pop()
        if op.name == "tf_executor.island":
            is_skipped = skip_single_op and len(op.body.ops) <= 2
            if not is_skipped and any(map(_is_tpu_work, op.descendants())):
                islands.append(op)
        elif not op.record.has(SYMBOL_TABLE) and not _is_marked_to_skip(op):
            blocks = [block for region in op.regions for block in region.blocks]
            pending += [inner for block in blocks for inner in block.ops][::-1]
    return islands


def _is_tpu_work(op: Operation) -> bool:
    if op.name == "tf.TPUReplicateMetadata":
        return True
    is_compiled = op.string_attr("_xla_compile_device_type") == "TPU"
    return is_compiled and "_replication_info" not in op.attrs


def _is_marked_to_skip(op: Operation) -> bool:
    return op.name == "func.func" and _SKIP in op.attrs


def _is_entry_point(symbol: Operation) -> bool:
    """Whether `symbol` is one, or is a module that holds one."""
    if isinstance(symbol, Module) and any(map(_is_entry_point, symbol.body.ops)):
        return True
    return symbol_name(symbol) == "main" or any(mark in symbol.attrs for mark in ENTRY_MARKS)


def _symbols_named_across_modules(module: Operation, tables: SymbolTables) -> set[Operation]:
    """The symbols of nested modules that code outside them names, as in `@inner::@f`."""
    while module.parent is not None:
        module = module.parent
    return {
        symbol
        for op in module.descendants()
        for symbol in symbols_named_by(op, tables)
        if symbol.parent is not enclosing_table(op)
    }
