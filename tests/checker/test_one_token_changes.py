"""One token of a real dump is changed at a time. What is still equivalent must have a reason."""

from random import Random

import pytest
from support import ROOT, dump

import skerry
from skerry.checker.equivalence import check
from skerry.checker.semantics import exemptions
from skerry.ir.attributes import (
    ArrayAttr,
    DictAttr,
    IntegerAttr,
    StringAttr,
    SymbolRef,
    bool_attr,
)
from skerry.ir.records import CONSTANT
from skerry.ir.roles import role_of
from skerry.ir.types import I1, TensorType, tensor_type

TABLE = exemptions.ANYWHERE | exemptions.ON_STRUCTURE | exemptions.ON_CALLEES | exemptions.ON_COPIES
TABLE |= exemptions.ON_CONSTANTS
MARKERS = ("tf.NoOp", "tf.TPUReplicatedInput", "tf.TPUReplicatedOutput")
NAMES = ["jax_conds.mlir", "tpu_towers.cluster.mlir", "conds.regions.mlir", "saved_model.mlir"]
TRIES = 60


def other_value(value):
    if isinstance(value, IntegerAttr):
        is_bool = value.type is I1
        return bool_attr(not value.value) if is_bool else IntegerAttr(value.value + 1, value.type)
    if isinstance(value, StringAttr):
        return StringAttr(value.value + "x")
    if isinstance(value, ArrayAttr) and len(set(value.elements)) > 1:
        return ArrayAttr(value.elements[1:] + value.elements[:1])
    return None


def change_attribute(op, rng):
    name = rng.choice(list(op.attrs.entries) or [""])
    value = op.attrs.get(name)
    if isinstance(value, DictAttr) and value.entries:
        op.set_attr(name, value.updated({"added": StringAttr("x")}))
    elif other_value(value) is not None:
        op.set_attr(name, other_value(value))
    else:
        return None
    is_listed = name in TABLE or name in ("config", "config_proto", "arg_attrs", "res_attrs")
    is_placement = name == "device" and (op.record.has(CONSTANT) or in_tpu_cluster(op))
    return is_listed or is_placement or name == "sym_name" or op.name in MARKERS


def add_attribute(op, rng):
    op.set_attr("_added", StringAttr("x"))
    return op.name in MARKERS or op.name in ("tf_executor.yield", "tf_executor.fetch")


def change_symbol(op, rng):
    names = [name for name, value in op.attrs.entries.items() if isinstance(value, SymbolRef)]
    functions = [one.string_attr("sym_name") for one in op.enclosing("builtin.module").functions]
    if not names or op.attrs.get(names[0]).name == functions[-1]:
        return None
    op.set_attr(names[0], SymbolRef(functions[-1]))
    return False


def change_operand(op, rng):
    if not op.operands:
        return None
    at = rng.randrange(len(op.operands))
    old = op.operands[at]
    earlier = [value for one in op.block.ops if one.is_before(op) for value in one.results]
    others = [value for value in earlier + list(op.block.arguments) if value.type is old.type]
    others = [value for value in others if source_of(value) != source_of(old)]
    if not others:
        return None
    op.set_operand(at, rng.choice(others))
    return False


def change_type(op, rng):
    type = op.results[0].type if op.results else None
    if not isinstance(type, TensorType) or not type.shape or not type.shape[0] or role_of(type):
        return None
    op.results[0].type = tensor_type((type.shape[0] + 1, *type.shape[1:]), type.element)
    return False


def swap_regions(op, rng):
    if len(op.regions) < 2:
        return None
    for region in op.take_regions()[::-1]:
        op.add_region(region)
    return False


def source_of(value):
    """Equal for copies of a value, and for equal ops on them."""
    op = value.op
    if op is None or op.regions:
        return value
    forwarded = op.record.forwards and op.record.forwards(op, value.index)
    if forwarded:
        return source_of(forwarded)
    return (op.name, op.attrs, value.index, *[source_of(operand) for operand in op.operands])


def in_tpu_cluster(op):
    return op is not None and (op.name == "tf_device.cluster" or in_tpu_cluster(op.parent))


def live_module(name):
    """Without dead code, a change of which changes nothing."""
    return skerry.run(skerry.parse(dump(name)), "dce,symbol-dce")


@pytest.mark.parametrize("name", NAMES)
def test_a_change_is_equivalent_only_by_the_table(name):
    before, rng = live_module(name), Random(0)
    changes = [
        change_attribute,
        add_attribute,
        change_symbol,
        change_operand,
        change_type,
        swap_regions,
    ]
    caught, missed = 0, []
    while caught < TRIES:
        after, change = before.clone(), rng.choice(changes)
        op = rng.choice(after.descendants())
        is_excused = change(op, rng)
        # Nothing uses what the table's initializer returns.
        if (
            is_excused is None
            or is_excused
            or "initializer" in str(op.parent.attrs.get("sym_name"))
        ):
            continue
        try:
            skerry.verify(after)
        except skerry.Error:
            continue
        caught += 1
        if check(before, after, test=False):
            missed.append((change.__name__, op.name, op.line))
    assert not missed, str(missed)


def test_the_docs_list_the_whole_table():
    page = (ROOT / "docs" / "checking.md").read_text()
    assert [name for name in sorted(TABLE) if f"`{name}`" not in page] == []
