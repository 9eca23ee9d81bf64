"""One spelling for each op, whichever dialect, version or tuple layout it was written in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.checker.devices import PLACEMENT_ATTRIBUTES
from skerry.checker.terms import Terms
from skerry.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRef,
)
from skerry.ir.core import Module, Operation
from skerry.ir.elements import Blob, ResourceAttr
from skerry.ir.symbols import map_symbol_references
from skerry.ir.types import Type, leaf_types, tuple_type

GENERATOR_FUNCTIONS: Final = ("init_func", "next_func", "finalize_func")
"""The functions of a `tf.GeneratorDataset`, in the order of the regions of its other form."""

_ANY_SYMBOL: Final = SymbolRef("function")


@final
class Speller:
    """Spells the ops of two modules. `paired_by_position` counts elided constants so paired."""

    def __init__(self, terms: Terms, before: Module, after: Module) -> None:
        self.paired_by_position = 0
        self._terms = terms
        self._modules = (before, after)
        self._twins: dict[Blob, Blob] | None = None

    def spell(self, op: Operation) -> tuple[str, dict[str, object]]:
        """The name of `op` and its attributes, without placement and the names of symbols."""
        name, attrs = op.name, op.attrs
        if op.dialect == "mhlo":
            from skerry.dialects.hlo.conversion import stablehlo_form

            name, attrs = stablehlo_form(op) or (name, attrs)
        elif name == "arith.constant":
            name = "stablehlo.constant"
        elif name in ("tf.GeneratorDataset", "tf.GeneratorDatasetRegion"):
            restated = [*GENERATOR_FUNCTIONS, *[f"T{each}_args" for each in GENERATOR_FUNCTIONS]]
            name, attrs = "tf.GeneratorDataset", attrs.updated(dict.fromkeys(restated))
        if name.endswith("hlo.unary_einsum"):
            config = StringAttr("," + (op.string_attr("einsum_config") or ""))
            name, attrs = "stablehlo.einsum", attrs.updated({"einsum_config": config})
        spelled = {
            key: self.attribute(value)
            for key, value in attrs.entries.items()
            if key not in PLACEMENT_ATTRIBUTES
        }
        if op.dialect in ("mhlo", "stablehlo"):
            self._count_by_leaves(op, attrs, spelled)
        return name, spelled

    def attribute(self, attribute: Attribute) -> object:
        if isinstance(attribute, ResourceAttr) and attribute.is_elided:
            return ("elided", attribute.type, self._twin(attribute.blob))
        if attribute.bulky and isinstance(attribute, ArrayAttr):
            return tuple([self.attribute(each) for each in attribute.elements])
        if attribute.bulky and isinstance(attribute, DictAttr):
            return tuple([(key, self.attribute(each)) for key, each in attribute.entries.items()])
        if not attribute.bulky and "mhlo." in attribute.text:
            from skerry.dialects.hlo.conversion import stablehlo_attribute

            attribute = stablehlo_attribute(attribute)
        return map_symbol_references(attribute, lambda _: _ANY_SYMBOL)

    def _count_by_leaves(self, op: Operation, attrs: DictAttr, spelled: dict[str, object]) -> None:
        """Respell the attributes that follow the nesting of tuples."""
        aliases = attrs.get("output_operand_aliases")
        if isinstance(aliases, ArrayAttr):
            spelled["output_operand_aliases"] = self._aliased_leaves(op, aliases)
            if not spelled["output_operand_aliases"]:
                del spelled["output_operand_aliases"]
        layout = attrs.get("layout")
        if layout is not None and op.name.endswith(".infeed"):
            spelled["layout"] = tuple(_leaf_layouts(layout))
        sharding = op.string_attr("mhlo.sharding")
        if sharding is not None:
            spelled["mhlo.sharding"] = _leaf_shardings(sharding)

    def _aliased_leaves(self, op: Operation, aliases: ArrayAttr) -> tuple[tuple[int, int], ...]:
        from skerry.dialects.hlo.structs import fields

        results = op.result_types
        outputs = results[0] if len(results) == 1 else tuple_type(results)
        pairs: list[tuple[int, int]] = []
        for alias in aliases.elements:
            if isinstance(alias, OpaqueAttr):
                said = fields(alias)
                path = [said["operand_index"], *said["operand_tuple_indices"]]
                sources = self._terms.leaf_range(tuple_type(op.operand_types), path)
                targets = self._terms.leaf_range(outputs, said["output_tuple_indices"])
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


def spell_leaf_types(types: Sequence[Type]) -> tuple[Type, ...]:
    leaves = leaf_types(types)
    if any("mhlo." in leaf.text for leaf in leaves):
        from skerry.dialects.hlo.conversion import stablehlo_type

        return tuple([stablehlo_type(leaf) for leaf in leaves])
    return tuple(leaves)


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
    if all(isinstance(each, ArrayAttr) or each is UNIT for each in layout.elements):
        return [leaf for each in layout.elements for leaf in _leaf_layouts(each)]
    return [layout.text]


def _leaf_shardings(sharding: str) -> tuple[str, ...]:
    """The shardings in `{{a}, {b}}`, or just one if they are all equal."""
    if not sharding.startswith("{{"):
        return (sharding,)
    leaves = ["{" + each + "}" for each in sharding[2:-2].split("}, {")]
    return tuple(leaves[:1] if len(set(leaves)) == 1 else leaves)
