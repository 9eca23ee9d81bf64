"""What the reducer makes of each kind of structure."""

from pathlib import Path

import pytest
from support import count, dump

import skerry
from skerry.ir.verifier import verify
from skerry.tools.reduce.interest import Interest
from skerry.tools.reduce.reductions import REDUCTIONS
from skerry.tools.reduce.search import Reducer
from skerry.tools.reduce.subjects import Subject
from skerry.tools.reduce.trials import TrialResult


@pytest.fixture
def reduce(tmp_path):
    """Reduces text while it holds some words, or while a predicate on the module is true."""

    def run(text, *words, where=lambda module: True, jobs=1):
        def test(path):
            candidate = Path(path).read_text()
            module = skerry.parse(candidate)
            return TrialResult(
                str(all(word in candidate for word in words) and bool(where(module)))
            )

        interest = Interest(test, lambda kind: kind == "True")
        reducer = Reducer(Subject(skerry.parse(text)), interest, str(tmp_path), 30, jobs)
        reducer.run(lambda reduction: None)
        return b"".join(reducer.best.chunks()).decode()

    return run


def names(text):
    return [op.name for op in skerry.parse(text).walk()]


def apply(name, text, places=slice(None)):
    (reduction,) = [each for each in REDUCTIONS if each.name == name]
    module = skerry.parse(text)
    reduction.apply(module, reduction.find(module)[places])
    verify(module)
    return module


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("tpu_towers.cluster.mlir", "tf.Mean"),
        ("lstm_grad.executor.mlir", "tf.TensorListSetItem"),
        ("jax_conds.mlir", "stablehlo.tanh"),
        ("tf2_4.tuple_while.mlir", "mhlo.compare"),
    ],
)
def test_one_op_is_freed_from_all_around_it(reduce, name, op):
    assert names(reduce(dump(name), op)) == ["func.func", op, "func.return"]


def test_values_become_arguments_and_the_rest_of_the_signature_goes(reduce):
    text = """
    func.func @f(%a: tensor<f32> {tf.name = "a"}, %b: tensor<i1>) -> tensor<f32> attributes {x} {
      %0 = "tf.Abs"(%a) : (tensor<f32>) -> tensor<f32>
      %1 = "tf.Tanh"(%0) {device = "cpu"} : (tensor<f32>) -> tensor<f32>
      return %1 : tensor<f32>
    }"""
    assert reduce(text, "tf.Tanh").splitlines()[1:3] == [
        "  func.func @f(%arg0: tensor<f32>) {",
        '    %0 = "tf.Tanh"(%arg0) : (tensor<f32>) -> tensor<f32>',
    ]


def test_a_chain_between_two_ops_is_shortened_not_cut(reduce):
    links = [f'%{n + 1} = "tf.Abs"(%{n}) : (tensor<f32>) -> tensor<f32>' for n in range(20)]
    text = f"""func.func @f() {{
      %0 = "my.first"() : () -> tensor<f32>
      {" ".join(links)}
      "my.last"(%20) : (tensor<f32>) -> ()
      return
    }}"""

    def is_connected(module):
        op = next(module.walk("my.last"))
        while op is not None and op.operands:
            op = op.operands[0].op
        return op is not None and op.name == "my.first"

    assert names(reduce(text, "my.last", where=is_connected))[1:-1] == ["my.first", "my.last"]


def test_the_result_does_not_depend_on_the_number_of_jobs(reduce):
    text, words = dump("tpu_towers.cluster.mlir"), ("tf.Mean", "tf.Tanh", "tf.IfRegion")
    assert reduce(text, *words, jobs=1) == reduce(text, *words, jobs=3)


def test_a_needed_loop_loses_the_values_that_it_only_carries(reduce):
    text = reduce(dump("lstm_grad.regions.mlir"), "tf.WhileRegion")
    (loop,) = skerry.parse(text).walk("tf.WhileRegion")
    assert not loop.operands
    assert not loop.results


def test_needed_islands_lose_their_control_edges(reduce):
    text = reduce(dump("tpu_v1.imported.mlir"), 'wraps "tf.AssignVariableOp"')
    (island,) = skerry.parse(text).walk("tf_executor.island")
    assert not island.operands


CALLS = """
func.func @main(%a: tensor<f32>, %b: tensor<i32>) -> tensor<f32> {
  %0:2 = call @callee(%a, %b) : (tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return %0#0 : tensor<f32>
}
func.func private @callee(%a: tensor<f32>, %b: tensor<i32>) -> (tensor<f32>, tensor<i32>) {
  %0 = "my.widen"(%a) : (tensor<f32>) -> tensor<f64>
  "my.fault"(%0) : (tensor<f64>) -> ()
  return %a, %b : tensor<f32>, tensor<i32>
}
func.func private @other(tensor<f32>)
"""


def test_a_needed_call_shrinks_with_its_callee(reduce):
    text = reduce(CALLS, "call @callee", "my.fault")
    assert "call @callee() : () -> ()" in text
    assert "unrealized_conversion_cast to tensor<f64>" in text
    assert "@other" not in text


def test_placeholders_become_arguments_once_the_callers_are_gone(reduce):
    assert names(reduce(CALLS, "my.fault")) == ["func.func", "my.fault", "func.return"]


BLOCKS = """
func.func @f(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^left(%x : i32), ^loop(%x, %c : i32, i1)
^left(%l: i32):
  return %l : i32
^loop(%i: i32, %unused: i1):
  %0 = "my.step"(%i) : (i32) -> i32
  cf.br ^latch
^latch:
  "my.fault"(%0) : (i32) -> ()
  cf.cond_br %c, ^loop(%0, %c : i32, i1), ^left(%0 : i32)
}"""


def test_blocks_are_cut_and_merged(reduce):
    assert names(reduce(BLOCKS, "my.fault")) == ["func.func", "my.fault", "func.return"]


def test_a_needed_branch_loses_its_operands(reduce):
    module = skerry.parse(reduce(BLOCKS, "cf.cond_br"))
    assert [len(op.operands) for op in module.walk("cf.cond_br")] == [1]


def test_regions_and_attributes_of_unknown_ops_are_dropped(reduce):
    text = '"my.op"() ({ "my.a"() : () -> () }, { "my.b"() : () -> () }) {keep, drop} : () -> ()'
    assert '"my.op"() {keep} : () -> ()' in reduce(text, "my.op", "keep")


def test_attributes_that_belong_to_a_known_op_stay(reduce):
    assert "transpose_a" in reduce(dump("lstm_grad.regions.mlir"), "tf.MatMul")


def test_an_op_is_freed_from_unknown_ops_around_it(reduce):
    nest = '"my.scope"() ({' * 20 + '"my.fault"() : () -> ()' + "}) : () -> ()" * 20
    assert names(reduce(nest, "my.fault")) == ["my.fault"]


def test_nested_modules_are_opened(reduce):
    text = 'module { module @inner { func.func @f() { "my.fault"() : () -> ()  return } } }'
    assert names(reduce(text, "my.fault")) == ["func.func", "my.fault", "func.return"]


def test_large_constants_become_zeros():
    text = f'"my.op"() {{value = dense<{list(range(200))}> : tensor<200xi32>}} : () -> ()'
    assert "dense<0> : tensor<200xi32>" in str(apply("constants", text))


def test_a_function_takes_its_calls_with_it():
    module = apply("functions", CALLS, slice(1, 2))
    assert count(module, "func.call") == 0


def test_locations_and_generic_form_are_kept_only_for_a_test_that_needs_them(reduce):
    text = 'func.func @f() { "my.op"() : () -> () loc("layer7")  return }'
    assert "loc(" not in reduce(text, "my.op")
    assert 'loc("layer7")' in reduce(text, "layer7")
    assert '"func.func"' in reduce(text, '"func.func"')


@pytest.mark.parametrize("name", ["v1_control_flow.mlir", "saved_model.mlir", "jax_misc.mlir"])
@pytest.mark.parametrize("reduction", REDUCTIONS, ids=lambda reduction: reduction.name)
def test_a_reduction_changes_only_its_copy_and_never_crashes(name, reduction):
    original = skerry.parse(dump(name))
    before = str(original)
    for places in (slice(None), slice(0, 1), slice(1, None, 2)):
        module = original.clone()
        reduction.apply(module, reduction.find(module)[places])
    assert str(original) == before


def test_the_ops_after_a_culprit_go_though_the_test_removes_dead_code(reduce):
    text = """
    func.func @main(%x: tensor<4xf32>) -> tensor<2x2xi32> {
      %0 = call @inner(%x) : (tensor<4xf32>) -> tensor<2x2xf32>
      %1 = stablehlo.convert %0 : (tensor<2x2xf32>) -> tensor<2x2xi32>
      return %1 : tensor<2x2xi32>
    }
    func.func private @inner(%x: tensor<4xf32>) -> tensor<2x2xf32> {
      %0 = stablehlo.tanh %x : tensor<4xf32>
      %1 = stablehlo.reshape %0 : (tensor<4xf32>) -> tensor<2x2xf32>
      return %1 : tensor<2x2xf32>
    }"""
    small = reduce(text, where=lambda module: count(skerry.run(module, "dce,symbol-dce"), "*.tanh"))
    assert names(small) == ["func.func", "stablehlo.tanh", "func.return"]


def test_an_op_is_freed_from_a_shard_map(reduce):
    text = """sdy.mesh @mesh = <["i"=2]>
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"i"}]>]
          out_shardings=[<@mesh, [{"i"}]>] manual_axes={"i"} (%y: tensor<2xf32>) {
        %1 = stablehlo.tanh %y : tensor<2xf32>
        sdy.return %1 : tensor<2xf32>
      } : (tensor<4xf32>) -> tensor<4xf32>
      return %0 : tensor<4xf32> }"""
    small = reduce(text, where=lambda module: count(module, "*.tanh"))
    assert names(small) == ["func.func", "stablehlo.tanh", "func.return"]


def test_a_graph_fetches_an_earlier_value():
    text = """func.func @main(%x: tensor<f32>) -> tensor<i32> {
      %0 = tf_executor.graph {
        %a, %c = tf_executor.island wraps "tf.Tanh"(%x) : (tensor<f32>) -> tensor<f32>
        %b, %d = tf_executor.island wraps "tf.Cast"(%a) : (tensor<f32>) -> tensor<i32>
        tf_executor.fetch %b : tensor<i32>
      }
      return %0 : tensor<i32> }"""
    pruned = skerry.run(apply("endings", text), "tf-executor-graph-pruning")
    assert (count(pruned, "tf.Tanh"), count(pruned, "tf.Cast")) == (1, 0)


def test_a_wide_case_goes_down_by_halves(tmp_path):
    branch = "{{ %0 = stablehlo.{} %x : tensor<f32>\n stablehlo.return %0 : tensor<f32> }}"
    branches = ", ".join(branch.format("tanh" if n == 617 else "sine") for n in range(1000))
    text = f"""func.func @main(%i: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {{
      %r = "stablehlo.case"(%i) ({branches}) : (tensor<i32>) -> tensor<f32>
      return %r : tensor<f32> }}"""

    def test(path):
        candidate = Path(path).read_text()
        return TrialResult(str("stablehlo.case" in candidate and "tanh" in candidate))

    interest = Interest(test, lambda kind: kind == "True")
    reducer = Reducer(Subject(skerry.parse(text)), interest, str(tmp_path), 30, 1)
    reducer.run(lambda reduction: None)
    assert len(next(reducer.best.module.walk("*.case")).regions) == 1
    assert reducer.tries < 40


def test_a_long_function_finds_its_end_by_halves(tmp_path):
    names = ["tanh" if n == 400 else "negate" for n in range(500)]
    ops = "\n".join(f"%v{n + 1} = stablehlo.{name} %v{n} : !t" for n, name in enumerate(names))
    text = f"!t = tensor<f32>\nfunc.func @main(%v0: !t) -> !t {{\n{ops}\nreturn %v500 : !t\n}}"
    interest = Interest(
        lambda path: TrialResult(str("tanh" in Path(path).read_text())), lambda kind: kind == "True"
    )
    reducer = Reducer(Subject(skerry.parse(text)), interest, str(tmp_path), 30, 1)
    reducer.run(lambda reduction: None)
    assert reducer.best.op_count == 3
    assert reducer.tries < 60
