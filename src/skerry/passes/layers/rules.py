"""The rules that wrap each layer: what else must hold of a match, and what its composite says."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Sequence
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import FloatType, TensorType, element_type
from skerry.passes.layers import patterns
from skerry.passes.layers.axis_labels import AxisLabels, Labels
from skerry.rewrite.rewrite_rules import Match, Rule
from skerry.rewrite.wrapping import as_composite

LAYERS = ("attention", "layer_norm", "rms_norm", "softmax", "gelu")
"""In the order in which they are tried, since each may hold a later one."""

_MASKED_OUT = -1e4
"""A score that is set to this or less gets no weight."""

Attributes = dict[str, Any] | None
"""Those of a composite, or None if the match is not such a layer after all."""


def layer_rules(
    layers: Sequence[str], prefix: str, copy: bool, wrapped: set[Operation]
) -> list[Rule]:
    """The rules add the ops that they wrap to `wrapped`."""

    def rule(layer: str, pattern: Callable[..., Any], describe: Callable[..., Attributes]) -> Rule:
        def is_layer(match: Match, **variables: Any) -> bool:
            return describe(match, **variables) is not None

        def attributes(match: Match, **variables: Any) -> dict[str, Any]:
            wrapped.update(match.ops)
            return describe(match, **variables) or {}

        return Rule(pattern, as_composite(f"{prefix}.{layer}", attributes), is_layer, copy=copy)

    described: list[tuple[str, Callable[..., Any], Callable[..., Attributes]]] = [
        ("attention", patterns.attention, _attention),
        ("layer_norm", patterns.layer_norm, _norm),
        ("rms_norm", patterns.rms_norm, _norm),
        ("softmax", patterns.masked_softmax, _softmax),
        ("softmax", patterns.softmax, _softmax),
        ("gelu", patterns.tanh_gelu, lambda match, x: _gelu(match, True)),
        ("gelu", patterns.erf_gelu, lambda match, x: _gelu(match, False)),
    ]
    return [rule(*entry) for entry in described if entry[0] in layers]


def _gelu(match: Match, is_approximate: bool) -> Attributes:
    type = match.root.result.type
    is_static = isinstance(type, TensorType) and type.element_count is not None
    is_gelu = is_static and _converts_only_floats(match.ops)
    return {"approximate": is_approximate} if is_gelu else None


def _softmax(match: Match, x: Value, mask: Value | None = None) -> Attributes:
    axes = AxisLabels(match.ops)
    reduced = _reduced_axes(match, axes)
    if not reduced or not axes.knows(x):
        return None
    attributes = {"dimensions": _positions(axes.of_value(x), reduced)}
    if mask is None:
        return attributes
    if not axes.knows(mask):
        return None
    pairs = zip(axes.of_value(mask)[::-1], axes.of_value(x)[::-1], strict=False)
    lines_up = all(own in (None, other) for own, other in pairs)
    return {**attributes, "operands": ["x", "mask"]} if lines_up else None


def _norm(
    match: Match, x: Value, scale: Value | None, bias: Value | None, epsilon: float, count: float
) -> Attributes:
    axes = AxisLabels(match.ops)
    reduced = _reduced_axes(match, axes)
    if not reduced or not _has_labels(axes, x, axes.of_value(match.root.result)):
        return None
    dimensions = _positions(axes.of_value(x), reduced)
    assert isinstance(x.type, TensorType)
    if count != math.prod((x.type.shape or ())[axis] or 0 for axis in dimensions):
        return None
    own = [label for label in axes.of_value(x) if label in reduced]
    weights = {name: given for name, given in (("scale", scale), ("bias", bias)) if given}
    for given in weights.values():
        if not any(_has_labels(axes, given, own[first:]) for first in range(len(own))):
            return None
    return {"dimensions": dimensions, "epsilon": float(epsilon), "operands": ["x", *weights]}


def _attention(match: Match, **found: Any) -> Attributes:
    axes = AxisLabels(match.ops, splits_inputs=True)
    keys = _reduced_axes(match, axes)
    if len(keys) != 1 or (found["mask"] and found["fill"] > _MASKED_OUT) or found["divisor"] == 0:
        return None
    scores, output = found["scores"].op, found["output"].op
    key = next((n for n in (0, 1) if keys & set(axes.of_operand(scores, n))), 0)
    value = 1 - output.operands.index(found["weights"])
    if scores.operands[key] is not found["key"] or keys & set(axes.of_operand(scores, 1 - key)):
        return None
    if _dot_axes(axes, output, "contracting") != keys:
        return None
    if _dot_axes(axes, output, "batching") != _dot_axes(axes, scores, "batching"):
        return None
    layouts = {
        "query": axes.of_operand(scores, 1 - key),
        "key": axes.of_operand(scores, key),
        "value": axes.of_operand(output, value),
    }
    for name in filter(found.get, ("bias", "mask")):
        uses = [(op, n) for op, n in found[name].uses if op in match.ops and op is not scores]
        layouts[name] = axes.of_operand(*uses[0])
    factor = 1 if found["factor"] is None else found["factor"]
    return {
        "dimensions": _spelled([*layouts.values()], axes.of_value(match.root.result)),
        "operands": list(layouts),
        "scale": factor / (found["divisor"] or 1),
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
