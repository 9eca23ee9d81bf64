"""Running steps on a module, with hooks around each."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from types import CoroutineType, GeneratorType

from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.gc_pause import GcPause
from skerry.ir.type_faults import KnownFaults, warn_of
from skerry.ir.verifier import type_faults, verify_structure
from skerry.pipeline.options import declared_options
from skerry.pipeline.steps import Step


class Hook:
    """Something done around each pass. `before` is called in order, the others in reverse."""

    sees_each_pass = True
    """If no hook does, borrowed passes in a row are one step, and make one trip."""

    def before(self, step: Step, module: Module) -> None:
        """The pass is about to run."""

    def after(self, step: Step, module: Module) -> None:
        """The pass has run. Raising `Error` stops the pipeline."""

    def failed(self, step: Step, module: Module, error: Exception) -> None:
        """The pass, or a later hook's `after`, raised `error`."""


class VerifyEach(Hook):
    """A pass may not break the structure, or bring in a type fault that was not there."""

    def __init__(self) -> None:
        self._known: KnownFaults | None = None

    def before(self, step: Step, module: Module) -> None:
        if self._known is None:
            faults = type_faults(module)
            warn_of(faults)
            self._known = KnownFaults(module, faults)

    sees_each_pass = False  # a wheel verifies between its own passes

    def after(self, step: Step, module: Module) -> None:
        try:
            assert self._known is not None
            self._known.refuse_others(verify_structure(module))
        except Error as error:
            blame = Diagnostic(f"pass '{step.name}' left the module invalid", severity="note")
            raise Error([*error.diagnostics, blame]) from None


def run_steps(module: Module, steps: Iterable[Step], hooks: Sequence[Hook] = ()) -> None:
    for step in _planned(module, list(steps), any(hook.sees_each_pass for hook in hooks)):
        for hook in hooks:
            hook.before(step, module)
        waiting = list(hooks)
        try:
            _run_step(step, module)
            while waiting:
                waiting[-1].after(step, module)
                waiting.pop()
        except Exception as error:
            for hook in reversed(waiting):
                hook.failed(step, module, error)
            raise


def _planned(module: Module, steps: list[Step], singly: bool) -> Iterator[Step]:
    """Lazy, because a row depends on the module as the steps before it have left it."""
    while steps:
        unanchored = list(takewhile(lambda step: not step.anchors, steps))
        row = steps[0].row(unanchored[1:], module)
        yield from row if singly or len(row) == 1 else [row[0].joined(row)]
        steps = steps[len(row) :]


@contextmanager
def _as_module(op: Operation) -> Iterator[Module]:
    """Passes take modules. This one has the body of an op that is like a module, or else the op."""
    module = Module()
    if op.name.endswith("module") and len(op.regions) == 1 and op.regions[0].blocks:
        module.add_region(op.take_regions()[0])
        try:
            yield module
        finally:
            op.add_region(module.take_regions()[0])
        return
    from skerry.build.builder import Builder

    place = Builder.before(op).create("skerry.place")
    module.add_region(Region(Block())).entry.append(op)
    try:
        yield module
    finally:
        for inner in module.body.ops:
            inner.move_before(place)
        place.erase()


def _run_step(step: Step, module: Module) -> None:
    for option in declared_options(step.function):
        if option.is_required and option.parameter not in step.options:
            raise Error(f"pass '{step.name}' needs the option '{option.flag}'")
    targets = [module]
    for _ in range(step.depth):
        targets = [op for outer in targets for op in outer.body.ops if isinstance(op, Module)]
    step.seconds = None
    start = time.perf_counter()
    with GcPause(), ExitStack() as stack:
        for anchor in step.anchors:
            anchored = [op for outer in targets for op in outer.body.ops if op.name == anchor]
            targets = [stack.enter_context(_as_module(op)) for op in anchored]
        returned = [step.function(target, **step.options) for target in targets]
    step.seconds = time.perf_counter() - start
    for target, result in zip(targets, returned, strict=True):
        # Ignoring these would report success for a pass whose work is lost or never ran.
        if isinstance(result, Module) and result is not target:
            raise Error(f"pass '{step.name}' returned a new module: change the given one in place")
        if isinstance(result, (GeneratorType, CoroutineType)):
            result.close()
            raise Error(f"pass '{step.name}' never ran: a pass cannot yield or be async")
