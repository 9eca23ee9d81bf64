"""Under `--check`, each module of a pipeline is translated once, and an unchanged one not again."""

import random

import pytest
from properties.every_pass import PASSES, verdicts
from properties.programs import FAMILIES, programs

import skerry
from skerry.checker.equivalence import Checker, check
from skerry.ir.identity import are_identical
from skerry.ir.locations import Location
from skerry.pipeline.checking import CheckEach
from skerry.pipeline.parsing import steps_for
from skerry.pipeline.runner import run_steps
from skerry.pipeline.steps import Step

PROGRAM = """!f = tensor<f32>
!v = tensor<!tf_type.resource<!f>>
func.func @main(%x: !f, %y: !f, %v: !v) -> !f {
  %0 = "tf.Identity"(%x) : (!f) -> !f
  %1 = "tf.Identity"(%0) : (!f) -> !f
  %2 = "tf.Identity"(%1) : (!f) -> !f
  "tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()
  "tf.AssignVariableOp"(%v, %y) : (!v, !f) -> ()
  %3 = "tf.Sub"(%2, %y) : (!f, !f) -> !f
  return %3 : !f
}"""


def drop_an_identity(module):
    op = next(module.walk("tf.Identity"))
    op.replace_with(op.operands)


def swap_stores(module):
    first, second = module.walk("tf.AssignVariableOp")
    second.move_before(first)


def swap_operands(module):
    op = next(module.walk("tf.Sub"))
    op.set_operands(op.operands[::-1])


def translations(pipeline):
    hook = CheckEach()
    steps = [
        steps_for(step)[0] if isinstance(step, str) else Step("edit", step) for step in pipeline
    ]
    run_steps(skerry.parse(PROGRAM), steps, [hook])
    return [verdict.coverage.get("translations", 0) for verdict in hook.verdicts.values()]


def test_passes_that_do_nothing_cost_no_translation():
    assert translations(["inline"] * 5) == [0] * 5


def test_each_module_is_translated_once():
    assert translations([drop_an_identity, "inline"] * 3) == [2, 0, 1, 0, 1, 0]


@pytest.mark.parametrize("fault", [swap_stores, swap_operands])
def test_a_fault_is_found_after_right_passes(fault):
    with pytest.raises(skerry.Error, match=f"pass '{fault.__name__}' changed"):
        skerry.run(skerry.parse(PROGRAM), [drop_an_identity, "inline", fault], check=True)


@pytest.mark.parametrize(
    "edit",
    [
        swap_stores,
        swap_operands,
        lambda module: module.attributes.update({"a.mark": 1}),
        lambda module: setattr(next(module.walk("tf.Sub")), "location", Location(('"node"',))),
        lambda module: next(module.walk("tf.Sub")).attributes.update({"device": "a"}),
        lambda module: setattr(
            next(module.walk("tf.Identity")).result, "type", skerry.parse_type("tensor<*xf32>")
        ),
    ],
)
def test_any_edit_counts_as_a_change(edit):
    module = skerry.parse(PROGRAM)
    copy = module.clone()
    assert are_identical(module, copy)
    edit(copy)
    assert not are_identical(module, copy)


def erase_an_effect(module, rng):
    ops = [op for op in module.walk("tf.*") if not op.results and not op.is_terminator]
    if ops:
        rng.choice(ops).erase()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_series_gives_the_verdicts_of_separate_checks(family):
    rng, compared = random.Random(0), 0
    for text in programs(family, 6, 1):
        checker, module = Checker(test=False), skerry.parse(text)
        for name in rng.sample(PASSES, len(PASSES)):
            for _, output, _ in list(verdicts(module, [name])):
                if rng.random() < 0.3:
                    erase_an_effect(output, rng)
                assert (
                    checker.check(module, output).status == check(module, output, test=False).status
                )
                module, compared = output, compared + 1
    assert compared > 20
