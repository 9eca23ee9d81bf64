"""Passes of TensorFlow and jaxlib as steps of a pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from skerry.checker.contract import Contract
from skerry.frameworks import catalogue, extras
from skerry.frameworks.catalogue import EXTRAS, TENSORFLOW
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.pipeline.options import spell_option, unquote
from skerry.pipeline.steps import Step

_LIFTS = Contract(changes=["_class"], moves_variable_accesses=True)
_DROPS_INVARIANCE = Contract(changes=["shape_invariant"])
_CONTRACTS = {
    TENSORFLOW: {
        "tf-annotate-parameter-replication": Contract(adds=["mhlo.is_same_data_across_replicas"]),
        "tf-device-decompose-resource-ops-in-cluster": _LIFTS,
        "tf-drop-while-shape-invariant": _DROPS_INVARIANCE,
        "tf-drop-while-shape-invariant-in-device-cluster": _DROPS_INVARIANCE,
        "tf-hoist-replicate-invariant-resource-writes": _LIFTS,
        "tf-resource-device-inference": Contract(adds=["device", "tf.device"]),
        "tf-resource-op-lifting": _LIFTS,
        "tf-tpu-annotate-dynamic-shape-inputs": Contract(adds=["_dynamic_arg_index"]),
        "tf-tpu-cleanup-cluster-attributes": Contract(changes=["_class"]),
        "tf-tpu-host-computation-expansion": Contract(adds=["_xla_outside_compilation"]),
        "tf-tpu-resource-read-for-write": _LIFTS,
    },
}
"""A wheel cannot declare what its passes may change, so we do. Its others may change nothing."""


class BorrowedStep(Step):
    """A pass that one of `wheels` runs. Its options are the wheel's to read."""

    is_borrowed = True

    def __init__(self, name: str, wheels: list[str], options: str, depth: int) -> None:
        super().__init__(name, lambda module: self._run(module), depth=depth)
        self.wheels = wheels
        self.options_text = unquote(options.strip())
        self.chosen_wheel: str | None = None

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def contract(self) -> Contract:
        return (
            _CONTRACTS.get(self.chosen_wheel or self.wheels[0], {}).get(self.bare_name)
            or Contract()
        )

    def take_options(self, values: Mapping[str, object], module: Module) -> list[str]:
        wheel, taken = self.wheel_given(catalogue.wheel_for(module)), []
        for name, value in values.items():
            spelled = spell_option(name, value)
            if spelled and catalogue.has_option(wheel, self.bare_name, name.replace("_", "-")):
                self.options_text = f"{self.options_text} {spelled}".lstrip()
                taken.append(name)
        return taken

    def row(self, following: Sequence[Step], module: Module) -> list[Step]:
        """Wheels are chosen here, so that they are the same whether or not a hook parts a row."""
        row: list[BorrowedStep] = [self]
        for step in following:
            if not isinstance(step, BorrowedStep) or step.depth != self.depth:
                break
            row.append(step)
        has_choice = any(len(step.wheels) > 1 for step in row)
        preferred = catalogue.wheel_for(module) if has_choice else TENSORFLOW
        wheels = [step.wheel_given(preferred) for step in row]
        length = next((at for at, wheel in enumerate(wheels) if wheel != wheels[0]), len(row))
        for step in row[:length]:
            step.chosen_wheel = wheels[0]
        return [*row[:length]]

    def joined(self, row: Sequence[Step]) -> Step:
        assert self.chosen_wheel is not None
        return _Trip(self.chosen_wheel, [step for step in row if isinstance(step, BorrowedStep)])

    def spelled(self) -> str:
        return self.bare_name + (f"{{{self.options_text}}}" if self.options_text else "")

    def wheel_given(self, preferred: str) -> str:
        return preferred if preferred in self.wheels else self.wheels[0]

    def _run(self, module: Module) -> None:
        assert self.chosen_wheel is not None
        _borrow(module, self.chosen_wheel, [self.spelled()])


class _Trip(Step):
    """Borrowed passes in a row, which no hook looks between."""

    is_borrowed = True

    def __init__(self, wheel: str, row: list[BorrowedStep]) -> None:
        passes = [step.spelled() for step in row]
        name = ",".join(step.name for step in row)
        super().__init__(name, lambda module: _borrow(module, wheel, passes), depth=row[0].depth)
        self._row = row

    def __str__(self) -> str:
        return ",".join(map(str, self._row))


def find_borrowed(name: str, options: str = "", depth: int = 0) -> BorrowedStep | None:
    """The step for `NAME`, `tensorflow:NAME` or `jaxlib:NAME`, if a wheel has that pass."""
    prefix, colon, bare_name = name.rpartition(":")
    if colon and prefix not in EXTRAS:
        raise Error(f"'{prefix}:' names no wheel: write tensorflow:NAME or jaxlib:NAME")
    if colon:
        extras.require(EXTRAS[prefix], f"run the pass '{name}'")
    wheels = catalogue.wheels_with(bare_name, [prefix] if colon else EXTRAS)
    if len(wheels) == 1:
        extras.require(EXTRAS[wheels[0]], f"run {wheels[0]}'s pass '{bare_name}'")
    return BorrowedStep(name, wheels, options, depth) if wheels else None


def preload_wheels(steps: Sequence[Step]) -> None:
    """For a command that runs `steps` in many forks, each of which needs workers of its own."""
    from skerry.frameworks.client import preload

    wheels = {wheel for step in steps if isinstance(step, BorrowedStep) for wheel in step.wheels}
    for wheel in filter(catalogue.is_installed, sorted(wheels)):
        preload(EXTRAS[wheel], f"run {wheel}'s passes")


def _borrow(module: Module, wheel: str, passes: list[str]) -> None:
    from skerry.frameworks.borrowing import borrow
    from skerry.passes.tf.executor.ordering import graphs_with_edges

    if wheel == TENSORFLOW:
        graphs_with_edges(module)  # Its passes go by edges alone.
    borrow(module, wheel, passes)
