"""Every pass, on generated programs.

`SKERRY_PROGRAMS=20000` is the long mode. Runs with different `SKERRY_SEED`s see different programs.
A failing program is printed whole: `skerry reduce --failing-pass` is the way to shrink it.
"""

import os

import pytest
from hypothesis import Phase, event, given, seed, settings, strategies
from properties.every_pass import PASSES, verdicts
from properties.programs import FAMILIES, programs

import skerry

PROGRAMS = int(os.environ.get("SKERRY_PROGRAMS", "100"))
SEED = int(os.environ.get("SKERRY_SEED", "0"))

BOUNDS = ("cannot be told from an identical", "ends within the bounds", "too many steps")
"""The reasons for which a generated program may be beyond the checker."""


def check_passes(module, names):
    outputs = []
    for name, output, verdict in verdicts(module, names, paths=1):
        is_beyond = verdict.status == "undecided" and any(why in verdict.summary for why in BOUNDS)
        event(f"a verdict is {verdict.status}")
        assert verdict or is_beyond, f"--{name}: {verdict}\non\n{module}"
        outputs.append(output)
    return outputs


@pytest.mark.filterwarnings("ignore:The recursion limit will not be reset")
@pytest.mark.parametrize("family", FAMILIES)
def test_passes_keep_programs_valid_and_equivalent(family):
    @seed(SEED)
    @settings(max_examples=max(1, PROGRAMS // len(FAMILIES)), phases=[Phase.generate])
    @given(programs(family), strategies.integers(0, 255), strategies.permutations(PASSES))
    def holds(text, choice, shuffled):
        outputs = check_passes(skerry.parse(text), PASSES)
        # What one pass makes is an input that the generators would not write for the next.
        if outputs:
            check_passes(outputs[choice % len(outputs)], shuffled[:3])

    holds()
