"""The shardings of a cluster's ports, and the checks of a TPU graph."""

import pytest

import skerry
from skerry.passes.tf.clusters.op_sharding import Kind, Sharding, decode, on_core, split_by_rows

ROWS = "{devices=[2,1]0,1}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Sharding(Kind.REPLICATED)),
        (on_core(200), Sharding(Kind.MAXIMAL, (), (200,))),
        (split_by_rows(2, 2), decode(ROWS)),
        ("{devices=[2,3]<=[3,2]T(1,0)}", Sharding(Kind.TILED, (2, 3), (0, 2, 4, 1, 3, 5))),
        ("{devices=[2,2]<=[4] last_tile_dim_replicate}", Sharding(Kind.TILED, (2,), (0, 1, 2, 3))),
        ("\x08", None),
        ("{devices=[2]<=[2]T(5)}", None),
    ],
)
def test_reading_a_sharding(text, expected):
    assert decode(text) == expected


def identified(body):
    module = skerry.parse(f"""
    !m = tensor<4x2xf32>
    !r = tensor<2xf32>
    func.func @main(%m: !m, %r: !r) {{
      %0 = "tf_device.cluster_func"(%m, %r) {{func = @f, num_cores_per_replica = 2,
        use_spmd_for_xla_partitioning = true}} : (!m, !r) -> !m
      return
    }}
    func.func @f(%m: !m, %r: !r) -> !m {{ {body} return %out : !m }}""")
    (call,) = skerry.run(module, "tf-tpu-sharding-identification").walk("tf_device.cluster_func")
    names = ("input_sharding_configuration", "output_sharding_configuration")
    return [call.attributes[name] for name in (*names, "use_spmd_for_xla_partitioning")]


def test_a_broadcast_operand_does_not_take_the_sharding_of_the_result():
    body = f"""%sum = "tf.AddV2"(%m, %r) : (!m, !r) -> !m
               %out = "tf.XlaSharding"(%sum) {{_XlaSharding = "{ROWS}"}} : (!m) -> !m"""
    assert identified(body) == [[ROWS, ""], [ROWS], True]


def test_a_sharding_of_too_high_a_rank_is_reported():
    body = '%out = "tf.XlaSharding"(%m) {_XlaSharding = "{devices=[2,1,1]0,1}"} : (!m) -> !m'
    with pytest.warns(skerry.PassWarning, match="more dimensions than its tensor"):
        assert identified(body) == [[on_core(0)] * 2, [on_core(0)], False]


def test_a_replicated_input_must_have_a_value_for_each_replica():
    text = """func.func @main(%x: tensor<f32>) {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 2} : () -> ()
      %0 = "tf.TPUReplicatedInput"(%x) : (tensor<f32>) -> tensor<f32>
      %1 = "tf.Neg"(%0) {_tpu_replicate = "c"} : (tensor<f32>) -> tensor<f32>
      return
    }"""
    with pytest.raises(skerry.Error, match="has 1 operands, but needs 2 as 'num_replicas' says"):
        skerry.run(skerry.parse(text), "tf-tpu-validate-inputs")
