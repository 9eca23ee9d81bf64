"""Running any registered pass under the verifier and the checker."""

import contextlib
import functools
import io
import warnings

import skerry
from skerry.check.equivalence import check
from skerry.pipeline.registry import is_builtin, pass_names
from skerry.pipeline.runner import run_steps
from skerry.pipeline.steps import parse_pipeline

OPTIONS = {"partition": "unsupported=*.Mul,*.multiply,*.reduce,tf.ReadVariableOp"}
"""For passes that do little without options."""

DROPS_CONTROL_EDGES = "tf-executor-split-into-island-per-op"
"""By its definition. So it is verified, but not checked."""

PASSES = list(filter(is_builtin, pass_names()))


@functools.cache
def _steps(name):
    return parse_pipeline(f"{name}='{OPTIONS[name]}'" if name in OPTIONS else name)


def apply(name, module):
    """Run a pass in place, and verify the result. False if it refused its input."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            run_steps(module, _steps(name))
        except skerry.Error as error:
            if error.__cause__ is not None:
                raise
            return False
    skerry.verify(module)
    return True


def verdicts(module, names, paths):
    """For each pass that changes `module`: its name, its output and the verdict on that."""
    text, copy = str(module), module.clone()
    judged = {text}
    for name in names:
        accepted = apply(name, copy)
        output = str(copy)
        if accepted and output not in judged and name != DROPS_CONTROL_EDGES:
            judged.add(output)
            yield name, copy, check(module, copy, paths=paths)
        if output != text:
            copy = module.clone()
