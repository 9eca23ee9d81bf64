"""Nothing can be built so deep that walking it would overflow the stack."""

import pytest

import skerry
from skerry.ir.attributes import UNIT, ArrayAttr, DictAttr
from skerry.ir.core import Block, Region, create_op
from skerry.ir.limits import MAX_BUILT_NESTING
from skerry.ir.locations import UNKNOWN_LOCATION, Location
from skerry.ir.types import F32, dialect_type, function_type, tensor_type, tuple_type


def holder():
    return create_op("my.op", regions=[Region(Block())])


def wrapped(op):
    outer = holder()
    outer.body.append(op)
    return outer


def appended_to(op):
    inner = holder()
    op.body.append(inner)
    return inner


def given_a_region(op):
    inner = create_op("my.op")
    op.add_region(Region(Block())).entry.append(inner)
    return inner


def given_a_block(op):
    inner = create_op("my.op", regions=[Region()])
    op.regions[0].append(Block()).append(inner)
    return inner


@pytest.mark.parametrize(
    ("what", "start", "nest"),
    [
        ("types", lambda: F32, lambda type: tuple_type([type])),
        ("types", lambda: F32, lambda type: tensor_type([], type)),
        ("types", lambda: F32, lambda type: function_type([], [type])),
        ("types", lambda: F32, lambda type: dialect_type("my.box", "", [type])),
        ("attributes", lambda: UNIT, lambda inner: ArrayAttr([inner])),
        ("attributes", lambda: UNIT, lambda inner: DictAttr({"a": inner})),
        ("locations", lambda: UNKNOWN_LOCATION, lambda inner: Location(('"a"(', ")"), (inner,))),
        ("regions", holder, wrapped),
        ("regions", holder, appended_to),
        ("regions", holder, given_a_region),
        ("regions", holder, given_a_block),
    ],
)
def test_building_too_deep_is_an_error(what, start, nest):
    built = start()
    for _ in range(MAX_BUILT_NESTING - 5):
        built = nest(built)
    with pytest.raises(skerry.Error, match=f"{what} are nested too deep"):
        nest(nest(nest(nest(nest(nest(nest(built)))))))


def test_levels_that_were_removed_do_not_count():
    op = holder()
    for _ in range(2 * MAX_BUILT_NESTING):
        inner, op = op, wrapped(op)
        inner.take_regions()
    assert len(op.descendants()) == 1


@pytest.mark.parametrize("nest", [lambda inner: [inner], lambda inner: {"a": inner}])
def test_a_python_value_that_is_too_deep_is_no_attribute(nest):
    op, value = holder(), 1
    for _ in range(200_000):
        value = nest(value)
    with pytest.raises(skerry.Error, match="nested too deep"):
        op.attributes["deep"] = value
    assert "deep" not in op.attrs
