from collections import Counter

import pytest
from support import count, dump, jaxlib_opt, opt

import skerry
from skerry.passes.partition.partition import partition_with

CUTTERS = ("stablehlo.reduce", "stablehlo.transpose")


def chain(*names):
    lines = [f"%v{n + 1} = stablehlo.{name} %v{n} : tensor<2xf32>" for n, name in enumerate(names)]
    return f"""func.func @main(%v0: tensor<2xf32>) -> tensor<2xf32> {{
        {chr(10).join(lines)}
        return %v{len(names)} : tensor<2xf32> }}"""


def main_ops(text):
    ops = skerry.parse(text).functions[0].body.ops[:-1]
    return [op.name.partition(".")[2] for op in ops]


def longest_alternation(ops, is_supported):
    """The most separate stretches of supported ops on any chain of values."""
    stretches = {}
    for op in ops:
        definers = [value.op for value in op.operands if value.op is not None]
        starts = [is_supported(op) and not is_supported(each) for each in definers]
        through = [stretches[each] + start for each, start in zip(definers, starts, strict=True)]
        stretches[op] = max([int(is_supported(op)), *through])
    return max(stretches.values())


def test_the_transformer_gets_as_few_partitions_as_its_chains_allow():
    (flat,) = skerry.run(skerry.parse(dump("jax_transformer.mlir")), "inline").functions
    bound = longest_alternation(flat.body.ops[:-1], lambda op: op.name not in CUTTERS)
    module = skerry.parse(dump("jax_transformer.mlir"))
    main = module.functions[0]
    summary = partition_with(module, lambda op: op.name not in CUTTERS, target="npu")
    skerry.verify(module)
    assert len(summary) == bound
    host = {op.name for op in main.body.ops}
    assert host == {*CUTTERS, "func.call", "func.return", "stablehlo.constant"}
    assert all(each.cut_by and set(each.cut_by) <= set(CUTTERS) for each in summary.partitions[1:])


def test_a_second_run_changes_nothing():
    pipeline = "partition{unsupported=reduce,transpose}"
    once = opt(dump("jax_transformer.mlir"), pipeline)
    assert opt(once, pipeline) == once


@pytest.mark.jax
def test_jaxlib_verifies_the_partitioned_transformer():
    text = opt(dump("jax_transformer.mlir"), "partition{target=npu unsupported=reduce,transpose}")
    assert 'skerry.target = "npu"' in jaxlib_opt(text)


def test_a_callback_may_name_several_targets_and_is_asked_once():
    module = skerry.parse(chain("sine", "cosine", "tanh", "abs", "sine"))
    verdicts = {"sine": "dsp", "cosine": "dsp", "tanh": True, "abs": False}
    asked = Counter()

    def callback(op):
        asked[op] += 1
        return verdicts[op.name.partition(".")[2]]

    summary = partition_with(module, callback, target="npu")
    assert [(each.name, each.size) for each in summary] == [
        ("dsp_0", 2),
        ("npu_0", 1),
        ("dsp_1", 1),
    ]
    assert summary.partitions[2].cut_by == {"stablehlo.abs": 1}
    assert summary.left_out == {"stablehlo.abs": 1}
    assert set(asked.values()) == {1}


def test_a_failing_callback_leaves_the_module_as_it_was():
    module = skerry.parse(dump("jax_transformer.mlir"))
    before = str(module)
    with pytest.raises(ZeroDivisionError):
        partition_with(module, lambda op: op.name != "stablehlo.gather" or 1 / 0)
    assert str(module) == before


CALLS = """
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = stablehlo.negate %x : tensor<f32>
  %b = func.call @helper(%a) : (tensor<f32>) -> tensor<f32>
  %c = stablehlo.negate %b : tensor<f32>
  return %c : tensor<f32>
}
func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
  %a = stablehlo.cosine %x : tensor<f32>
  %b = stablehlo.sine %a : tensor<f32>
  return %b : tensor<f32>
}
"""


@pytest.mark.parametrize(
    ("options", "expected", "keeps_helper"),
    [
        ("", ["call"], True),
        ("supported=stablehlo.*", ["call"], False),
        ("unsupported=sine", ["call", "sine", "call"], False),
        ("unsupported=sine inline=false", ["call", "call", "call"], True),
        ("supported=negate", ["call", "call", "call"], True),
    ],
)
def test_a_callee_is_inlined_only_if_that_lets_its_ops_join_others(options, expected, keeps_helper):
    text = opt(CALLS, f"partition{{{options}}}")
    assert main_ops(text) == expected
    assert ("@helper" in text) is keeps_helper


def test_small_partitions_are_left_alone():
    text = opt(chain("sine", "abs", "sine", "sine"), "partition{supported=sine min-size=2}")
    assert main_ops(text) == ["sine", "abs", "call"]


def test_lists_may_be_globs_and_files(tmp_path):
    listed = tmp_path / "ops"
    listed.write_text("# trigonometry\nstablehlo.*sine  # both\ntanh, abs\n")
    options = f"supported={listed} unsupported=stablehlo.abs"
    text = opt(chain("sine", "cosine", "tanh", "abs", "negate"), f"partition{{{options}}}")
    assert main_ops(text) == ["call", "abs", "negate"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("supported=no/such/file", "cannot read the list of ops 'no/such/file'"),
        ("min-size=0", "must be 1 or more"),
        ('target=""', "needs a name"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(skerry.Error, match=message):
        opt(chain("sine"), f"partition{{{options}}}")


def test_tuples_and_tokens_cross_boundaries():
    module = skerry.parse("""
        func.func @main(%x: tensor<2xf32>, %y: tensor<?xf32>) -> !stablehlo.token {
          %token = stablehlo.after_all : !stablehlo.token
          %pair = stablehlo.tuple %x, %x : tuple<tensor<2xf32>, tensor<2xf32>>
          %done = "stablehlo.outfeed"(%pair, %token) {outfeed_config = ""}
            : (tuple<tensor<2xf32>, tensor<2xf32>>, !stablehlo.token) -> !stablehlo.token
          %unused = stablehlo.abs %y : tensor<?xf32>
          return %done : !stablehlo.token
        }""")
    (only,) = partition_with(module, lambda op: op.name != "stablehlo.outfeed")
    skerry.verify(module)
    assert (only.bytes_in, only.bytes_out) == (None, 16)


def test_islands_are_partitioned_each_on_its_own():
    module = skerry.parse(dump("lstm_grad.executor.mlir"))
    islands = count(module, "tf_executor.island")
    with pytest.warns(UserWarning, match="island by island"):
        summary = partition_with(module, lambda op: op.name == "tf.MatMul")
    skerry.verify(module)
    assert count(module, "tf_executor.island") == islands
    assert {each.call.parent.name for each in summary} == {"tf_executor.island"}
