import pytest

import skerry
from skerry.rewrite.inline import inline
from skerry.rewrite.outline import outline

PROGRAM = """
func.func @main(%x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %neg = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %abs = "tf.Abs"(%neg) : (tensor<f32>) -> tensor<f32>
  %sin = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %old = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %new = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %sum = tf_executor.graph {
    %add, %c = tf_executor.island wraps "tf.AddN"(%abs, %sin, %new)
      : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
    tf_executor.fetch %add : tensor<f32>
  }
  return %sum : tensor<f32>
}
"""

CALLEES = """
func.func private @declared()
func.func @empty() { return }
func.func @odd() { "a.exit"() : () -> () }
"""


@pytest.fixture
def module():
    return skerry.parse(PROGRAM)


def defining(module, *names):
    ops = {op.results[0].name: op for op in module.walk() if op.results}
    return [ops[f"%{name}"] for name in names]


def names_in(function):
    return [op.name for op in function.body.ops]


def test_captures_at_any_depth_become_arguments_in_order_of_first_use(module):
    call = outline(defining(module, "sum", "new"), "part")
    skerry.verify(module)
    assert [value.name for value in call.operands] == ["%v", "%abs", "%sin"]
    assert len(call.results) == 1
    assert module.functions[1].attributes["sym_visibility"] == "private"


def test_a_taken_name_gets_a_number(module):
    assert outline(defining(module, "neg"), "main").attrs.get("callee").name == "main_0"


def test_ops_in_between_that_depend_on_the_outlined_ones_move_below_the_call(module):
    outline(defining(module, "neg", "sin"), "part")
    skerry.verify(module)
    assert names_in(module.functions[0])[:2] == ["func.call", "tf.Abs"]
    assert names_in(module.functions[1]) == ["tf.Neg", "tf.Sin", "func.return"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "at least one op"),
        (["neg", "sum"], "'tf.Abs' op must run after one of the ops to outline and before another"),
        (["old", "new"], "'tf.AssignVariableOp' op must run after"),
        (["neg", "add"], "in another block"),
        (["add"], "must be directly inside 'tf_executor.graph'"),
    ],
)
def test_misuse_of_outline_changes_nothing(module, names, message):
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        outline(defining(module, *names), "part")
    assert str(module) == before


def test_outline_refuses_what_is_no_movable_op(module):
    main = module.functions[0]
    [erased, neg] = defining(module, "old", "neg")
    erased.erase()
    for ops, name, message in [
        ([main.body.terminator], "part", "ends its block"),
        ([main], "part", "defines a symbol"),
        ([erased], "part", "was erased"),
        ([neg.clone()], "part", "is in no block"),
        ([neg.result], "part", "takes ops, not Value"),
        ([neg], "", "needs a name"),
    ]:
        with pytest.raises(skerry.Error, match=message):
            outline(ops, name)


def test_inline_undoes_outline_and_keeps_the_callee_and_locations(module):
    main = module.functions[0]
    before, lines = str(main), [op.line for op in main.walk()]
    inline(outline(main.body.ops[1:-1], "part"))
    skerry.verify(module)
    assert str(main) == before
    assert [op.line for op in main.walk()] == lines
    assert len(module.functions) == 2


def test_inline_unrolls_a_recursive_call_once():
    module = skerry.parse('func.func @f() { "a.b"() : () -> ()\n call @f() : () -> ()\n return }')
    inline(next(module.walk("func.call")))
    skerry.verify(module)
    assert names_in(module.functions[0]) == ["a.b", "a.b", "func.call", "func.return"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('"tf.NoOp"() : () -> ()', "it is none of func.call"),
        ("call @declared() : () -> ()", "the callee has no body"),
        ("call @odd() : () -> ()", "the callee ends in 'a.exit'"),
        (
            '"tf.LegacyCall"() {f = @empty} : () -> tensor<f32>',
            r"has types \(tensor<f32>\) where the callee has \(\)",
        ),
    ],
)
def test_misuse_of_inline_changes_nothing(call, message):
    module = skerry.parse(f"func.func @main() {{ {call}\n return }}{CALLEES}")
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        inline(module.functions[0].body.first)
    assert str(module) == before


def test_inline_needs_the_callee(module):
    call = outline(defining(module, "neg"), "part")
    module.functions[1].erase()
    with pytest.raises(skerry.Error, match="names no function"):
        inline(call)
