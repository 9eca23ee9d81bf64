"""`--check` lets a step of a bridge make the change that it is there for, and no other."""

import pytest
from support import dump

import skerry
from skerry.pipeline.intended_changes import verdict_on
from skerry.pipeline.steps import Step

MARK, LIFT = "tf-mark-ops-for-outside-compilation", "tensorflow:tf-resource-op-lifting"
READ = '%r = "tf.ReadVariableOp"(%v) : (!v) -> !f'
PRINT = '"tf.PrintV2"(%s) : (!s) -> ()'
HOST = '{_xla_outside_compilation = "0"}'


def program(inside, outside=""):
    return skerry.parse(f"""
    !f = tensor<f32>
    !s = tensor<!tf_type.string>
    !v = tensor<!tf_type.resource<tensor<f32>>>
    func.func @main(%x: !f, %s: !s, %v: !v) -> !f {{
      {outside}
      %0 = "tf_device.cluster"() ({{
        {inside}
        tf_device.return %r : !f
      }}) : () -> !f
      return %0 : !f
    }}""")


def status(name, before, after):
    return verdict_on(Step(name, print), before, after).status


def sine(attributes=""):
    return program(f'%r = "tf.Sin"(%x) {attributes} : (!f) -> !f')


def test_marking_may_add_marks_and_do_nothing_else():
    assert status(MARK, sine(), sine(HOST)) == "equivalent"
    assert status(MARK, sine(HOST), sine()) == "different"
    assert status(MARK, sine(), sine('{_xla_outside_compilation = "0", other}')) == "different"


def test_inferring_devices_may_add_one_and_not_change_one():
    name, first, second = "tf-resource-device-inference", '{device = "a"}', '{device = "b"}'
    assert status(name, sine(), sine(first)) == "equivalent"
    assert status(name, sine(first), sine(second)) == "different"


def test_lifting_may_move_a_read_past_a_print_and_not_lose_the_print():
    before = program(f"{PRINT}\n{READ}")
    assert verdict_on(Step(LIFT, print), before, program(PRINT, READ)).basis == "proved"
    assert status("cse", before, program(PRINT, READ)) == "different"
    assert status(LIFT, before, program("", READ)) == "different"


@pytest.mark.tensorflow
def test_lifting_may_not_move_a_read_past_a_write():
    write = '"tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()'
    assert status(LIFT, program(f"{write}\n{READ}"), program(write, READ)) == "different"


@pytest.mark.tensorflow
@pytest.mark.filterwarnings("error::skerry.PassWarning")
def test_each_step_is_accepted_on_a_sessions_graph_that_cannot_run():
    skerry.run(skerry.parse(dump("tpu_v1.imported.mlir")), "tpu-bridge-v1", check=True)


@pytest.mark.tensorflow
def test_folding_the_text_of_a_print_is_tested():
    text = '%t = "tf.StringFormat"() {template = "start"} : () -> !s'
    module = program(f"{text}\n{PRINT.replace('%s', '%t')}\n{READ}")
    assert "StringFormat" not in str(skerry.run(module, "tensorflow:canonicalize", check=True))


@pytest.mark.tensorflow
def test_lowering_is_not_judged_on_inputs_that_make_a_nan():
    """TensorFlow's kernel of `Max` drops a NaN, and XLA passes it on."""
    text = """!f = tensor<4xf32>
    func.func @main(%x: !f) -> tensor<f32> {
      %0 = "tf_device.cluster_func"(%x) {func = @f} : (!f) -> tensor<f32>
      return %0 : tensor<f32>
    }
    func.func private @f(%x: !f) -> tensor<f32> {
      %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
      %0 = "tf.Log"(%x) : (!f) -> !f
      %1 = "tf.Relu"(%0) : (!f) -> !f
      %2 = "tf.Max"(%1, %axis) : (!f, tensor<i32>) -> tensor<f32>
      return %2 : tensor<f32>
    }"""
    assert "XlaCallModule" in str(skerry.run(skerry.parse(text), "lower-clusters", check=True))
