"""What inlining, CSE and DCE must leave alone, by kind."""

import pytest
from support import count, jaxlib_opt, opt

import skerry

F = "tensor<8xf32>"
ROWS = '#sdy.sharding<@grid, [{"r"}]>'


def calling(body=f'%0 = "tf.Neg"(%x) : ({F}) -> {F}', call="", callee="", argument="", result=""):
    return skerry.parse(f"""
      sdy.mesh @grid = <["r"=2]>
      func.func @main(%x: {F}) -> {F} {{
        %0 = "tf.StatefulPartitionedCall"(%x) {{f = @f{call and ", " + call}}} : ({F}) -> {F}
        %1 = "tf.StatefulPartitionedCall"(%0) {{f = @f{call and ", " + call}}} : ({F}) -> {F}
        return %1 : {F}
      }}
      func.func private @f(%x: {F} {{{argument}}}) -> ({F} {{{result}}}) attributes {{{callee}}} {{
        {body}
        return %0 : {F}
      }}""")


def making(name, attributes):
    return {"body": f'%0 = "tf.{name}"(%x) {{{attributes}}} : ({F}) -> {F}'}


@pytest.mark.parametrize(
    "parts",
    [
        {"call": "_XlaMustCompile = true"},
        {"call": 'executor_type = "SINGLE_THREADED_EXECUTOR"'},
        {"call": "_priority = 3"},
        {"call": 'arg_attrs = [{mhlo.memory_kind = "pinned_host"}]'},
        {"callee": 'tf._implements = "lstm"'},
        {"argument": f"sdy.sharding = {ROWS}"},
        {"result": 'mhlo.sharding = "{replicated}"'},
        making("TruncatedNormal", "seed = 1"),
        making("RandomShuffle", "seed2 = 1"),
        making("PlaceholderWithDefault", ""),
        making("Stage", 'shared_name = ""'),
    ],
    ids=str,
)
def test_the_call_stays(parts):
    module = calling(**parts)
    before = str(module)
    assert str(skerry.run(module, "inline")) == before
    with pytest.raises(skerry.Error, match=r"would be lost|state of its own"):
        skerry.inline(next(module.walk("tf.StatefulPartitionedCall")))
    assert str(module) == before


@pytest.mark.parametrize(
    "parts",
    [
        {"call": '_XlaMustCompile = false, Tin = [f32], config_proto = "x", executor_type = ""'},
        {"callee": "tf.signature.is_stateful", "argument": 'tf._user_specified_name = "x"'},
        making("Stage", 'shared_name = "queue"'),
    ],
    ids=str,
)
def test_what_only_describes_the_call_does_not_keep_it(parts):
    assert count(skerry.run(calling(**parts), "inline"), "tf.StatefulPartitionedCall") == 0


def test_calls_of_a_function_with_a_placeholder_are_not_merged():
    module = calling(f'%0 = "tf.Placeholder"() : () -> {F}')
    first, second, end = module.functions[0].body.ops
    second.set_operand(0, first.operands[0])
    end.set_operand(
        0,
        skerry.Builder.before(end)
        .create("tf.Sub", [first.result, second.result], first.result_types)
        .result,
    )
    assert count(skerry.run(module, "cse"), "tf.StatefulPartitionedCall") == 2


def test_inlining_stops_before_the_text_cannot_be_read_back():
    def function(number):
        inner = f"func.call @f{number + 1}(%p) : (i1) -> ()" if number < 199 else ""
        return f"func.func {'private' * (number > 0)} @f{number}(%p: i1) {{ {'scf.if %p { ' * 3}{inner}{' }' * 3} return }}"

    module = skerry.parse(opt("\n".join(map(function, range(200))), "inline"))
    assert count(module, "scf.if") == 600
    assert 1 < len(module.functions) < 5


def test_partitioning_copies_a_bounded_number_of_ops(monkeypatch):
    monkeypatch.setattr("skerry.passes.general.inline_calls._COPIES_TO_SPARE", 0)

    def function(number):
        calls = f"call @f{number + 1}(%1) : ({F}) -> {F}\n" * 2 * (number < 39)
        body = f"%0 = stablehlo.sine %x : {F}\n%1 = stablehlo.abs %0 : {F}\n{calls}return %1 : {F}"
        return f"func.func {'private' * (number > 0)} @f{number}(%x: {F}) -> {F} {{ {body} }}"

    module = skerry.parse("\n".join(map(function, range(40))))
    with pytest.warns(skerry.PassWarning, match="copies at most"):
        skerry.partition(module, lambda op: op.name == "stablehlo.sine")
    assert count(module, "stablehlo.sine") < 50 * 240


@pytest.mark.parametrize(
    "pipeline", ["cse", "dce", "to-clusters,cse,dce", "to-clusters,to-executor,dce"]
)
def test_every_node_of_a_graph_without_fetches_stays(pipeline):
    module = skerry.parse(f"""module attributes {{tf.versions = {{producer = 1 : i32}}}} {{
      func.func @main() {{ tf_executor.graph {{
        %x, %0 = tf_executor.island wraps "tf.Placeholder"() : () -> {F}
        %a, %1 = tf_executor.island wraps "tf.Relu"(%x) : ({F}) -> {F}
        %b, %2 = tf_executor.island wraps "tf.Relu"(%x) : ({F}) -> {F}
        tf_executor.fetch }} return }} }}""")
    assert count(skerry.run(module, pipeline), "tf.Relu") == 2


SHARDED = f"""
  sdy.mesh @grid = <["r"=2]>
  func.func @main(%x: {F} {{sdy.sharding = {ROWS}}}) -> ({F}, {F}) {{
    %0 = stablehlo.negate %x {{sdy.sharding = #sdy.sharding_per_value<[<@grid, [{{"r"}}]>]>}} : {F}
    %1 = stablehlo.abs %x : {F}
    %2 = sdy.all_gather [{{"r"}}] %0 out_sharding=<@grid, [{{}}]> : {F}
    return %1, %2 : {F}, {F}
  }}"""


@pytest.mark.jax
@pytest.mark.parametrize(
    "pipeline",
    ["partition{supported=sdy.*}", "partition{supported=stablehlo.*}", "tf-group-by-dialect"],
)
def test_shardings_cross_a_cut_and_inlining_undoes_it(pipeline):
    module = skerry.run(skerry.parse(SHARDED), pipeline)
    assert "call @" in jaxlib_opt(str(module))
    assert str(skerry.run(module, "inline").functions[0]) == str(skerry.parse(SHARDED).functions[0])


@pytest.mark.jax
@pytest.mark.parametrize(
    ("mesh", "dimensions"),
    [('["r"=2]', '{"r"}'), ("[], device_ids=[0]", "")],
    ids=["grid", "device"],
)
def test_a_scalar_beside_a_sharded_result_gains_no_sharding(mesh, dimensions):
    text = f"""sdy.mesh @mesh = <{mesh}>
    func.func @main(%x: {F}, %y: tensor<f32>) -> ({F}, tensor<f32>, {F}) {{
      %0 = stablehlo.custom_call @f(%x) {{sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{dimensions}]>]>}} : ({F}) -> {F}
      %1 = stablehlo.custom_call @g(%y, %0) : (tensor<f32>, {F}) -> tensor<f32>
      %2 = stablehlo.abs %0 : {F}
      return %0, %1, %2 : {F}, tensor<f32>, {F}
    }}"""
    module = skerry.run(skerry.parse(text), "partition{supported=stablehlo.*}")
    assert "call @npu" in jaxlib_opt(str(module))
    assert skerry.check(skerry.parse(text), module).basis == "proved"


@pytest.mark.jax
def test_an_extracted_argument_has_its_sharding():
    from skerry.tools.extract import extract

    assert ROWS in jaxlib_opt(str(extract(skerry.parse(SHARDED), inputs=["%0"], outputs=["%2"])))


def test_a_data_flow_edge_is_kept():
    text = f"func.func @main(%x: {F}) {{\n%0 = sdy.data_flow_edge %x : {F}\nreturn }}"
    assert "sdy.data_flow_edge" in opt(text, "dce")


def test_a_partition_in_an_island_is_called_as_a_graph_can():
    module = skerry.parse(f"""func.func @main(%x: {F}) -> {F} {{
      %r = tf_executor.graph {{
        %a, %0 = tf_executor.island wraps "tf.Relu"(%x) : ({F}) -> {F}
        tf_executor.fetch %a : {F} }}
      return %r : {F} }}""")
    skerry.run(module, "partition", check=True)
    assert (count(module, "func.call"), count(module, "tf.StatefulPartitionedCall")) == (0, 1)


@pytest.mark.parametrize("mark", ["", "attributes {tf.versions = {producer = 1 : i32}}"])
@pytest.mark.parametrize(
    "pipeline",
    [
        "to-clusters,partition{supported=Relu},dce",
        "to-clusters,tf-group-by-dialect,cse,inline,dce",
        "tf-executor-island-coarsening,tf-executor-tpu-v1-island-outlining,dce",
    ],
)
def test_nodes_that_may_be_fetched_stay_when_they_are_outlined(pipeline, mark):
    module = skerry.parse(f"""module {mark} {{ func.func @main() {{ tf_executor.graph {{
        %x, %0 = tf_executor.island wraps "tf.Placeholder"() : () -> {F}
        %a, %1 = tf_executor.island wraps "tf.Relu"(%x) {{_xla_compile_device_type = "TPU"}} : ({F}) -> {F}
        tf_executor.fetch }} return }} }}""")
    assert count(skerry.run(module, pipeline, check=True), "tf.Relu") == 1


def test_a_function_with_a_gradient_is_inlined():
    module = calling(callee='tf.backward_function_name = "b", tf.forward_function_name = "f"')
    assert count(skerry.run(module, "inline"), "tf.StatefulPartitionedCall") == 0


def test_inlining_by_hand_loses_no_attribute():
    module = calling(callee="my.note = 1")
    with pytest.raises(skerry.Error, match=r"'my\.note' of the callee would be lost; delete it"):
        skerry.inline(next(module.walk("tf.StatefulPartitionedCall")))
    assert count(module, "tf.StatefulPartitionedCall") == 2


def test_a_call_with_an_effect_of_its_own_stays():
    skerry.register_op("own.logged_call", control=skerry.Call("f"), writes=[0])
    text = """func.func @main(%h: tensor<!tf_type.resource>) {
        "own.logged_call"(%h) {f = @f} : (tensor<!tf_type.resource>) -> ()
        return }
      func.func private @f(%h: tensor<!tf_type.resource>) { return }"""
    assert "own.logged_call" in opt(text, "inline")


def test_inlining_brings_no_plain_call_into_an_island():
    module = skerry.parse(f"""func.func @main(%x: {F}) -> {F} {{
        %r = tf_executor.graph {{
          %a, %0 = tf_executor.island wraps "tf.PartitionedCall"(%x) {{f = @f}} : ({F}) -> {F}
          tf_executor.fetch %a : {F} }}
        return %r : {F} }}
      func.func private @f(%x: {F}) -> {F} {{
        %0 = call @g(%x) : ({F}) -> {F}
        return %0 : {F} }}
      func.func private @g(%x: {F}) -> {F} attributes {{no_inline}} {{ return %x : {F} }}""")
    skerry.run(module, "inline", check=True)
    assert [op.attributes["f"].name for op in module.walk("func.call", "tf.PartitionedCall")] == [
        "g"
    ]


def test_an_upgraded_copy_keeps_what_it_carries():
    text = f"""func.func @main(%x: {F}) -> {F} {{
        %0 = "mhlo.copy"(%x) {{name = "copy.1", mhlo.sharding = "{{replicated}}"}} : ({F}) -> {F}
        return %0 : {F} }}"""
    assert 'stablehlo.convert %arg0 {mhlo.sharding = "{replicated}"}' in opt(
        text, "upgrade-to-stablehlo"
    )
