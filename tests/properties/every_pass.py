"""Running any registered pass under the verifier and the checker."""

import contextlib
import functools
import io
import warnings

import skerry
from skerry.checker.equivalence import check
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.registry import is_builtin, pass_names
from skerry.pipeline.runner import run_steps

OPTIONS = {"partition": "unsupported=*.Mul,*.multiply,*.reduce,tf.ReadVariableOp"}
"""For passes that do little without options."""

LOWERS = "to-stablehlo"
"""It changes every op and the signature. test_numbers.py compares its numbers instead."""

NEEDS_TESTS = "simplify"
"""No proof covers its algebra of shapes. test_numbers.py runs it on XLA."""

ROUNDS = "to-precision"
"""It alone is held to its contract. The others must change nothing at all."""

NEEDS_XLA = ("fold-constants", "optimize", "fit")
"""They would compile for each program, so test_numbers.py and their own tests run them on a few."""

BRIDGES = ["tpu-bridge", "tpu-bridge-v1", "xla-bridge", "lower-clusters"]
"""They borrow from TensorFlow. test_numbers.py runs what they make."""

PASSES = [
    name for name in pass_names() if is_builtin(name) and name not in (LOWERS, *NEEDS_XLA, *BRIDGES)
]


@functools.cache
def _steps(name):
    return parse_pipeline(f"{name}='{OPTIONS[name]}'" if name in OPTIONS else name)


def _accepts(name, module):
    """Run a pass in place. It may refuse its input, but not crash."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            run_steps(module, _steps(name))
        except skerry.Error as error:
            if error.__cause__ is not None:
                raise
            return False
    return True


def _snapshot(module):
    """Changes when the module does, and is far cheaper than its text."""
    ops = [module, *module.descendants()]
    return [
        (
            op,
            op.record,
            op.block,
            op.attrs,
            op.operands,
            op.result_types,
            op.successors,
            op.written_location,
        )
        for op in ops
    ]


def verdicts(module, names):
    """For each pass that changes `module`: its name, its verified output and the verdict, if it has one."""
    copy = module.clone()
    unchanged = _snapshot(copy)
    for name in names:
        accepted = _accepts(name, copy)
        if _snapshot(copy) != unchanged:
            if accepted:
                skerry.verify(copy)
                is_checked = name != NEEDS_TESTS
                contract = _steps(name)[0].contract if name == ROUNDS else None
                verdict = check(module, copy, contract=contract, test=False) if is_checked else None
                yield name, copy, verdict
            copy = module.clone()
            unchanged = _snapshot(copy)
