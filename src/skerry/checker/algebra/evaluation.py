"""Evaluating nodes in their own types and in float64 at once, with bounds on their errors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skerry.checker.algebra import kernels
from skerry.checker.algebra.nodes import MOVING, Node, View, upstream
from skerry.interpreter.runtime import Array


class ErrorSource(NamedTuple):
    """A bound to carry through the nodes `within`. `own` is what a node adds, given its value."""

    within: Collection[Node]
    own: Callable[[Node, Array], Array | None]


class Sample(NamedTuple):
    """`exact` is the float64 reference, and `rounded` what the program's types give.

    `errors` has a first-order bound for each source, or None for zero.
    """

    exact: Array
    rounded: Array
    errors: list[Array | None]


class Evaluator:
    """Evaluates `nodes`, each of which comes after its operands. It loads each constant once."""

    def __init__(self, nodes: Sequence[Node], keeps_constants: bool = True) -> None:
        self.sources: list[ErrorSource] = []
        self.kept_roundings: set[Node] = set()
        """The conversions that round in the reference too."""
        self.watch: Callable[[Node, list[Array], Array], None] | None = None
        self._nodes = nodes
        self._constants: dict[Node, Sample] | None = {} if keeps_constants else None

    def run(self, inputs: Mapping[Node, Array], wanted: Sequence[Node]) -> list[Sample]:
        uses = Counter([operand.node for node in self._nodes for operand in node.operands])
        uses.update(wanted)
        samples: dict[Node, Sample] = {}
        constants = self._constants
        with np.errstate(all="ignore"):
            for node in self._nodes:
                known = None if constants is None else constants.get(node)
                samples[node] = known or self._sample(node, inputs, samples)
                if constants is not None and not node.inputs:
                    constants[node] = samples[node]
                for operand in node.operands:
                    uses[operand.node] -= 1
                    if not uses[operand.node]:
                        del samples[operand.node]
        return [samples[node] for node in wanted]

    def _sample(
        self, node: Node, inputs: Mapping[Node, Array], samples: dict[Node, Sample]
    ) -> Sample:
        given = [samples[operand.node] for operand in node.operands]
        exacts = _read(node, [sample.exact for sample in given])
        if not given:
            loaded = inputs[node] if node.load is None else node.load().reshape(1, -1)
            exact = rounded = node.element.held(loaded)
        else:
            exact = rounded = kernels.flat(node, kernels.compute(node, exacts))
            is_stepped = node.kind == "reduce" and node.element.is_narrow
            if is_stepped or any(sample.exact is not sample.rounded for sample in given):
                operands = _read(node, [sample.rounded for sample in given])
                rounded = kernels.flat(node, kernels.compute(node, operands, in_steps=True))
            if node.rounds:
                rounded = node.element.rounded(rounded)
            if node in self.kept_roundings:
                exact = node.element.rounded(exact)
            if self.watch is not None:
                self.watch(node, exacts, exact)
        errors: list[Array | None] = []
        for at, source in enumerate(self.sources):
            if node not in source.within or not node.element.is_float:
                errors.append(None)
                continue
            passed = _passed_on(node, exacts, [sample.errors[at] for sample in given], exact)
            own = source.own(node, exact)
            errors.append(own if passed is None else passed if own is None else passed + own)
        return Sample(exact, rounded, errors)


def _read(node: Node, arrays: Sequence[Array]) -> list[Array]:
    return [kernels.read(node, *pair) for pair in zip(node.operands, arrays, strict=True)]


def _passed_on(
    node: Node, values: list[Array], errors: list[Array | None], exact: Array
) -> Array | None:
    """How far the errors of its operands can move `node`."""
    known = {
        at: kernels.read(node, node.operands[at], error)
        for at, error in enumerate(errors)
        if error is not None
    }
    kind = node.operation
    if not known or node.decides:
        return None
    if kind in MOVING or kind == "select":
        chooser = {"select": 0, "take": 1}.get(kind)
        filled = [
            value if at == chooser else known.get(at, np.broadcast_to(0.0, value.shape))
            for at, value in enumerate(values)
        ]
        return kernels.flat(node, kernels.move(node, filled))
    if kind == "dot":
        parts = [kernels.contract(error, abs(values[1 - at])) for at, error in known.items()]
    elif kind in ("add", "subtract"):
        parts = [error.sum(-1, keepdims=True) for error in known.values()]
    elif node.kind == "multiply":
        parts = [error * abs(values[1 - at]) for at, error in known.items()]
    elif node.kind == "reduce" and kind == "multiply":
        relative = np.nan_to_num(known[0] / abs(values[0])).sum(-1, keepdims=True)
        return np.asarray(kernels.flat(node, relative) * abs(exact))
    else:
        parts, middle = [], exact.reshape(len(exact), *node.sizes, 1)
        for at, error in known.items():
            moved = [[*values[:at], values[at] + by, *values[at + 1 :]] for by in (error, -error)]
            up, down = [abs(kernels.compute(node, operands) - middle) for operands in moved]
            parts.append(np.fmax(up, down))
    return kernels.flat(node, sum(parts[1:], parts[0]))


def places_of(view: View) -> Array:
    """Where in its node each element of a view lies."""
    places = np.array(view.offset)
    for size, stride in view.dims:
        places = places[..., None] + stride * np.arange(size)
    return places.ravel()


def constant_value(view: View) -> Array:
    """The elements of a view that depends on no input."""
    (sample,) = Evaluator(upstream([view.node])).run({}, [view.node])
    return np.asarray(
        sample.rounded[0, slice(None) if view == view.node.whole() else places_of(view)]
    )
