"""What the tuple passes share: a list of ops and functions to flatten, checked before it is run."""

from __future__ import annotations

import re
from collections.abc import Sequence

from skerry.analysis.calls import CallGraph
from skerry.dialects.hlo.structs import fields, struct_attr
from skerry.ir.attributes import (
    ArrayAttr,
    Attribute,
    DictAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    TypeAttr,
)
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import clip
from skerry.ir.dialect import dialect_named, dialect_of
from skerry.ir.functions import argument_attrs, dictionary_array, result_attrs, signature_of
from skerry.ir.strings import from_bytes
from skerry.ir.types import TupleType, Type, function_type, leaf_types
from skerry.passes.hlo.infeed_layouts import INFEEDS, written_layouts
from skerry.rewrite.tuples import (
    flatten_arguments,
    flatten_op,
    flatten_operands,
    has_tuples,
    leaf_positions,
)
from skerry.syntax.protos import parse_proto

HLO_DIALECTS = frozenset({"mhlo", "stablehlo"})


def hlo_names(*names: str) -> list[str]:
    return [f"{dialect}.{name}" for dialect in sorted(HLO_DIALECTS) for name in names]


CONDITIONALS = hlo_names("if", "case")


class Flattening:
    """Adding raises the errors that there are to find, and only `apply` changes the module."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._ops: dict[Operation, DictAttr] = {}
        self._functions: dict[Operation, DictAttr] = {}
        self._calls = CallGraph(module)

    def add_op(self, op: Operation) -> None:
        if _has_tuples(op):
            self._ops[op] = flat_op_attrs(op)

    def add_function(self, function: Operation) -> Operation | None:
        """Add `function` and its calls, or give a user that needs its signature as it is."""
        signature = signature_of(function)
        if not has_tuples(signature.inputs + signature.results):
            return None
        users = self._calls.callers(function)
        for user in users:
            if user.record.call is None or self._calls.bodies(user) != [function]:
                return user
        self._functions[function] = flat_function_attrs(function)
        for call in users:
            self.add_op(call)
        return None

    def apply(self) -> None:
        if not self._ops and not self._functions:
            return
        is_stable = next(self._module.walk("stablehlo.*"), None) is not None
        dialect = dialect_named("stablehlo" if is_stable else "mhlo")
        for function, attrs in self._functions.items():
            function.attrs = attrs
            if function.regions[0].blocks:
                flatten_arguments(function.body, dialect)
        for op in self._ops:
            if op.name in CONDITIONALS:
                capture_branch_operands(op)
        for op, attrs in self._ops.items():
            flatten_op(op, attrs, dialect_of(op) if op.dialect in HLO_DIALECTS else dialect)
        for function in self._functions:
            for block in function.regions[0].blocks:
                if block.terminator.name == "func.return":
                    flatten_operands(block.terminator, dialect)


def _has_tuples(op: Operation) -> bool:
    """Whether a tuple goes into or comes out of `op` or one of its regions."""
    values = [*op.operands, *op.results]
    for region in op.regions:
        for block in region.blocks:
            values += block.arguments + (block.last.operands if block.last else ())
    return has_tuples([value.type for value in values])


def capture_branch_operands(op: Operation) -> None:
    """Turn an old `if` or `case`, which hands each branch an operand, into today's form."""
    for region, operand in zip(op.regions, op.operands[1:], strict=False):
        for argument in region.entry.arguments:
            argument.replace_uses_with(operand)
        region.entry.erase_arguments(region.entry.arguments)
    op.set_operands(op.operands[:1])


# What becomes of attributes that count operands and results when tuples give way to leaves.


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
            dictionaries = [element for element in listed.elements if isinstance(element, DictAttr)]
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
        shares[_REPLICATION] = [ArrayAttr([element]) for element in replication.elements]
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


# The `mhlo.sharding` of a tuple, which lists one sharding for each leaf.


SHARDING = "mhlo.sharding"


def leaf_shardings(sharding: Attribute, count: int) -> list[Attribute] | None:
    """The sharding of each of `count` leaves, or None if it lists another number."""
    members = _members(sharding.value) if isinstance(sharding, StringAttr) else None
    if members is None or not count:
        return [sharding] * count
    return [StringAttr(member) for member in members] if len(members) == count else None


def _members(text: str) -> list[str] | None:
    if re.match(r"\s*\{\s*\{", text):
        return _text_members(text)
    if text.lstrip().startswith("{"):
        return None
    try:  # Until 2023 a sharding was a serialized proto.
        sharding = parse_proto("xla.OpSharding", text)
    except ValueError:
        return None
    members = [from_bytes(member.SerializeToString()) for member in sharding.tuple_shardings]
    return members if sharding.type == sharding.TUPLE else None


def _text_members(text: str) -> list[str]:
    members, depth, start = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[{}]', text):
        if token[0] == "{":
            depth += 1
            if depth == 2:
                start = token.start()
        elif token[0] == "}":
            depth -= 1
            if depth == 1:
                members.append(text[start : token.end()])
    return members
