"""`--wrap-composites`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import enclosing_function
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.ir.symbols import SymbolTables
from skerry.passes.layers.near_misses import near_misses
from skerry.passes.layers.rules import LAYERS, STAGES, LayerRules
from skerry.rewrite.inline import callee_of, inline_call, obstacle_to_inlining, owns_state
from skerry.rewrite.patterns import apply_patterns

_HELPERS = ("_where", "_var", "clip")
"""JAX keeps these steps of a layer in functions, which it numbers if there are several."""


def wrap_composites(
    module: Module, *, only: Sequence[str] = (), prefix: str = "skerry", copy: bool = False
) -> None:
    """Wrap each GELU, softmax, layer norm, RMS norm and attention in a `stablehlo.composite`.

    It recognizes the forms that Flax, JAX and PyTorch's exporters write, and works best after
    `--optimize`. The decomposition holds the ops that were found, so the numbers stay the same.
    Equal decompositions are shared. Each composite is named `PREFIX.LAYER`, as in `skerry.gelu`,
    and `only` selects among these layers:

    - `gelu` has the attribute `approximate`, and `softmax` has `dimensions`. A softmax with
      `where=` takes that mask after `x`, and names both in the attribute `operands`.
    - `layer_norm` and `rms_norm` have the attributes `dimensions`, `epsilon` and `operands`. The
      last lists `x`, and `scale` and `bias` if present. Those two have the normalized dimensions,
      or the last of them.
    - `attention` has the attributes `scale`, `operands` and `dimensions`. Its operands are `query`,
      `key` and `value`, and then `bias`, `second_bias` and `mask` if present. `dimensions` spells
      their axes and those of the result, as an einsum does.
    - With `zero_masked_rows`, a `softmax` or an `attention` gives zero weights instead of NaN to a
      row whose scores are all -inf, as PyTorch's `scaled_dot_product_attention` does.

    A layer whose inner values are needed elsewhere, as by a gradient, is not wrapped unless `copy`
    allows computing them twice. A layer of open shape takes the open sizes as further operands.
    Calls of `jnp.where`, `var` and `clip` inside a layer are inlined. What was found, and why a
    near match failed, goes to standard error.
    """
    for layer in only:
        if layer not in LAYERS:
            raise Error(f"pass 'wrap-composites' knows no '{layer}', only {', '.join(LAYERS)}")
    rules, missed = LayerRules(prefix, copy), []
    _inline_helpers(module, only or LAYERS, copy)
    for stage in STAGES:
        if chosen := rules.of([layer for layer in stage if layer in (only or LAYERS)]):
            apply_patterns(module, chosen, users_first=True)
            missed += near_misses(module, chosen, rules)
    found = ", ".join(f"{count} {name}" for name, count in rules.counts.items())
    print(f"wrapped {found or 'no layer'}", *missed, sep="\n", file=sys.stderr)


def _inline_helpers(module: Module, layers: Sequence[str], copy: bool) -> None:
    tables, callees = SymbolTables(), set()
    for call in _calls_inside_layers(module, layers, copy):
        callees.update(_inline_helper(call, tables)[1])
    erase_unreachable(module, lambda op: op in callees and is_hidden(op, module))


def _calls_inside_layers(module: Module, layers: Sequence[str], copy: bool) -> list[Operation]:
    """The calls of helpers that take part in a match, as a trial on a copy shows."""
    calls = _helper_calls(module)
    if not calls:
        return []
    trial, tables = module.clone(), SymbolTables()
    inlined = [_inline_helper(call, tables)[0] for call in _helper_calls(trial)]
    rules = LayerRules("trial", copy)
    apply_patterns(trial, rules.of(layers), users_first=True)
    matched = rules.wrapped
    return [call for call, ops in zip(calls, inlined, strict=True) if not matched.isdisjoint(ops)]


def _helper_calls(module: Module) -> list[Operation]:
    calls = [op for op in module.walk("func.call") if _is_helper(op.attributes["callee"].name)]
    callers = [enclosing_function(call) for call in calls]
    return [
        call
        for call, caller in zip(calls, callers, strict=True)
        if caller is not None and not _is_helper(caller.attributes["sym_name"])
    ]


def _is_helper(name: str) -> bool:
    return name.rstrip("0123456789").removesuffix("_") in _HELPERS


def _inline_helper(
    call: Operation, tables: SymbolTables, depth: int = 2
) -> tuple[list[Operation], list[Operation]]:
    """Inline a helper and those that it calls. Returns the new ops, and the callees."""
    callee = callee_of(call, tables)
    if callee is None or not depth or obstacle_to_inlining(call, callee) is not None:
        return [], []
    if (
        "no_inline" in call.attrs
        or "no_inline" in callee.attrs
        or any(map(owns_state, callee.descendants()))
    ):
        return [], []
    ops, callees = inline_call(call, callee), [callee]
    for inner in [op for op in ops if op.name == "func.call"]:
        more_ops, more_callees = _inline_helper(inner, tables, depth - 1)
        ops += more_ops
        callees += more_callees
    return [op for op in ops if not op.is_erased], callees
