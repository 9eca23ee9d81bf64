import re

import pytest
from support import RejectedError, opt, tensorflow_opt

import skerry

MODEL = """\
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "v", type = tensor<?xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
  "tf_saved_model.asset"() {filename = "words.txt", sym_name = "words"} : () -> ()
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  func.func @init(%file: tensor<!tf_type.string> {tf_saved_model.bound_input = @words}) attributes {tf_saved_model.exported_names = ["init"]} {
    return
  }
  func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x", 0]}, %v: tensor<!tf_type.resource<tensor<?xf32>>> {tf_saved_model.bound_input = @v}) -> (tensor<f32> {tf_saved_model.index_path = []}) attributes {tf_saved_model.exported_names = ["serve"]} {
    "tf.Other"() {f = @helper} : () -> ()
    return %x : tensor<f32>
  }
  func.func private @helper(%y: tensor<f32>) {
    return
  }
}
"""
SECOND_INITIALIZER = '"tf_saved_model.session_initializer"() {initializers = []} : () -> ()'
HANDLE = "tensor<!tf_type.resource<tensor<?xf32>>>"
FAULTS = [
    ("private @helper", "@helper", "non-exported function @helper should be private"),
    ("func @serve", "func private @serve", "exported function @serve should be public"),
    ('["serve"]', '["init"]', "duplicate exported name 'init'"),
    ('["serve"]', "[1]", "must be an array of strings"),
    ("f = @helper", "f = @serve", "exported function cannot be internally referenced"),
    ('["x", 0]', "[1.0]", "must be an array of strings and integers"),
    (' {tf_saved_model.index_path = ["x", 0]}', "", "all arguments should have"),
    ('tf_saved_model.index_path = ["x", 0]', 'tf.resource_name = "x"', "under construction"),
    (" {tf_saved_model.index_path = []}", "", "all results should have"),
    ("= @v}", "= @v}, %z: tensor<f32> {tf_saved_model.index_path = [1]}", "should precede all"),
    ("= @v}", f"= @v}}, %w: {HANDLE} {{tf_saved_model.bound_input = @v}}", "duplicate 'tf_saved"),
    ("= @v}", "= @absent}", "must reference a valid symbol"),
    (HANDLE, "tensor<!tf_type.resource>", "expected to have type"),
    ("%y: tensor<f32>", "%y: tensor<f32> {tf_saved_model.index_path = []}", "can only apply"),
    ("is_mutable, ", "", "should have a static shape"),
    ("type = tensor<?xf32>", "type = tensor<3xf32>", "compatible tensor types"),
    ("[@init]", "[@absent]", "does not exist"),
    ("[@init]", "[@serve]", "should have no output"),
    ("[@init]", "[@helper]", "should be exported"),
    ('["init"]', '["init", "again"]', "only one exported name"),
    ("func.func @init", f"{SECOND_INITIALIZER} func.func @init", "no more than one"),
]


def test_a_model_is_printed_with_properties():
    assert '"tf_saved_model.asset"() <{filename = "words.txt", sym_name = "words"}>' in opt(MODEL)


def test_a_lone_initializer_is_upgraded():
    assert opt(MODEL.replace("initializers = [@init]", "initializer = @init")) == opt(MODEL)


@pytest.mark.parametrize(("old", "new", "message"), FAULTS)
def test_faults(old, new, message):
    with pytest.raises(skerry.Error, match=re.escape(message)):
        skerry.verify(skerry.parse(MODEL.replace(old, new)))


@pytest.mark.tensorflow
def test_tensorflow_prints_the_model_alike():
    assert tensorflow_opt(MODEL) == opt(MODEL)


@pytest.mark.tensorflow
@pytest.mark.parametrize(("old", "new"), [fault[:2] for fault in FAULTS])
def test_tensorflow_rejects_the_faults(old, new):
    with pytest.raises(RejectedError):
        tensorflow_opt(MODEL.replace(old, new))
