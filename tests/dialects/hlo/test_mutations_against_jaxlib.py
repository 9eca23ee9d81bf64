"""On seeded changes to the types and attributes of valid ops, our verdict is jaxlib's."""

import importlib.metadata
import random
import re
from pathlib import Path

import pytest
from op_mutations import alone, mutated, our_verdict

import skerry
from skerry.frameworks.client import CrashError, ask

HERE = Path(__file__).parent
SAMPLES = ["shared_ops", "other_ops", "newest_ops", "typed_ops"]
LET_THROUGH = [
    r"chlo\.broadcast_.*(cannot broadcast|broadcast_dimensions|operands and attributes give)",
    r"chlo\.scan.*(carries on|operands and attributes give)",
    r"\(<=\d+\)|#stablehlo\.bounds",
    r"expected at least 1 operand|expects inputs, indices",
    r"fft_length of at least 0",
    r"(bitcast_convert|rng_bit_generator|dynamic_(conv|reshape|broadcast_in_dim))' op has",
    r"dynamic_conv' op needs (window|lhs_dilation|rhs_dilation)",
    r"expects what branch \d returns",
    r"one element type, but has !quant\.uniform<(u8.*<i8|i8.*<u8)",
]
"""Our messages for ops that the specification forbids, and that jaxlib does not always refuse."""
CRASHING = r"expects inputs, and an initial value|broadcast_dimensions \[-1"
"""Our messages for ops on which jaxlib crashes, which costs seconds each time."""


def valid_ops():
    for name in SAMPLES:
        for op in skerry.load(HERE / f"{name}.mlir").walk("stablehlo.*", "chlo.*"):
            names_symbols = "@" in op.attrs.text
            if not op.is_terminator and not names_symbols:
                yield op


def their_verdict(text):
    try:
        return ask("jax", "op_mutations:jaxlib_verdict", text, task="verify")
    except CrashError:
        return "crashed"


@pytest.mark.jax
def test_verdicts_equal_jaxlibs():
    if tuple(map(int, importlib.metadata.version("jaxlib").split(".")[:3])) < (0, 12, 2):
        pytest.skip("the rules are those of jaxlib 0.12.2")
    chooser, texts = random.Random(0), {}
    for op in valid_ops():
        module = alone(op)
        for _ in range(4 + 4 * min(len(op.attrs.entries) + len(op.regions), 4)):
            texts[mutated(module, chooser)] = None
    # jaxlib reads past the shape of an unranked tensor, and its verdict is then chance.
    verdicts = {text: our_verdict(text) for text in texts if text and "tensor<*" not in text}
    cases = [text for text, verdict in verdicts.items() if not re.search(CRASHING, verdict)]
    ours, theirs = [verdicts[text] for text in cases], [their_verdict(text) for text in cases]
    differing = [
        (text, mine, other)
        for text, mine, other in zip(cases, ours, theirs, strict=True)
        if bool(mine) != bool(other)
    ]
    unexplained = [case for case in differing if not re.search("|".join(LET_THROUGH), case[1])]
    assert not unexplained, "\n\n".join(map("\n".join, unexplained[:5]))
    assert len(differing) < 0.03 * len(cases)
    assert min(theirs.count(""), len(cases) - theirs.count("")) > 300
