"""The records of `tf` ops, each made from its line of `facts.tsv` when the op is first seen."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Final

from skerry.dialects.tf.interfaces import STATE_OWNERS, add_interfaces, may_own_state
from skerry.dialects.tf.rules import add_rules
from skerry.dialects.tf.traits import add_traits
from skerry.ir.attributes import (
    FALSE,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    IntegerAttr,
    StringAttr,
)
from skerry.ir.core import Operation
from skerry.ir.records import (
    COMMUTATIVE,
    CONSTANT,
    PURE,
    TERMINATOR,
    UNREGISTERED,
    Effect,
    FlopRule,
    OpRecord,
    register_factory,
    register_lister,
)
from skerry.ir.schema import AttributeKind, AttributeSpec, ValueSpec
from skerry.syntax.custom import OpState
from skerry.syntax.segments import (
    OPERAND_SEGMENTS,
    RESULT_SEGMENTS,
    set_operand_segments,
    upgrade_segments,
)

_TRAITS: Final = {"": 0, "commutative": COMMUTATIVE, "constant": CONSTANT, "terminator": TERMINATOR}


@cache
def _facts() -> str:
    with open(os.path.join(os.path.dirname(__file__), "facts.tsv"), encoding="utf-8") as file:
        return file.read()


def op_names() -> list[str]:
    return [line.partition("\t")[0] for line in _facts().splitlines() if line[0] != "#"]


def _make_record(name: str) -> OpRecord:
    facts, short_name = _facts(), name.partition(".")[2]
    start = facts.find(f"\n{short_name}\t") + 1
    if not start or not short_name.isidentifier():
        return OpRecord(name, traits=UNREGISTERED, regions=None, owns_state=may_own_state)
    columns = facts[start : facts.index("\n", start)].split("\t")[1:] + [""] * 9
    effects, state, inputs, outputs, attributes = columns[:5]
    operands, results, trait, properties, result_names = columns[5:10]
    record = OpRecord(
        name,
        traits=_TRAITS[trait],
        operands=int(operands) if operands.isdigit() else None,
        results=int(results) if results.isdigit() else None,
        # An op without counts is in the op registry alone, and MLIR holds it to no rules.
        regions=0 if operands else None,
        attributes=_attributes(attributes, properties.split(",") if properties else []),
        owns_state=STATE_OWNERS.get(state),
        effects=_effects(effects),
        result_names=partial(_name_results, result_names.split(",")) if result_names else None,
    )
    record.inputs, record.outputs = _values(inputs), _values(outputs)
    record.upgrade = upgrade_for(record)
    add_interfaces(record)
    add_rules(record)
    add_traits(record)
    record.find_flops = _flop_rule
    return record


def _attributes(text: str, properties: list[str]) -> list[AttributeSpec]:
    """Between semicolons: `name:kind`, then `~` if derived, `?` if optional, or `=default`."""
    specs = {}
    for entry in filter(None, text.split(";")):
        head, has_default, default = entry.partition("=")
        name, _, kind = head.partition(":")
        specs[name] = AttributeSpec(
            name,
            AttributeKind(kind.rstrip("~?")),
            default=default if has_default else None,
            required=not has_default and kind.isalpha(),
            derived=kind.endswith("~"),
            inherent=name in properties,
        )
    return [*specs.values(), *[AttributeSpec(name) for name in properties if name not in specs]]


def _values(text: str) -> tuple[ValueSpec, ...]:
    """Between commas: `name:TYPE`, with `COUNT*` before a run and `&` before a reference."""
    specs = []
    for entry in filter(None, text.split(",")):
        name, _, described = entry.partition(":")
        count, _, type = described.rpartition("*")
        specs.append(ValueSpec(name, type.lstrip("&"), count, type.startswith("&")))
    return tuple(specs)


def _effects(text: str) -> tuple[Effect, ...] | None:
    """`pure`, `unknown`, or between commas: an action, a kind, and perhaps a slice or attribute."""
    if text in ("pure", "unknown"):
        return PURE if text == "pure" else None
    return tuple([_effect(*effect.split()) for effect in text.split(",")])


def _effect(action: str, kind: str, where: str = "") -> Effect:
    start, colon, stop = where.partition(":")
    if colon:
        return Effect(action, kind, slice(int(start), int(stop) if stop else None))
    return Effect(action, kind, instance=where or None)


def _name_results(names: list[str], op: Operation) -> list[tuple[int, str]]:
    """Groups marked `*` share the results that the others leave, unless an attribute sizes them."""
    stated = op.attrs.get(RESULT_SEGMENTS)
    if isinstance(stated, DenseArrayAttr) and len(stated.values) == len(names):
        sizes = list(stated.values)
    else:
        variadic = sum([name.endswith("*") for name in names])
        share = (len(op.results) - len(names) + variadic) // max(variadic, 1)
        sizes = [share if name.endswith("*") else 1 for name in names]
    groups, start = [], 0
    for index, size in enumerate(sizes):
        if size > 0:
            groups.append((start, names[index].removesuffix("*")))
            start += size
    return groups


register_factory("tf", _make_record)
register_lister("tf", lambda: re.findall(r"(?m)^\w+", _facts()))


# What changes in a `tf` op as it is read: defaults are filled in, and old attributes replaced.


_EMPTY: Final = StringAttr("")

# The few defaults that TensorFlow writes into an op when it parses it.
_DEFAULTS: Final[dict[str, dict[str, Attribute]]] = {
    "tf.IfrtLoadVariable": {"used_by_host": FALSE},
    "tf.StringFormat": {"placeholder": StringAttr("%s"), "strtemplate": StringAttr("%s")},
    "tf.TPUCompileMlirAndExecute": {"mlir_module": _EMPTY},
    "tf.VarHandleOp": {"container": _EMPTY, "shared_name": _EMPTY},
    "tf.XlaHostCompute": {"recv_key": _EMPTY, "send_key": _EMPTY},
    "tf.XlaLocalSparseDenseMatmul": {"pad_value": IntegerAttr(2**31 - 1)},
    "tf.XlaSharding": {"sharding": _EMPTY},
}

# Before these ops joined the dialect, a list of types or a count gave the size of each group.
_GROUP_SIZES: Final = {
    "tf.BatchFunction": ("Tin", "Tcaptured"),
    "tf.GeneratorDataset": ("Tinit_func_args", "Tnext_func_args", "Tfinalize_func_args"),
    "tf.SendTPUEmbeddingGradients": ("N", "NN"),
    "tf.XlaLaunch": ("Tconstants", "Targs", "Nresources"),
    "tf.XlaVariadicReduceV2": ("T", "T"),
    "tf._XlaCompile": ("Tconstants", "Targs", "Nresources"),
}


def upgrade_for(record: OpRecord) -> Callable[[OpState], None] | None:
    has_segments = OPERAND_SEGMENTS in record.inherent or RESULT_SEGMENTS in record.inherent
    return _upgrade if has_segments or record.name in _DEFAULTS else None


def _upgrade(state: OpState) -> None:
    upgrade_segments(state)
    if OPERAND_SEGMENTS not in state.attrs and state.record.name in _GROUP_SIZES:
        sizes = [_group_size(state.attrs.get(name)) for name in _GROUP_SIZES[state.record.name]]
        if sum(sizes) == len(state.operands):
            set_operand_segments(state, sizes)
    for name, value in _DEFAULTS.get(state.record.name, {}).items():
        if name not in state.attrs:
            state.set_attr(name, value)


def _group_size(stated: Attribute | None) -> int:
    if isinstance(stated, ArrayAttr):
        return len(stated.elements)
    return stated.value if isinstance(stated, IntegerAttr) else 0


def _flop_rule(record: OpRecord) -> FlopRule | None:
    from skerry.dialects.tf.costs import flop_rule

    return flop_rule(record)
