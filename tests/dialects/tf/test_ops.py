import subprocess
import sys

import pytest
from support import ROOT, opt, tensorflow_opt

from skerry.ir.records import (
    COMMUTATIVE,
    CONSTANT,
    MUST_EXECUTE,
    PURE,
    TERMINATOR,
    UNREGISTERED,
    record_for,
)

FACTS = ROOT / "src" / "skerry" / "dialects" / "tf" / "facts.tsv"

AS_WRITTEN = """\
func.func @f(%x: tensor<4xf32>, %k: tensor<i32>, %s: tensor<?x!tf_type.string>) {
  %0 = "tf.Const"() {value = dense<1> : tensor<i32>, device = ""} : () -> tensor<i32>
  %1:2 = "tf.TopKV2"(%x, %k) {sorted = true, T = f32} : (tensor<4xf32>, tensor<i32>) -> (tensor<?xf32>, tensor<?xi32>)
  %2 = "tf.VarHandleOp"() : () -> tensor<!tf_type.resource<tensor<f32>>>
  %3 = "tf.StringFormat"() {placeholder = "{}"} : () -> tensor<!tf_type.string>
  %4 = "tf.XlaSharding"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  "tf.XlaHostCompute"() {ancestors = [], key = "", shapes = []} : () -> ()
  %5:3 = "tf._TPUCompileMlir"() {metadata = "", mlir_module = ""} : () -> (tensor<!tf_type.string>, tensor<3x!tf_type.string>, tensor<3x!tf_type.string>)
  %6:2 = "tf.ParseExampleV2"(%s, %s, %s, %s, %s, %x, %x) {dense_shapes = [#tf_type.shape<4>, #tf_type.shape<4>], num_sparse = 0, result_segment_sizes = array<i32: 0, 0, 0, 2, 0, 0>} : (tensor<?x!tf_type.string>, tensor<?x!tf_type.string>, tensor<?x!tf_type.string>, tensor<?x!tf_type.string>, tensor<?x!tf_type.string>, tensor<4xf32>, tensor<4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>)
  %7:2 = "tf.Lu"(%x) {output_idx_type = i32} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xi32>)
  return
}
"""


def effects_of(name):
    return [
        (effect.action, effect.resource, effect.operands, effect.instance)
        for effect in record_for(name).effects
    ]


@pytest.mark.tensorflow
def test_the_facts_are_those_of_the_wheel():
    script = ROOT / "scripts" / "generate_tf_facts.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == FACTS.read_text()


def test_every_line_of_facts_makes_a_record():
    names = [line.split("\t")[0] for line in FACTS.read_text().splitlines() if line[0] != "#"]
    assert len(names) > 1500
    assert not [name for name in names if record_for(f"tf.{name}").has(UNREGISTERED)]


@pytest.mark.parametrize("name", ["tf.A", "tf.B", "tf.opA", "tf.", "tf.# name", "tf.Add\tpure"])
def test_other_names_are_unknown(name):
    assert record_for(name).has(UNREGISTERED)
    assert record_for(name).effects is None


@pytest.mark.parametrize(
    "name", ["AddV2", "NoOp", "Lu", "If", "WhileRegion", "StatefulPartitionedCall", "LegacyCall"]
)
def test_ops_without_effects_of_their_own(name):
    assert record_for(f"tf.{name}").effects == PURE


@pytest.mark.parametrize(
    "name", ["Assert", "PrintV2", "TruncatedNormal", "PyFunc", "AssignAdd", "QueueDequeue", "Abort"]
)
def test_ops_with_unknown_effects(name):
    assert record_for(f"tf.{name}").effects is None


@pytest.mark.parametrize(
    "name",
    ["TensorArrayWriteV2", "Unbatch", "DTensorAllReduce", "RegisterDataset", "MatchingFiles"],
)
def test_state_that_the_registry_does_not_declare(name):
    assert record_for(f"tf.{name}").effects is None


@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("ReadVariableOp", ("read", "Variable", slice(0, 1), None)),
        ("ResourceApplyAdam", ("write", "Variable", slice(0, 3), None)),
        ("MakeIterator", ("write", "DatasetIterator", slice(1, 2), None)),
        ("StackCloseV2", ("free", "Stack", slice(0, 1), None)),
        ("VarHandleOp", ("allocate", "Variable", None, None)),
        ("RandomUniform", ("write", "RandomGenerator", None, None)),
        ("XlaSendToHost", ("write", "Send", None, None)),
        ("_XlaRecvAtHost", ("write", "Recv", None, None)),
        ("NcclAllReduce", ("write", "NcclAllReduceOrdering", None, "device")),
        ("TPUCompilationResult", ("write", MUST_EXECUTE, None, None)),
        ("CrossReplicaSum", ("write", "Collective", None, None)),
        ("ReadFile", ("read", "File", None, None)),
    ],
)
def test_declared_effects(name, effect):
    assert effects_of(f"tf.{name}") == [effect]


def test_embedding_loads_are_ordered_by_table_and_with_lookups():
    assert effects_of("tf.LoadTPUEmbeddingAdagradParameters") == [
        ("read", "TPUEmbedding", None, None),
        ("write", "TPUEmbedding", None, "table_name"),
    ]


def test_traits():
    assert record_for("tf.Const").has(CONSTANT)
    assert record_for("tf.Yield").has(TERMINATOR)
    assert record_for("tf.Mul").has(COMMUTATIVE)
    assert not record_for("tf.Sub").has(COMMUTATIVE)


def test_properties_defaults_and_result_names():
    printed = opt(AS_WRITTEN)
    assert '%cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""}' in printed
    assert '%values, %indices = "tf.TopKV2"(%arg0, %arg1) <{sorted = true}> {T = f32}' in printed
    assert '"tf.VarHandleOp"() <{container = "", shared_name = ""}>' in printed
    assert '%compilation_status, %program:2 = "tf._TPUCompileMlir"' in printed
    assert '%dense_values:2 = "tf.ParseExampleV2"' in printed


@pytest.mark.tensorflow
def test_ops_are_printed_as_tensorflow_prints_them():
    assert opt(AS_WRITTEN) == tensorflow_opt(AS_WRITTEN)
