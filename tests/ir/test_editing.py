"""Use lists, order, walking and erasing."""

import gc
import random
import subprocess
import sys
from copy import deepcopy

import pytest

import skerry
from skerry import Builder, Operation, Value
from skerry.ir.core import create_op
from skerry.ir.forms import share_form
from skerry.ir.types import F32, tensor_type

CHAIN = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "t.neg"(%x) : (tensor<f32>) -> tensor<f32>
  %b = "t.neg"(%a) : (tensor<f32>) -> tensor<f32>
  %c = "t.add"(%b, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %c : tensor<f32>
}"""


@pytest.fixture
def module():
    return skerry.parse(CHAIN)


def test_uses_follow_edits(module):
    first, second, add, _ = module.functions[0].body.ops
    assert second.result.uses == [(add, 0), (add, 1)]
    assert second.result.users == [add]
    add.set_operand(0, first.result)
    assert add.operands == (first.result, second.result)
    assert second.result.uses == [(add, 1)]
    second.replace_with(first)
    assert sorted(first.result.uses, key=lambda use: use[1]) == [(add, 0), (add, 1)]
    skerry.verify(module)


def test_erasing_a_used_op_names_its_users(module):
    second = list(module.walk("t.neg"))[1]
    with pytest.raises(skerry.Error, match=r"still used by <t.add -> tensor<f32>, line 4>"):
        second.erase()
    assert str(module) == str(skerry.parse(CHAIN))


@pytest.mark.parametrize(
    "use",
    [
        lambda op, _: op.operands,
        lambda op, _: op.result,
        lambda op, _: op.attributes,
        lambda op, _: op.erase(),
        lambda op, _: op.clone(),
        lambda op, _: op.walk(),
        lambda op, _: Builder.before(op),
        lambda op, other: op.move_before(other),
        lambda op, other: other.move_after(op),
    ],
)
def test_using_an_erased_op_raises(module, use):
    first, second = module.walk("t.neg")
    second.replace_with(first)
    with pytest.raises(skerry.Error, match="was erased"):
        use(second, first)
    assert repr(second) == "<erased t.neg>"


def test_a_value_of_an_erased_op_cannot_gain_a_user(module):
    first, second = module.walk("t.neg")
    stale = second.result
    second.replace_with(first)
    before = str(module)
    with pytest.raises(skerry.Error, match="was erased"):
        first.set_operand(0, stale)
    with pytest.raises(skerry.Error, match="was erased"):
        Builder.after(first).create("t.add", [first.result, stale])
    with pytest.raises(skerry.Error, match="was erased"):
        first.set_operands([stale])
    assert str(module) == before
    assert first.result.use_count == 2


def test_a_walk_skips_erased_ops_and_does_not_visit_new_ones(module):
    seen = []
    for op in module.walk("t.*"):
        seen.append(op.name)
        if op.next.name == "t.neg":
            op.next.replace_with(op)
        Builder.after(op).create("t.new")
    assert seen == ["t.neg", "t.add"]


def test_a_block_skips_ops_that_left_it(module):
    block, seen = module.functions[0].body, []
    for op in block:
        seen.append(op.name)
        if op.next and op.next.name == "t.add":
            op.next.detach()
    assert seen == ["t.neg", "t.neg", "func.return"]


def test_order_queries_hold_under_random_insertion(module):
    block = module.functions[0].body
    chooser = random.Random(0)
    ops = block.ops
    for step in range(3000):
        # Mostly at one point, which is what uses up the gaps between order numbers.
        anchor = ops[1] if step % 3 else chooser.choice(ops)
        ops.append(Builder.before(anchor).create("t.new"))
    listed = block.ops
    assert len(listed) == len(ops)
    assert all(op.is_before(op.next) and not op.next.is_before(op) for op in listed[:-1])


def test_an_op_cannot_move_into_itself(module):
    function = module.functions[0]
    with pytest.raises(skerry.Error, match="inside itself"):
        function.move_before(function.body.first)


def test_a_dynamic_size_is_none():
    f32 = skerry.parse_type("f32")
    assert skerry.tensor_type([2, None], f32) is deepcopy(skerry.parse_type("tensor<2x?xf32>"))
    with pytest.raises(skerry.Error, match="a dynamic size is None"):
        skerry.tensor_type([2, -1], f32)


@pytest.mark.parametrize("clone", [skerry.Module.clone, deepcopy])
def test_a_clone_is_independent(module, clone):
    copy = clone(module)
    next(copy.walk("t.add")).attributes["note"] = "changed"
    assert str(module) == str(skerry.parse(CHAIN))
    assert 'note = "changed"' in str(copy)


def test_changing_one_op_of_a_shared_form_leaves_the_others():
    lines = "".join(f'%{n} = "t.neg"(%x) {{k = 1}} : (f32) -> f32\n' for n in range(5))
    module = skerry.parse(f"func.func @f(%x: f32) {{\n{lines}return\n}}")
    ops = list(module.walk("t.neg"))
    ops[3].attributes["k"] = 2
    ops[2].result.type = skerry.parse_type("f16")
    ops[4].set_operand(0, ops[2].result)
    assert [line.strip() for line in str(module).splitlines()[3:7]] == [
        '%1 = "t.neg"(%arg0) {k = 1 : i64} : (f32) -> f32',
        '%2 = "t.neg"(%arg0) {k = 1 : i64} : (f32) -> f16',
        '%3 = "t.neg"(%arg0) {k = 2 : i64} : (f32) -> f32',
        '%4 = "t.neg"(%2) {k = 1 : i64} : (f16) -> f32',
    ]


def test_new_ops_share_a_form_only_with_their_like(module):
    body = module.functions[0].body
    builder, x = Builder.before(body.terminator), body.arguments[0]

    def form(name, operands, types, attributes=()):
        return share_form(builder.create(name, operands, types, dict(attributes))).form

    first = form("t.neg", [x], [x.type])
    assert first is not None
    assert form("t.neg", [body.first.result], [x.type]) is first
    assert first not in (
        form("t.abs", [x], [x.type]),
        form("t.neg", [x, x], []),
        form("t.neg", [x], [skerry.parse_type("f16")]),
        form("t.neg", [x], [x.type], {"k": 1}),
    )


def test_shared_forms_do_not_pile_up_in_a_long_process():
    def form(size):
        return share_form(create_op("t.make", (), [tensor_type([size], F32)])).form

    first = form(0)
    assert form(0) is first
    for size in range(1, 5_000):
        form(size)
    assert form(0) is not first


def test_ops_match_structurally(module):
    found = []
    for op in module.walk():
        match op:
            case Operation("t.neg", [Value(Operation("t.neg", [inner]))]):
                found.append(inner.name)
    assert found == ["%x"]


def test_short_reprs_and_the_text_of_one_op(module):
    add = next(module.walk("t.add"))
    assert repr(module.functions[0]) == "<func.func @main, line 1>"
    assert repr(add.result) == "<Value %c = t.add#0 : tensor<f32>>"
    assert str(add) == '%c = "t.add"(%b, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>'


def test_dropped_modules_are_freed():
    text = "module {\n" + '"t.op"() : () -> (f32, f32, f32)\n' * 20_000 + "}"
    for _ in range(30):
        skerry.parse(text)
    assert gc.isenabled()
    assert sum(isinstance(each, Operation) for each in gc.get_objects()) < 20 * 20_000


def test_a_host_that_froze_its_objects_keeps_them_so_and_frees_dropped_modules():
    script = """if True:
        import gc, skerry
        text = '"t.op"() : () -> (f32, f32, f32)\\n' * 20_000
        gc.freeze()
        for _ in range(14):
            skerry.parse(text)
        print(gc.get_freeze_count(), sum(type(x) is skerry.Operation for x in gc.get_objects()))
    """
    frozen, ops = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert frozen > 2_000
    assert ops < 10 * 20_000


def test_python_cannot_corrupt_the_compiled_ir():
    module = skerry.parse("func.func @f(%a: i32) -> i32 { return %a : i32 }")
    function, text = module.functions[0], str(module)
    for owner, name in (
        (function.body.arguments[0], "type"),
        (function, "attrs"),
        (function, "location"),
    ):
        with pytest.raises(AttributeError):
            delattr(owner, name)
    with pytest.raises(TypeError, match="read-only"):
        function.regions[0].blocks.append(module.body)
    with pytest.raises(skerry.Error, match="cannot hold a block that it lies in"):
        function.regions[0].append(module.body)
    assert function.regions[0].blocks == [function.body]
    assert str(module) == text


def test_nesting_that_cannot_be_read_back_does_not_verify():
    module = skerry.parse("")
    block = module.body
    for _ in range(600):
        block = (
            skerry.Builder.at_end(block)
            .create("a.op", regions=[skerry.Region(skerry.Block())])
            .body
        )
    with pytest.raises(skerry.Error, match="cannot be read back"):
        skerry.verify(module)


def test_an_extra_property_stays_one_and_the_record_is_shared():
    module = skerry.parse('"tf.NoOp"() <{note = 1}> : () -> ()\n"tf.NoOp"() {note = 1} : () -> ()')
    first, second = module.body.ops
    first.attributes["other"] = 2
    assert first.record is second.record
    assert "<{note = 1 : i64}> {other = 2 : i64}" in str(module.clone())
    assert "<{" not in str(second)
