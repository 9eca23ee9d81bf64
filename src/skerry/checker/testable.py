"""The differences that no test excuses, because a run on the CPU would not show them."""

from __future__ import annotations

from collections import Counter
from typing import Final

from skerry.checker.exemptions import ON_CONSTANTS
from skerry.checker.subgraphs import Cut, Cutter
from skerry.checker.terms import Kind, Label, Terms
from skerry.ir.elements import DenseAttr
from skerry.ir.records import record_for
from skerry.ir.types import FloatType, element_type

_HINTS: Final = ("algorithm", "precision_config", "result_accuracy")
"""Attributes that the CPU ignores, besides those that an op's record does not list."""

_DIRECTIVES: Final = (
    "stablehlo.optimization_barrier",
    "stablehlo.reduce_precision",
    "tf.XlaOptimizationBarrier",
    "tf.XlaReducePrecision",
    "tf.XlaSharding",
)
"""Ops that give their operand, up to rounding, and are there for what they tell a compiler."""

_SLIGHT: Final = 1e-3


def only_arithmetic_differs(terms: Terms, cut: Cut, cutter: Cutter) -> bool:
    """Whether both sides have the same devices, shardings, barriers and precisions."""
    places = {
        terms.label_of(term).where[:5]
        for term in set(cut.olds) ^ set(cut.news)
        if terms.kind(term) is Kind.OP
    }
    return (
        len(places) <= 1
        and _marks(terms, cut.olds, cutter) == _marks(terms, cut.news, cutter)
        and _narrowest_floats(cut.olds, cut, cutter) == _narrowest_floats(cut.news, cut, cutter)
    )


def is_slip(terms: Terms, cut: Cut) -> bool:
    """Whether the ops are the same but for one constant or attribute, or for slight nudges."""
    olds, news = [Counter(map(terms.label_of, side)) for side in (cut.olds, cut.news)]
    lost = [label for label in olds if label not in news]
    gained = [label for label in news if label not in olds]
    if not lost or len(lost) != len(gained) or len(cut.olds) != len(cut.news):
        return False
    if len(lost) > 1:
        return all(any(_are_close(old, new) for new in gained) for old in lost)
    old, new = lost[0], gained[0]
    types = {getattr(_value(label), "type", None) for label in (old, new)}
    return old.name == new.name and old.kind is not Kind.RESULT and len(types) == 1


def _marks(terms: Terms, side: list[int], cutter: Cutter) -> set[object]:
    marks: set[object] = set()
    for term in side:
        label = terms.label_of(term)
        if label.name in _DIRECTIVES:
            marks.add((label.name, label.detail))
        elif label.kind is not Kind.RESULT:
            listed = (
                {"value"} if label.kind is Kind.CONSTANT else {*record_for(label.name).attributes}
            )
            if not cutter.depends_on(term) or cutter.stated_shape(term) is not None:
                listed |= ON_CONSTANTS
            marks.update(one for one in label.detail if one[0] not in listed or one[0] in _HINTS)
    return marks


def _narrowest_floats(side: list[int], cut: Cut, cutter: Cutter) -> set[FloatType]:
    """These set the tolerance of a test, which would hide that a rounding to one is gone."""
    varying = [term for term in side + cut.inputs if cutter.depends_on(term)]
    types = [cutter.type_of(term, cut) for term in [*varying, cut.pair[0]]]
    elements = [element_type(type) for type in types if type is not None]
    floats = {element for element in elements if isinstance(element, FloatType)}
    return {one for one in floats if all(one.width <= other.width for other in floats)}


def _value(label: Label) -> object:
    return dict(label.detail).get("value") if label.kind is Kind.CONSTANT else None


def _are_close(old: Label, new: Label) -> bool:
    first, second = _value(old), _value(new)
    if not isinstance(first, DenseAttr) or not isinstance(second, DenseAttr):
        return False
    if first.type is not second.type or not isinstance(first.type.element, FloatType):
        return False
    import numpy as np

    from skerry.ir.arrays import to_array

    return bool(np.allclose(to_array(first), to_array(second), rtol=_SLIGHT, atol=0))
