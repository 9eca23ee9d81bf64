"""One canonical form for each op, whichever dialect, version or tuple layout it was written in."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final, final

from skerry.checker.semantics.exemptions import ANYWHERE, NEUTRAL_VALUES
from skerry.checker.semantics.old_forms import as_stablehlo, in_stablehlo
from skerry.checker.semantics.placement import PLACEMENT_ATTRIBUTES
from skerry.ir.attributes import UNIT, ArrayAttr, Attribute, DictAttr, OpaqueAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.elements import Blob, DenseAttr, ResourceAttr
from skerry.ir.records import record_for
from skerry.ir.symbols import map_symbol_references
from skerry.ir.types import (
    TensorType,
    TupleType,
    Type,
    leaf_types,
    tuple_type,
)

GENERATOR_FUNCTIONS: Final = ("init_func", "next_func", "finalize_func")
"""The functions of a `tf.GeneratorDataset`, in the order of the regions of its other form."""

_ANY_SYMBOL: Final = SymbolRef("symbol")
_DEFAULT_ELEMENTS: Final = {
    "base_dilations": "1",
    "lhs_dilation": "1",
    "rhs_dilation": "1",
    "window_dilations": "1",
    "window_strides": "1",
    "window_reversal": "false",
}


@final
class Canonicalizer:
    """Serves two modules. `paired_by_position` counts the elided constants that it paired."""

    def __init__(self, before: Module, after: Module) -> None:
        self.paired_by_position = 0
        self._modules = (before, after)
        self._has_calls: bool | None = None
        self._twins: dict[Blob, Blob] | None = None

    def has_stablehlo_calls(self) -> bool:
        """If so, MHLO's custom calls have no effects unless they say so, as XLA reads both."""
        if self._has_calls is None:
            self._has_calls = any(any(m.walk("stablehlo.custom_call")) for m in self._modules)
        return self._has_calls

    @property
    def depends_on_pair(self) -> bool:
        """Whether it has read some op in a way that holds only for these two modules."""
        return self.paired_by_position > 0 or self._has_calls is not None

    def move_on(self, before: Module, after: Module) -> None:
        """Serve another pair, unless it `depends_on_pair`."""
        self._modules, self._twins = (before, after), None

    def canonicalize(self, op: Operation) -> tuple[str, dict[str, object]]:
        """The name of `op` and the attributes that count, without placement or symbols' names."""
        name, attrs = op.name, op.attrs
        if op.dialect == "mhlo":
            name, attrs = as_stablehlo(op)
        elif name in ("tf.GeneratorDataset", "tf.GeneratorDatasetRegion"):
            restated = [*GENERATOR_FUNCTIONS, *[f"T{body}_args" for body in GENERATOR_FUNCTIONS]]
            name, attrs = "tf.GeneratorDataset", attrs.updated(dict.fromkeys(restated))
        specs = record_for(name).attributes
        is_hlo = op.dialect in ("mhlo", "stablehlo")
        spelled: dict[str, object] = {}
        for key, value in attrs.entries.items():
            spec = specs.get(key)
            text = "" if value.bulky else value.text
            if spec is not None and (spec.derived or text == spec.default):
                continue
            is_default = spec is not None and is_hlo and _is_hlo_default(op, key, value)
            is_placement = key in PLACEMENT_ATTRIBUTES and text[:1] in ('"', "t", "f")
            if not (is_default or is_placement or is_void(key, value)):
                spelled[key] = self.attribute(map_symbol_references(value, lambda _: _ANY_SYMBOL))
        if is_hlo:
            self._count_by_leaves(op, attrs, spelled)
        sharding = op.string_attr("mhlo.sharding")
        if sharding is not None:
            spelled["mhlo.sharding"] = leaf_shardings(sharding)
        return name, spelled

    def attribute(self, attribute: Attribute) -> object:
        if isinstance(attribute, ResourceAttr) and attribute.is_elided:
            return ("elided", attribute.type, self._twin(attribute.blob))
        if attribute.bulky and isinstance(attribute, ArrayAttr):
            return tuple([self.attribute(element) for element in attribute.elements])
        if attribute.bulky and isinstance(attribute, DictAttr):
            return tuple([(key, self.attribute(value)) for key, value in attribute.entries.items()])
        if not attribute.bulky and "mhlo." in attribute.text:
            return in_stablehlo(attribute)
        return attribute

    def _count_by_leaves(self, op: Operation, attrs: DictAttr, spelled: dict[str, object]) -> None:
        """Respell the attributes that follow the nesting of tuples."""
        aliases = attrs.get("output_operand_aliases")
        if isinstance(aliases, ArrayAttr):
            spelled["output_operand_aliases"] = self._aliased_leaves(op, aliases)
            if not spelled["output_operand_aliases"]:
                del spelled["output_operand_aliases"]
        layout = attrs.get("layout")
        if layout is not None and op.record.primitive == "infeed":
            spelled["layout"] = tuple(_leaf_layouts(layout))

    def _aliased_leaves(self, op: Operation, aliases: ArrayAttr) -> tuple[tuple[int, int], ...]:
        from skerry.dialects.hlo.structs import fields

        results = op.result_types
        outputs = results[0] if len(results) == 1 else tuple_type(results)
        pairs: list[tuple[int, int]] = []
        for alias in aliases.elements:
            if isinstance(alias, OpaqueAttr):
                said = fields(alias)
                path = [said["operand_index"], *said["operand_tuple_indices"]]
                sources = leaf_range(tuple_type(op.operand_types), path)
                targets = leaf_range(outputs, said["output_tuple_indices"])
                pairs.extend(zip(targets, sources, strict=False))
        return tuple(sorted(pairs))

    def _twin(self, blob: Blob) -> Blob:
        """The constant of the first module that an elided constant stands for."""
        if self._twins is None:
            self._twins = self._pair_elided()
        return self._twins.get(blob, blob)

    def _pair_elided(self) -> dict[Blob, Blob]:
        before, after = _elided_constants(self._modules[0]), _elided_constants(self._modules[1])
        waiting: dict[tuple[str, Type], list[Blob]] = {}
        for blob in reversed(list(before)):
            if blob not in after:
                waiting.setdefault((blob.name, before[blob]), []).append(blob)
        twins: dict[Blob, Blob] = {}
        for blob, type in after.items():
            candidates = waiting.get((blob.name, type))
            if candidates and blob not in before:
                twins[blob] = candidates.pop()
        self.paired_by_position = len(twins)
        return twins


def is_void(name: str, value: Attribute) -> bool:
    """Whether an attribute says nothing, wherever it stands."""
    return name in ANYWHERE or (name in NEUTRAL_VALUES and NEUTRAL_VALUES[name] == value.text)


def _is_hlo_default(op: Operation, name: str, value: Attribute) -> bool:
    """Defaults that depend on the op's types, so that no record can spell them."""
    if name in _DEFAULT_ELEMENTS:
        listed = value.text.partition(":")[2].rstrip(">").replace(",", " ").split()
        return value.text.startswith("array") and set(listed) <= {_DEFAULT_ELEMENTS[name]}
    if name == "precision_config" and isinstance(value, ArrayAttr):
        return all("DEFAULT" in element.text for element in value.elements)
    if name in ("padding", "replica_groups") and isinstance(value, DenseAttr):
        return value.count == 0 or (name == "padding" and not any(value.data))
    if name == "compare_type":
        type = op.operands[0].type
        element = type.element.text if isinstance(type, TensorType) else ""
        is_unsigned = element == "i1" or element.startswith("ui")
        usual = "UNSIGNED" if is_unsigned else "SIGNED" if element[:1] == "i" else "FLOAT"
        return value.text.endswith((f" {usual}>", " NOTYPE>"))
    return name == "broadcast_dimensions" and value.text == "array<i64>"


def leaf_range(type: Type, path: Sequence[int]) -> range:
    """The leaves of the element that `path` leads to in nested tuples."""
    start = 0
    for index in path:
        if not isinstance(type, TupleType) or not 0 <= index < len(type.elements):
            return range(0)
        start += len(leaf_types(type.elements[:index]))
        type = type.elements[index]
    return range(start, start + len(leaf_types([type])))


def _elided_constants(module: Module) -> dict[Blob, Type]:
    found: dict[Blob, Type] = {}
    waiting: list[Attribute] = [op.attrs for op in [module, *module.descendants()]]
    waiting.reverse()
    while waiting:
        attribute = waiting.pop()
        if isinstance(attribute, ResourceAttr) and attribute.is_elided:
            found.setdefault(attribute.blob, attribute.type)
        elif attribute.bulky and isinstance(attribute, ArrayAttr):
            waiting.extend(attribute.elements[::-1])
        elif attribute.bulky and isinstance(attribute, DictAttr):
            waiting.extend(list(attribute.entries.values())[::-1])
    return found


def _leaf_layouts(layout: Attribute) -> list[str]:
    """The layouts of an infeed's tensors. Those of scalars and tokens say nothing."""
    if not isinstance(layout, ArrayAttr) or not layout.elements:
        return []
    if all(isinstance(element, ArrayAttr) or element is UNIT for element in layout.elements):
        return [leaf for element in layout.elements for leaf in _leaf_layouts(element)]
    return [layout.text]


def leaf_shardings(sharding: str) -> tuple[str, ...]:
    """The shardings in `{{a}, {b}}`, or just one if they are all equal."""
    nested = re.fullmatch(r"\{\s*\{(.*)\}\s*\}", sharding, re.DOTALL)
    if nested is None:
        return (sharding,)
    leaves = ["{" + leaf + "}" for leaf in re.split(r"\}\s*,\s*\{", nested[1])]
    return tuple(leaves[:1] if len(set(leaves)) == 1 else leaves)
