"""The rules that wrap each layer: what else must hold of a match, and what its composite says."""

from __future__ import annotations

import math
import string
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import FloatType, TensorType, element_type
from skerry.passes.layers import patterns
from skerry.passes.layers.axis_labels import AxisLabels, Labels
from skerry.rewrite.rewrite_rules import Match, Rule
from skerry.rewrite.wrapping import as_composite

STAGES = (("attention",), ("layer_norm", "rms_norm"), ("softmax",), ("gelu",))
"""In the order in which they are tried, since each may hold a later one."""
LAYERS = tuple(layer for stage in STAGES for layer in stage)

_MASKED_OUT = -1e4
"""A score that is set to this or less gets no weight."""

Attributes = dict[str, Any] | str
"""Those of a composite, or why the match is not such a layer after all."""

_TANGLED = "its reductions and broadcasts are not all along the same axes, or not of floats"


class LayerRules:
    """The rules for each layer. They note what they wrap, and why they last refused a match."""

    def __init__(self, prefix: str, copy: bool) -> None:
        self.wrapped: set[Operation] = set()
        self.counts: Counter[str] = Counter()
        self.refusal = ""
        self._prefix, self._copy = prefix, copy

    def of(self, layers: Sequence[str]) -> list[Rule]:
        described: list[tuple[str, Callable[..., Any], Callable[..., Attributes]]] = [
            ("attention", patterns.attention, _attention),
            ("layer_norm", patterns.layer_norm, _norm),
            ("rms_norm", patterns.rms_norm, _norm),
            ("softmax", patterns.masked_softmax, _softmax),
            ("softmax", patterns.softmax, _softmax),
            ("gelu", patterns.tanh_gelu, lambda match, x: _gelu(match, True)),
            ("gelu", patterns.erf_gelu, lambda match, x: _gelu(match, False)),
        ]
        return [self._rule(*entry) for entry in described if entry[0] in layers]

    def _rule(
        self, layer: str, pattern: Callable[..., Any], describe: Callable[..., Attributes]
    ) -> Rule:
        name = f"{self._prefix}.{layer}"

        def is_layer(match: Match, **variables: Any) -> bool:
            found = describe(match, **variables)
            self.refusal = found if isinstance(found, str) else self.refusal
            return not isinstance(found, str)

        def attributes(match: Match, **variables: Any) -> Any:
            self.wrapped.update(match.ops)
            self.counts[name] += 1
            return describe(match, **variables)

        return Rule(pattern, as_composite(name, attributes), is_layer, copy=self._copy, name=layer)


def _gelu(match: Match, is_approximate: bool) -> Attributes:
    type = match.root.result.type
    is_gelu = isinstance(type, TensorType) and type.shape is not None
    if not is_gelu or not _converts_only_floats(match.ops):
        return "it is not all of ranked tensors of floats"
    return {"approximate": is_approximate}


def _softmax(
    match: Match, x: Value, mask: Value | None = None, guarded: Value | None = None
) -> Attributes:
    axes = AxisLabels(match.ops)
    reduced = _reduced_axes(match, axes)
    if not reduced or not axes.knows(x):
        return _TANGLED
    attributes = {"dimensions": _positions(axes.of_value(x), reduced), **_guard(guarded)}
    if mask is None:
        return attributes
    own = axes.of_value(mask) if axes.knows(mask) else [-1]
    pairs = zip(own[::-1], axes.of_value(x)[::-1], strict=False)
    if not all(label in (None, other) for label, other in pairs):
        return "its mask does not line up with the last axes"
    return {**attributes, "operands": ["x", "mask"]}


def _guard(guarded: Value | None) -> dict[str, Any]:
    return {} if guarded is None else {"zero_masked_rows": True}


def _norm(
    match: Match, x: Value, scale: Value | None, bias: Value | None, epsilon: float, count: float
) -> Attributes:
    axes = AxisLabels(match.ops)
    reduced = _reduced_axes(match, axes)
    if not reduced or not _has_labels(axes, x, axes.of_value(match.root.result)):
        return _TANGLED
    dimensions = _positions(axes.of_value(x), reduced)
    assert isinstance(x.type, TensorType)
    size = math.prod((x.type.shape or ())[axis] or 0 for axis in dimensions)
    if count != size:
        return f"it divides a sum of {size or 'an open number of'} elements by {count:g}"
    own = [label for label in axes.of_value(x) if label in reduced]
    weights = {name: given for name, given in (("scale", scale), ("bias", bias)) if given}
    for name, given in weights.items():
        if not any(_has_labels(axes, given, own[first:]) for first in range(len(own))):
            return f"its {name} is not along the axes that it normalizes"
    return {"dimensions": dimensions, "epsilon": float(epsilon), "operands": ["x", *weights]}


def _attention(match: Match, **found: Any) -> Attributes:
    axes = AxisLabels(match.ops, splits_inputs=True)
    keys = _reduced_axes(match, axes)
    if len(keys) != 1 or found["divisor"] == 0:
        return _TANGLED
    if found["mask"] and found["fill"] > _MASKED_OUT:
        return f"its mask sets scores to {found['fill']:g}, which still get some weight"
    scores, output = found["scores"].op, found["output"].op
    key = next((n for n in (0, 1) if keys & set(axes.of_operand(scores, n))), 0)
    value = 1 - output.operands.index(found["weights"])
    if (
        scores.operands[key] is not found["key"]
        or keys & set(axes.of_operand(scores, 1 - key))
        or _dot_axes(axes, output, "contracting") != keys
        or _dot_axes(axes, output, "batching") != _dot_axes(axes, scores, "batching")
    ):
        return "its softmax and its two dots do not agree on the axes of the keys and the heads"
    layouts = {
        "query": axes.of_operand(scores, 1 - key),
        "key": axes.of_operand(scores, key),
        "value": axes.of_operand(output, value),
    }
    for name in filter(found.get, ("bias", "second_bias", "mask")):
        uses = [(op, n) for op, n in found[name].uses if op in match.ops and op is not scores]
        layouts[name] = axes.of_operand(*uses[0])
    factor = 1 if found["factor"] is None else found["factor"]
    return {
        "dimensions": _spelled([*layouts.values()], axes.of_value(match.root.result)),
        "operands": list(layouts),
        "scale": factor / (found["divisor"] or 1),
        **_guard(found["guarded"]),
    }


def _reduced_axes(match: Match, axes: AxisLabels) -> set[int]:
    """The labels that every reduction of a sound match goes over. Otherwise none."""
    ops = match.ops
    if not axes.is_consistent or not _converts_only_floats(ops):
        return set()
    reductions = [op for op in ops if op.name == "stablehlo.reduce"]
    reduced = [axes.of_axes(op, 0, op.attributes["dimensions"]) for op in reductions]
    return reduced[0] if reduced.count(reduced[0]) == len(reduced) else set()


def _converts_only_floats(ops: list[Operation]) -> bool:
    converts = [op for op in ops if op.name == "stablehlo.convert"]
    values = [ops[-1].result, *[value for op in converts for value in (*op.operands, op.result)]]
    return all(isinstance(element_type(value.type), FloatType) for value in values)


def _has_labels(axes: AxisLabels, value: Value, labels: Sequence[int | None]) -> bool:
    """Whether `value` has these axes in this order, apart from those of size 1."""
    own = axes.of_value(value) if axes.knows(value) else [-1]
    return [label for label in own if label is not None] == [n for n in labels if n is not None]


def _positions(labels: Labels, chosen: set[int]) -> list[int]:
    return [axis for axis, label in enumerate(labels) if label in chosen]


def _dot_axes(axes: AxisLabels, dot: Operation, role: str) -> set[int]:
    return axes.of_axes(dot, 0, dot.attributes["dot_dimension_numbers"][f"lhs_{role}_dimensions"])


def _spelled(operands: list[Labels], result: Labels) -> str:
    """As an einsum, with 1 for an axis of that size."""
    letters: dict[int | None, str] = {None: "1"}
    words = [
        "".join(letters.setdefault(n, string.ascii_letters[len(letters) - 1]) for n in labels)
        for labels in [*operands, result]
    ]
    return f"{','.join(words[:-1])}->{words[-1]}"
