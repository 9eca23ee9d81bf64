"""Passes that change HLO's arithmetic or shapes raise no false alarm."""

import pytest
from properties.programs import programs
from support import ROOT

import skerry

pytestmark = pytest.mark.jax


@pytest.mark.parametrize(
    ("step", "name"),
    [
        ("simplify", "dumps/jax_misc.mlir"),
        ("fold-constants", "dumps/jax_misc.mlir"),
        ("chlo-legalize-to-stablehlo", "models/gpt.mlir"),
    ],
)
def test_a_pass_on_a_real_dump_is_accepted(step, name):
    before = skerry.load(ROOT / "tests" / name)
    verdict = skerry.check(before, skerry.run(before.clone(), step))
    assert verdict, verdict
    assert verdict.basis == "proved" or step == "fold-constants", verdict


def test_simplifying_generated_programs_is_accepted():
    changed = 0
    for text in programs("hlo", 40, 0):
        before = skerry.parse(text)
        after = skerry.run(before.clone(), "simplify")
        changed += str(after) != str(before)
        verdict = skerry.check(before, after)
        assert verdict.basis == "proved", f"{verdict}\non\n{text}"
    assert changed > 0
