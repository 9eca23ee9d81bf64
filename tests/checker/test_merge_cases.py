"""Inputs that are hard for merging, and what TensorFlow 2.22's own pass printed for them."""

from pathlib import Path

import pytest
from support import tensorflow_opt

import skerry

CASES = Path(__file__).parent / "merge_cases"

WRONG = {
    "aliased_arguments": "no longer runs after 'tf.AssignVariableOp'",
    "assert_in_callee": "the variable of argument 3 is left with",
    "attributes_dropped": 'outside compiled as "host0" is now unplaced',
    "callee_variable_hidden": "no longer runs after 'tf.AssignVariableOp'",
    "different_devices": 'on device "/device:CPU:0" is now unplaced',
    "handle_device_spelling": "result 0 differs",
    "send_then_recv": "now runs after 'tf.XlaRecvFromHost'",
    "stateless_flag_read": "now runs after 'tf.AssignVariableOp'",
    "write_order_two_predicates": "is left with argument 2 and not with argument 3",
}
# On the other inputs, TensorFlow crashes or makes invalid IR.
RIGHT = sorted({path.stem for path in (CASES / "tensorflow").iterdir()} - set(WRONG))


def load(folder, name):
    return skerry.load(CASES / folder / f"{name}.mlir")


@pytest.mark.parametrize("name", WRONG)
def test_wrong_outputs_of_tensorflow_are_flagged(name):
    verdict = skerry.check(load("inputs", name), load("tensorflow", name))
    assert verdict.status == "different"
    assert WRONG[name] in str(verdict)


@pytest.mark.parametrize("name", RIGHT)
def test_right_outputs_of_tensorflow_are_accepted(name):
    assert skerry.check(load("inputs", name), load("tensorflow", name))


@pytest.mark.parametrize("name", sorted(path.stem for path in (CASES / "inputs").iterdir()))
def test_our_outputs_are_accepted(name):
    after = skerry.run(load("inputs", name), "tf-merge-control-flow")
    assert skerry.check(load("inputs", name), after)


def test_a_difference_has_its_predicates_and_a_line_in_each_file():
    name = "write_order_two_predicates"
    difference = skerry.check(load("inputs", name), load("tensorflow", name)).to_json()[
        "difference"
    ]
    values = {each["name"]: each["value"] for each in difference["predicates"]}
    assert values == {"%p": True, "%q": True}
    for side in ("before", "after"):
        lines = Path(difference[side]["file"]).read_text().splitlines()
        assert "tf.AssignVariableOp" in lines[difference[side]["line"] - 1]


@pytest.mark.tensorflow
def test_the_stored_outputs_are_those_of_tensorflow():
    for path in (CASES / "tensorflow").iterdir():
        fresh = tensorflow_opt((CASES / "inputs" / path.name).read_text(), "tf-merge-control-flow")
        assert skerry.check(skerry.load(path), skerry.parse(fresh)), path.name
