"""The public functions that join several layers, or that import a heavy one when first called."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from skerry import files
from skerry.formats.saving import note_sources
from skerry.ir.core import Module, Operation, require_module
from skerry.ir.diagnostics import Error
from skerry.ir.gc_pause import GcPause
from skerry.ir.verifier import verify
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.registry import name_of
from skerry.pipeline.reproducers import ExplainCrashes
from skerry.pipeline.runner import Hook, VerifyEach, run_steps
from skerry.pipeline.steps import Step

if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Sequence

    from skerry.checker.contract import Contract
    from skerry.checker.verdict import Verdict
    from skerry.interpreter.execution import Observer, Runner
    from skerry.interpreter.npz import Inputs
    from skerry.passes.partition.op_policy import Listed
    from skerry.passes.partition.summary import PartitionSummary
    from skerry.pipeline.registry import PassFunction


def run(
    module: Module,
    pipeline: str | PassFunction | Sequence[str | PassFunction],
    /,
    *,
    check: bool = False,
    allow_undecided: bool = False,
    check_time_limit: float | None = None,
    **options: object,
) -> Module:
    """Run passes on `module`, in place, verifying after each. Returns `module`.

    `pipeline` is pipeline text, a pass function, or a list of either. With `check`, a pass that
    changes what the program does raises `Error`. So does one that cannot be checked within
    `check_time_limit` seconds, but with `allow_undecided` that is a warning.
    Each of the `options` goes to the passes that
    have it. Text may name the passes of the installed TensorFlow and jaxlib too. A file of weights
    is written only if all passes succeed; if not, the module gets its weights back.
    """
    require_module(module, "run")
    steps = _steps(pipeline)
    _distribute(options, steps, module)
    hooks: list[Hook] = [ExplainCrashes()]
    if check:
        from skerry.pipeline.checking import CheckEach

        hooks.append(CheckEach(allow_undecided, check_time_limit))
    with GcPause(), files.transaction():
        note_sources(module)
        for step in steps:
            step.note_files()
        run_steps(module, steps, [*hooks, VerifyEach()])
    return module


def check(
    before: Module,
    after: Module,
    *,
    contract: Contract | None = None,
    seed: int = 0,
    execute: bool = False,
    inputs: Inputs | None = None,
    function: str | None = None,
    seed_weights: bool = False,
    time_limit: float | None = None,
) -> Verdict:
    """Whether `after` does what `before` does, by proof, by algebra, or else by tests.

    What `contract` allows may differ. Past `time_limit` seconds, by default 600, it is undecided.
    With `execute`, both run `function` on `inputs` or on seeded ones, and the numbers are compared.
    Externalized weights come from each module's file, or with `seed_weights` are made up.
    """
    from skerry.checker import equivalence

    require_module(before, "check")
    require_module(after, "check")
    if execute:
        if contract is not None:
            raise Error("a contract does not apply to execute=True, which compares only numbers")
        from skerry.tools.number_check import check_numbers

        return check_numbers(
            before, after, seed_weights, time_limit, seed=seed, inputs=inputs, function=function
        )
    if inputs is not None or function is not None:
        raise Error("`inputs` and `function` need execute=True")
    if seed_weights:
        raise Error("`seed_weights` needs execute=True")
    return equivalence.check(before, after, contract=contract, seed=seed, time_limit=time_limit)


def execute(
    module: Module,
    *arguments: Any,
    function: str | None = None,
    on_op: Observer | None = None,
    runner: Runner | None = None,
    **named: Any,
) -> tuple[Any, ...]:
    """Run `function`, by default `main` or the only public one, and return its results.

    Arguments go by position or by name. A `tf.Variable` or an array serves as a resource
    argument, and is updated in place.
    `on_op(op, operands, results)` is called after each op. `runner(op, operands)` is called before
    it, and takes it over by returning its results in place of None.
    """
    from skerry.interpreter import execution
    from skerry.passes.tf.executor.feeds_and_fetches import with_default_ends
    from skerry.tools.entry_weights import with_weights

    require_module(module, "execute")
    module = with_weights(module, function, [*arguments, *named.values(), *module.captures])
    return execution.execute(with_default_ends(module), arguments, function, on_op, runner, named)


def partition(
    module: Module,
    callback: Callable[[Operation], bool | str | None],
    *,
    target: str = "npu",
    min_size: int = 1,
    min_intensity: float = 0.0,
    weights: str = "embed",
    inline: bool = True,
) -> PartitionSummary:
    """Gather the ops that `callback` accepts into as few functions as dependences allow.

    `callback` returns True for an op that `target` runs, or the name of another target. The result
    prints as a table of the partitions, the bytes that cross to them, and the ops that cut them.
    """
    from skerry.passes.partition.partition import partition_with

    require_module(module, "partition")
    with GcPause():
        summary = partition_with(
            module,
            callback,
            target=target,
            min_size=min_size,
            min_intensity=min_intensity,
            weights=weights,
            inline=inline,
        )
        verify(module)
    return summary


def to_callable(module: Module, function: str | None = None) -> Callable[..., tuple[Any, ...]]:
    """A Python function that runs `function` of `module`, and returns a tuple of NumPy arrays.

    XLA runs StableHLO, and TensorFlow its own dialects. By default `function` is `main`, the
    signature `serving_default`, or the only public function. What it captured is bound.
    Externalized weights come from the module's file, unless a call passes them.
    """
    from skerry.tools.entry_weights import with_optional_weights

    require_module(module, "to_callable")
    return with_optional_weights(module, function, lambda chosen: _callable(chosen, function))


def _callable(module: Module, function: str | None) -> Callable[..., tuple[Any, ...]]:
    from skerry.frameworks.tensorflow.signatures import is_tensorflow

    if is_tensorflow(module):
        from skerry.formats.tensorflow.callables import tensorflow_callable

        return tensorflow_callable(module, function)
    from skerry.dialects.tf_saved_model import INITIAL_VALUE, has_input_order
    from skerry.frameworks.entry_choice import entry_function
    from skerry.frameworks.jax import xla
    from skerry.ir.functions import argument_attrs

    call, entry = xla.to_callable(module, function), entry_function(module, function)
    if has_input_order(entry) and not any(INITIAL_VALUE in own for own in argument_attrs(entry)):
        return call
    from skerry.interpreter.execution import by_name

    return by_name(call, entry)


def split(
    module: Module,
    folder: str | os.PathLike[str],
    supported: Listed | Callable[[Operation], bool | str | None] = (),
    *,
    unsupported: Listed = (),
    inputs: Inputs | None = None,
    per_op: bool = False,
    fit: bool = False,
    target: str = "npu",
    min_size: int = 1,
    min_intensity: float = 0.0,
    weights: str = "embed",
) -> dict[str, Any]:
    """Write the partitions of `module`, which stays as it is, into `folder`. Returns the manifest.

    `supported` is a list of ops, the path of one, or a callback as for `partition`. With `inputs`,
    each part also gets the arrays that it takes and gives. `per_op` writes each distinct op.
    `fit` first rewrites what the back end lacks into what it has, as the pass `--fit` does.
    """
    from skerry.passes.partition.op_policy import ListPolicy
    from skerry.tools.split.part_files import write_ops, write_partitions

    require_module(module, "split")
    verify(module)
    if callable(supported) and unsupported:
        raise Error("'unsupported' goes with a list of supported ops, and not with a callback")
    policy = supported if callable(supported) else ListPolicy(supported, unsupported)
    module = module.clone()
    if fit:
        from skerry.passes.fitting.fit import fit_to

        fit_to(module, policy)
    if per_op:
        if (target, min_size, min_intensity, weights) != ("npu", 1, 0.0, "embed"):
            raise Error("'per_op' makes no partitions, so it takes none of their options")
        return write_ops(module, folder, policy if supported or unsupported else None, inputs)
    limits = {"min_size": min_size, "min_intensity": min_intensity, "weights": weights}
    return write_partitions(module, folder, policy, inputs, target=target, **limits)[0]


def _steps(pipeline: str | PassFunction | Sequence[str | PassFunction]) -> list[Step]:
    if isinstance(pipeline, str):
        return parse_pipeline(pipeline)
    if callable(pipeline):
        return [Step(name_of(pipeline), pipeline)]
    if isinstance(pipeline, bytes) or not isinstance(pipeline, Iterable):
        raise TypeError(f"a pipeline is text, a function or a list, not {type(pipeline).__name__}")
    return [step for part in pipeline for step in _steps(part)]


def _distribute(options: dict[str, object], steps: list[Step], module: Module) -> None:
    unused = set(options)
    for step in steps if options else ():
        unused.difference_update(step.take_options(options, module))
    if unused:
        raise Error(f"no pass of this pipeline has the option '{min(unused)}'")
