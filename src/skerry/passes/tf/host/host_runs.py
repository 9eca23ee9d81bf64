"""Dividing the host ops of a block into runs, each of which is one exchange with the device."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass, field

from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.core import Block, Operation, Value
from skerry.ir.types import ShapedType
from skerry.passes.tf.host.host_marks import inputs_of, is_marked


@dataclass
class Run:
    """Host ops, and those of their results that go to the device."""

    ops: list[Operation]
    outputs: list[Value] = field(default_factory=list)

    @property
    def results(self) -> list[Value]:
        return [result for op in self.ops for result in op.results]

    @property
    def is_dynamic(self) -> bool:
        """Whether XLA must infer the shapes of the outputs, from inputs that it all has to see."""
        return any(map(_is_dynamic, self.outputs))


def plan_runs(
    block: Block, is_used_on_device: Callable[[Value], bool], alone: Container[Operation]
) -> list[Run]:
    """A run is one op, and the ops after it that use a result of dynamic shape.

    Such a result then need not cross to the device only for its shape to be known there.
    """
    runs: list[Run] = []
    dynamic: set[Value] = set()
    for op in filter(is_marked, block.ops):
        if op in alone or dynamic.isdisjoint(inputs_of([op])):
            runs.append(Run([]))
            dynamic = set()
        runs[-1].ops.append(op)
        dynamic.update(filter(_is_dynamic, op.results))
        # The exchange stands where the run's last op stood, which is too late for a device user.
        if op in alone or any(map(is_used_on_device, op.results)):
            dynamic = set()
    wanted: set[Value] = set()
    for run in reversed(runs):
        run.outputs = [
            value for value in run.results if value in wanted or is_used_on_device(value)
        ]
        if run.is_dynamic:
            wanted.update(value for value in inputs_of(run.ops) if is_transferable(value.type))
    return runs


def _is_dynamic(value: Value) -> bool:
    return isinstance(value.type, ShapedType) and value.type.element_count is None
