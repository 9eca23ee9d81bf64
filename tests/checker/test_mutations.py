"""Faults put into generated programs are caught whenever a concrete run shows that they matter."""

from random import Random

import pytest
from checker.concrete import behaviour
from properties.programs import TAPE_LENGTH
from properties.tensorflow_programs import TensorFlowWriter

import skerry
from skerry.checker.equivalence import check
from skerry.ir.attributes import StringAttr, SymbolRef

WRITES = ("tf.AssignVariableOp", "tf.AssignSubVariableOp", "tf.XlaSendToHost")
WANTED = 8


def swap_operands(op):
    op.set_operands(op.operands[::-1])


def drop(op):
    op.erase()


def move_down(op):
    op.move_before(op.block.terminator)


def swap_branches(op):
    for region in op.take_regions()[::-1]:
        op.add_region(region)


def change_callee(op):
    name = "callee" if op.name == "func.call" else "f"
    op.set_attr(name, SymbolRef("f1" if op.attrs.get(name).name == "f0" else "f0"))


def change_attribute(op):
    op.set_attr("shared_name", StringAttr("v" if op.string_attr("shared_name") == "w" else "w"))


def change_predicate(op):
    first, second = op.enclosing("func.func").body.arguments[:2]
    op.set_operand(0, second if op.operands[0] is first else first)


def lose_control_edge(op):
    if op.operands and op.operands[-1].type.text == "!tf_executor.control":
        op.set_operands(op.operands[:-1])


MUTATIONS = {
    swap_operands: ("tf.Sub", "stablehlo.subtract"),
    drop: WRITES,
    move_down: WRITES,
    swap_branches: ("tf.IfRegion", "tf.CaseRegion"),
    change_callee: ("func.call", "tf.*PartitionedCall"),
    change_attribute: ("tf.VarHandleOp",),
    change_predicate: ("tf.IfRegion",),
    lose_control_edge: ("tf_executor.island", "tf_executor.fetch"),
}


def mutants(mutate):
    for seed in range(2000):
        tape = Random(seed).randbytes(TAPE_LENGTH)
        text = TensorFlowWriter(tape).module()
        # A concrete run has neither devices nor effects that may be ignored.
        text = text.replace("stateless = true", "stateless = false").replace("CPU:1", "CPU:0")
        before = skerry.parse(text)
        if mutate is lose_control_edge:
            skerry.run(before, "tf-functional-to-executor-conversion,tf-executor-break-up-islands")
        for position in range(min(4, len(list(before.walk(*MUTATIONS[mutate]))))):
            after = before.clone()
            mutate(Random(seed + position).choice(list(after.walk(*MUTATIONS[mutate]))))
            try:
                skerry.verify(after)
            except skerry.Error:
                continue
            yield before, after


def behaves_differently(before, after):
    for seed in range(4):
        old, new = behaviour(before, seed), behaviour(after, seed, schedule=seed)
        if None not in (old, new) and old != new:
            return True
    return False


@pytest.mark.parametrize("mutate", MUTATIONS, ids=lambda mutate: mutate.__name__)
def test_a_mutation_that_changes_behaviour_is_caught(mutate):
    caught = 0
    for before, after in mutants(mutate):
        if behaves_differently(before, after):
            verdict = check(before, after, test=False)
            assert not verdict, f"{verdict}\n{before}\n{after}"
            caught += 1
            if caught == WANTED:
                break
    assert caught == WANTED
