"""The records of `tf` ops, each made from its line of `facts.tsv` when the op is first seen."""

from __future__ import annotations

import os
from functools import cache, partial
from typing import Final

from skerry.dialects.segments import RESULT_SEGMENTS
from skerry.dialects.tf.effects import parse_effects
from skerry.dialects.tf.rules import add_rules
from skerry.dialects.tf.upgrades import upgrade_for
from skerry.ir.attributes import DenseArrayAttr
from skerry.ir.core import Operation
from skerry.ir.records import COMMUTATIVE, CONSTANT, TERMINATOR, OpRecord, register_factory

_TRAITS: Final = {"": 0, "commutative": COMMUTATIVE, "constant": CONSTANT, "terminator": TERMINATOR}


@cache
def _facts() -> str:
    with open(os.path.join(os.path.dirname(__file__), "facts.tsv"), encoding="ascii") as file:
        return file.read()


def _make_record(name: str) -> OpRecord | None:
    facts, short_name = _facts(), name.partition(".")[2]
    start = facts.find(f"\n{short_name}\t") + 1
    if not start or not short_name.isidentifier():
        return None
    _, effects, *columns = facts[start : facts.index("\n", start)].split("\t")
    if not columns:
        # Only the op registry knows it, so MLIR holds it to no rules.
        return OpRecord(name, regions=None, effects=parse_effects(effects))
    operands, results, trait, properties, result_names = [*columns, "", "", ""][:5]
    record = OpRecord(
        name,
        traits=_TRAITS[trait],
        operands=None if operands == "*" else int(operands),
        results=None if results == "*" else int(results),
        inherent=properties.split(",") if properties else (),
        effects=parse_effects(effects),
        result_names=partial(_name_results, result_names.split(",")) if result_names else None,
    )
    record.upgrade = upgrade_for(record)
    add_rules(record)
    return record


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
