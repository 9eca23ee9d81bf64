import pytest
from support import count, dump, opt

import skerry

CANONICALIZE = "tf-canonicalize-compile-and-replicate-attributes"
MARKS = '_replication_info = "c", _xla_compile_device_type = "TPU"'


def function(*lines, replicas=1):
    body = "\n".join(lines).replace("MARKS", MARKS)
    return skerry.parse(f"""!t = tensor<f32>
        !variable = tensor<!tf_type.resource<!t>>
        func.func @main(%x: !t, %v: !variable) {{
          "tf.TPUReplicateMetadata"() {{{MARKS}, num_replicas = {replicas}}} : () -> ()
          {body}
          return
        }}""")


NEG = '%y = "tf.Neg"(%x) {MARKS} : (!t) -> !t'


@pytest.mark.parametrize(
    ("lines", "replicas", "message"),
    [
        ([NEG, '%z = "tf.Neg"(%y) : (!t) -> !t', '%w = "tf.Abs"(%z) {MARKS} : (!t) -> !t'], 1, "'tf.Abs' op cannot join the cluster 'c'"),
        ([NEG], 0, "at least 1"),
        ([NEG, '%z:3 = "tf.TPUReplicatedOutput"(%y) : (!t) -> (!t, !t, !t)'], 2, "requires 2 results"),
        (['%i = "tf.TPUReplicatedInput"(%x) : (!t) -> !t', NEG.replace("%x", "%i")], 2, "requires 2 operands"),
        (['"tf.TPUReplicateMetadata"() {MARKS, num_replicas = 1} : () -> ()'], 1, "second one"),
        (['"tf.TPUReplicateMetadata"() {_tpu_replicate = "d", num_replicas = 1} : () -> ()'], 1, CANONICALIZE),
        (['"tf.NoOp"() {_replication_info = "c"} : () -> ()'], 1, "needs '_xla_compile_device_type'"),
        ([NEG, '"tf.NoOp"() {_replication_info = "c", _xla_compile_device_type = "GPU"} : () -> ()'], 1, "compiled for 'GPU'"),
    ],
)  # fmt: skip
def test_errors_leave_the_module_as_it_was(lines, replicas, message):
    module = function(*lines, replicas=replicas)
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        skerry.run(module, "tf-tpu-cluster-formation")
    assert str(module) == before


def test_an_outside_effect_between_two_inside_keeps_a_cluster_from_forming():
    module = function(
        '%i = "tf.TPUReplicatedInput"(%x) : (!t) -> !t',
        '"tf.AssignVariableOp"(%v, %i) {MARKS} : (!variable, !t) -> ()',
        '"tf.AssignAddVariableOp"(%v, %x) : (!variable, !t) -> ()',
        '%y = "tf.ReadVariableOp"(%v) {MARKS} : (!variable) -> !t',
    )
    before = sorted(str(module).splitlines())
    with pytest.warns(UserWarning, match="cyclic dependency with the cluster 'c'"):
        skerry.run(module, "tf-tpu-cluster-formation")
    assert sorted(str(module).splitlines()) == before


def test_a_graph_that_was_not_coarsened_keeps_what_describes_its_cluster():
    module = skerry.run(skerry.parse(dump("tf2_9.tpu_towers.imported.mlir")), CANONICALIZE)
    before = str(module)
    with pytest.warns(UserWarning, match="stays outside the cluster 'cluster_f'"):
        skerry.run(module, "tf-tpu-cluster-formation")
    assert str(module) == before


def test_a_constant_result_goes_to_every_replica():
    module = function(
        '%y = "tf.Const"() {MARKS, value = dense<1.0> : !t} : () -> !t',
        '%z:2 = "tf.TPUReplicatedOutput"(%y) : (!t) -> (!t, !t)',
        '"tf.AssignVariableOp"(%v, %z#1) : (!variable, !t) -> ()',
        replicas=2,
    )
    skerry.run(module, "tf-tpu-cluster-formation")
    assert count(module, "tf.TPU*") == 0
    assert next(module.walk("tf.AssignVariableOp")).operands[1].op.name == "tf.Const"


def no_op(attributes):
    return f'func.func @main() {{ "tf.NoOp"() {{{attributes}}} : () -> () return }}'


@pytest.mark.parametrize(
    ("device", "expected"),
    [("", ""), ("/job:a", ""), ("/cpu:0", "CPU"), ("TPU:1", "TPU"), ("/job:a/replica:0/task:0/device:GPU:0", "GPU")],
)  # fmt: skip
def test_must_compile_takes_the_type_of_the_device(device, expected):
    text = opt(no_op(f'_XlaMustCompile = true, device = "{device}"'), CANONICALIZE)
    assert f'{{_xla_compile_device_type = "{expected}", device = "{device}"}}' in text


def test_must_compile_may_be_false_but_not_for_an_unknown_device():
    assert '"tf.NoOp"() :' in opt(no_op("_XlaMustCompile = false"), CANONICALIZE)
    with pytest.raises(skerry.Error, match="'/device:XPU:0' is no CPU, GPU or TPU"):
        opt(no_op('_XlaMustCompile = true, device = "/device:XPU:0"'), CANONICALIZE)


def test_replicas_are_not_lost_with_metadata_in_another_function():
    marks = '{_replication_info = "c", _xla_compile_device_type = "TPU"}'
    module = skerry.parse(f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      func.call @metadata() : () -> ()
      %0 = "tf.Neg"(%x) {marks} : (tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }}
    func.func private @metadata() {{
      "tf.TPUReplicateMetadata"() <{{num_replicas = 2}}> {marks} : () -> ()
      return
    }}""")
    with pytest.raises(skerry.Error, match="is in another function: run --inline first"):
        skerry.run(module, "tf-tpu-cluster-formation")
