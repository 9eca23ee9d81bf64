"""The records' schemas, against the frameworks that define the ops."""

import inspect
import subprocess
import sys

import pytest
from support import ROOT, dump

import skerry
from skerry.ir.records import UNREGISTERED, record_for
from skerry.ir.schema import AttributeKind


def test_a_tf_op_has_its_arguments_and_attributes():
    record = record_for("tf.ConcatV2")
    assert [(each.name, each.type, each.size) for each in record.inputs] == [
        ("values", "T", "N"),
        ("axis", "Tidx", ""),
    ]
    assert all(spec.derived for spec in record.attributes.values())
    strides, layout = (
        record_for("tf.Conv2D").attributes[name] for name in ("strides", "data_format")
    )
    assert (strides.kind, strides.required) == (AttributeKind.INTS, True)
    assert (layout.default, layout.required, layout.inherent) == ('"NHWC"', False, True)


def test_each_default_is_spelled_as_it_prints():
    facts = (ROOT / "src/skerry/dialects/tf/facts.tsv").read_text().splitlines()[2:]
    records = [record_for(f"tf.{line.split()[0]}") for line in facts]
    defaults = {spec.default for record in records for spec in record.attributes.values()} - {None}
    assert len(defaults) > 50
    assert [text for text in defaults if skerry.parse_attribute(text).text != text] == []


@pytest.mark.parametrize(
    "name", ["lstm_grad.executor.mlir", "jax_misc.mlir", "jax_transformer.mlir"]
)
def test_real_ops_have_the_attributes_that_are_required(name):
    ops = skerry.parse(dump(name)).descendants()
    needed = [(op, spec) for op in ops for spec in op.record.attributes.values() if spec.required]
    assert needed
    assert {(op.name, spec.name) for op, spec in needed if spec.name not in op.attrs} == set()


@pytest.mark.tensorflow
def test_the_facts_are_those_of_the_wheel():
    line = [sys.executable, ROOT / "scripts/generate_tf_facts.py"]
    made = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    kept = (ROOT / "src/skerry/dialects/tf/facts.tsv").read_text()
    # The first line names the release. A later one may add ops, but not contradict a fact.
    outdated = set(kept.splitlines()[1:]) - set(made.splitlines())
    assert sorted(outdated) == [], "run scripts/generate_tf_facts.py for this release"
    if made.partition("\n")[0] == kept.partition("\n")[0]:
        assert made == kept


@pytest.mark.jax
def test_stablehlo_requires_the_attributes_that_jaxlib_does():
    from jaxlib.mlir.dialects import stablehlo

    classes = [
        each
        for each in vars(stablehlo).values()
        if inspect.isclass(each) and each.__name__.endswith("Op")
    ]
    compared = 0
    for op_class in classes:
        record = record_for(op_class.OPERATION_NAME)
        parameters = inspect.signature(op_class.__init__).parameters
        for name, spec in {} if record.has(UNREGISTERED) else record.attributes.items():
            if name in parameters:
                compared += 1
                assert spec.required == (parameters[name].default is inspect.Parameter.empty), (
                    record,
                    name,
                )
    assert compared > 100
