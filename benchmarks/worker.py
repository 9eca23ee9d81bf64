"""One repetition of a tool's work on a file, in that tool's warm process.

Every repetition starts from the text, ends with text, and frees what it made.
"""

import functools
import gc
import sys
import time
from pathlib import Path


def skerry_work():
    import skerry
    from skerry.dialects.hlo.rules.typed_op import struct_fields
    from skerry.ir.type_faults import _well_typed

    def work(text, pipeline):
        # The peers check every type in every round, so we may not remember our verdicts.
        _well_typed.clear()
        struct_fields.cache_clear()
        module = skerry.parse(text)
        str(skerry.run(module, pipeline) if pipeline else module)
        del module
        gc.collect()

    return work


def frozen_work():
    """As `skerry_work`, in a server that has a million objects and has frozen them."""
    work = skerry_work()
    work.host = [[number] for number in range(1_000_000)]
    gc.freeze()
    return work


def pass_work():
    """Only the pass, on a module that is in memory and stays there."""
    import skerry

    def work(text, pipeline):
        module = skerry.parse(text)
        start = time.perf_counter()
        skerry.run(module, pipeline)
        return time.perf_counter() - start

    return work


def check_work():
    """Only what `--check` adds to a pass: the copy and the comparison."""
    import skerry

    def work(text, pipeline):
        module = skerry.parse(text)
        start = time.perf_counter()
        before = module.clone()
        copying = time.perf_counter() - start
        skerry.run(module, pipeline)
        start = time.perf_counter()
        if not skerry.check(before, module):
            sys.exit(f"{pipeline} failed its check")
        return copying + time.perf_counter() - start

    return work


def tensorflow_work():
    from tensorflow.python.pywrap_mlir import experimental_run_pass_pipeline

    return lambda text, pipeline: experimental_run_pass_pipeline(text, pipeline, False)


def jaxlib_work():
    from jax._src.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir

    def work(text, pipeline):
        with make_ir_context():
            return ir.Module.parse(text).operation.get_asm(assume_verified=True)

    return work


def xdsl_work():
    from xdsl.context import Context
    from xdsl.dialects import builtin, func
    from xdsl.parser import Parser

    def work(text, pipeline):
        context = Context(allow_unregistered=True)
        context.load_dialect(builtin.Builtin)
        context.load_dialect(func.Func)
        module = Parser(context, text).parse_module()
        module.verify()
        return str(module)

    return work


@functools.cache
def _work(tool):
    return globals()[f"{tool}_work"]()


def measure(tool, path, pipeline):
    """The seconds of one repetition, or of the part of it that the work timed itself."""
    work, text = _work(tool), Path(path).read_text()
    start = time.perf_counter()
    result = work(text, pipeline)
    if not isinstance(result, float):
        return time.perf_counter() - start
    gc.collect()
    return result
