"""What becomes of attributes that count operands and results when tuples give way to leaves."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.structs import fields, struct_attr
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, IntegerAttr, OpaqueAttr, TypeAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.functions import argument_attrs, dictionary_array, result_attrs, signature_of
from skerry.ir.types import TupleType, Type, function_type, leaf_types
from skerry.passes.hlo.support.infeed_layouts import INFEEDS, written_layouts
from skerry.passes.hlo.support.shardings import SHARDING, leaf_shardings
from skerry.rewrite.tuples import leaf_positions

_ALIASES = "output_operand_aliases"
_ALIASED_RESULT = "tf.aliasing_output"
_REPLICATION = "mhlo.parameter_replication"


def flat_op_attrs(op: Operation) -> DictAttr:
    """The attributes of `op` once it takes and gives leaves."""
    changes: dict[str, Attribute | None] = {}
    operands, results = op.operand_types, op.result_types
    if _ALIASES in op.attrs:
        changes[_ALIASES] = _flat_aliases(op)
    if op.name in INFEEDS and "layout" in op.attrs:
        changes["layout"] = ArrayAttr(layout for _, layout in written_layouts(op))
    for name, types in (("operand_layouts", operands), ("result_layouts", _outputs(results))):
        if name in op.attrs:
            changes[name] = _flat_layouts(op, name, types)
    for name, types in (("arg_attrs", operands), ("res_attrs", results)):
        listed = op.attrs.get(name)
        if isinstance(listed, ArrayAttr):
            dictionaries = [each for each in listed.elements if isinstance(each, DictAttr)]
            changes[name] = dictionary_array(_leaf_dictionaries(op, dictionaries, types))
    # Several results share a tuple's sharding, but a lone result has its own.
    sharding = op.attrs.get(SHARDING)
    if sharding is not None and len(leaf_types(results)) == 1:
        changes[SHARDING] = (leaf_shardings(sharding, 1) or [sharding])[0]
    return op.attrs.updated(changes)


def flat_function_attrs(function: Operation) -> DictAttr:
    """The attributes of `function` once it takes and gives leaves, its new type among them."""
    signature = signature_of(function)
    inputs, results = signature.inputs, signature.results
    old = argument_attrs(function)
    arguments = _leaf_dictionaries(function, old, inputs)
    for position, result in _aliased_results(function, old).items():
        arguments[position] = arguments[position].updated({_ALIASED_RESULT: result})
    outputs = _leaf_dictionaries(function, result_attrs(function), results)
    return function.attrs.updated(
        {
            "function_type": TypeAttr(function_type(leaf_types(inputs), leaf_types(results))),
            "arg_attrs": dictionary_array(arguments),
            "res_attrs": dictionary_array(outputs),
        }
    )


def _outputs(results: Sequence[Type]) -> Sequence[Type]:
    """What an output index counts: to XLA several results are one tuple."""
    only = results[0] if len(results) == 1 else None
    return only.elements if isinstance(only, TupleType) else results


def _flat_aliases(op: Operation) -> ArrayAttr:
    """An alias for each pair of leaves, since an alias may join whole tuples."""
    inputs, outputs = leaf_positions(op.operand_types), leaf_positions(_outputs(op.result_types))
    has_many_results = len(outputs[()]) > 1
    aliases = []
    for alias in op.attr(_ALIASES, ArrayAttr).elements:
        if not isinstance(alias, OpaqueAttr):
            raise op.error(f"attribute '{_ALIASES}' must hold aliases, not {clip(alias.text)}")
        old = fields(alias)
        given = inputs.get((old["operand_index"], *old["operand_tuple_indices"]))
        taken = outputs.get(tuple(old["output_tuple_indices"]))
        if given is None or taken is None or len(given) != len(taken):
            raise op.error(f"has an alias that does not fit its types: {alias.text}")
        for operand, result in zip(given, taken, strict=True):
            new = {
                "output_tuple_indices": [result] if has_many_results else [],
                "operand_index": operand,
                "operand_tuple_indices": [],
            }
            aliases.append(struct_attr(alias.name, new))
    return ArrayAttr(aliases)


def _flat_layouts(op: Operation, name: str, types: Sequence[Type]) -> ArrayAttr:
    layouts = _array_leaves(op.attr(name, ArrayAttr))
    count = len(leaf_types(types))
    if len(layouts) != count:
        raise op.error(f"attribute '{name}' has {len(layouts)} layouts for {count} values")
    return ArrayAttr(layouts)


def _array_leaves(attribute: Attribute) -> list[Attribute]:
    if not isinstance(attribute, ArrayAttr):
        return [attribute]
    return [leaf for element in attribute.elements for leaf in _array_leaves(element)]


def _leaf_dictionaries(
    op: Operation, dictionaries: Sequence[DictAttr], types: Sequence[Type]
) -> list[DictAttr]:
    if len(dictionaries) != len(types):
        raise op.error(f"has {len(dictionaries)} attribute dictionaries for {len(types)} values")
    leaves: list[DictAttr] = []
    for attrs, type in zip(dictionaries, types, strict=True):
        leaves += _share_out(op, attrs, type) if isinstance(type, TupleType) else [attrs]
    return leaves


def _share_out(op: Operation, attrs: DictAttr, type: TupleType) -> list[DictAttr]:
    """`attrs` for each leaf of `type`, with its own entry of those that list one per leaf."""
    count = len(leaf_types([type]))
    shares: dict[str, Sequence[Attribute]] = {}
    sharding, replication = attrs.get(SHARDING), attrs.get(_REPLICATION)
    if sharding is not None:
        shardings = leaf_shardings(sharding, count)
        if shardings is None:
            raise op.error(f"has a sharding that does not fit {clip(type.text)}: {sharding.text}")
        shares[SHARDING] = shardings
    if isinstance(replication, ArrayAttr) and len(replication.elements) == count:
        shares[_REPLICATION] = [ArrayAttr([each]) for each in replication.elements]
    return [
        attrs.updated({name: entries[leaf] for name, entries in shares.items()})
        for leaf in range(count)
    ]


def _aliased_results(function: Operation, arguments: list[DictAttr]) -> dict[int, IntegerAttr]:
    """For each leaf argument that donates its buffer, the leaf result that gets it."""
    signature = signature_of(function)
    inputs, outputs = leaf_positions(signature.inputs), leaf_positions(_outputs(signature.results))
    aliased = {}
    for index, attrs in enumerate(arguments):
        result = attrs.get(_ALIASED_RESULT)
        if isinstance(result, IntegerAttr):
            is_whole = signature.results == (signature.inputs[index],)
            given, taken = inputs[(index,)], outputs.get(() if is_whole else (result.value,))
            if taken is None or len(given) != len(taken):
                raise function.error(f"argument {index} cannot alias result {result.value}")
            for argument, leaf in zip(given, taken, strict=True):
                aliased[argument] = IntegerAttr(leaf, result.type)
    return aliased
