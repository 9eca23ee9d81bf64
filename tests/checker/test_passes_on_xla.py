"""Passes that change HLO's arithmetic or shapes raise no false alarm."""

import pytest
from properties.programs import programs
from support import dump

import skerry

pytestmark = pytest.mark.jax


@pytest.mark.parametrize("step", ["simplify", "fold-constants", "chlo-legalize-to-stablehlo"])
def test_a_pass_on_a_real_dump_is_tested(step):
    before = skerry.parse(dump("jax_misc.mlir"))
    verdict = skerry.check(before, skerry.run(before.clone(), step))
    assert verdict.basis == "tested", verdict


def test_simplifying_generated_programs_is_accepted():
    changed = 0
    for text in programs("hlo", 10, 0):
        before = skerry.parse(text)
        after = skerry.run(before.clone(), "simplify")
        changed += str(after) != str(before)
        verdict = skerry.check(before, after)
        assert verdict, f"{verdict}\non\n{text}"
    assert changed > 0
