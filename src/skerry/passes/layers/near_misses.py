"""Saying why something that looks like a layer was not wrapped."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import islice, product

from skerry.ir.core import Module, Operation
from skerry.ir.records import ELEMENTWISE, MOVES_DATA
from skerry.passes.layers.rules import LayerRules
from skerry.rewrite.rewrite_rules import Rule
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.wrapping import Decompositions

_MOST_KINDS = 3
_MOST_NEIGHBOURS = 16
_REFUSED = "the condition does not hold"


def near_misses(module: Module, rules: Sequence[Rule], notes: LayerRules) -> list[str]:
    """A line for each of the first few kinds of op that are at the heart of such a layer."""
    decompositions, last_op = Decompositions(module), _LAST_OPS[rules[0].name]
    alike: dict[Hashable, list[Operation]] = {}
    for heart in module.walk(*_HEARTS[rules[0].name]):
        root = None if decompositions.hold(heart) else last_op(heart)
        if root is not None:
            alike.setdefault((heart.name, heart.result.type), []).append(root)
    lines = []
    with Rewriter(module) as rewriter:
        for root, *others in islice(alike.values(), _MOST_KINDS):
            attempts = []
            for rule, end in product(rules, _with_followers(root)):
                search = rule.attempt(end, rewriter.effects, decompositions)
                reason = notes.refusal if search.reason == _REFUSED else search.reason
                attempts.append((search.far, rule.name, reason))
            _, layer, reason = max(attempts, key=lambda attempt: attempt[0])
            place = f"'{root.layer_name}'" if root.layer_name else repr(root)
            more = f" and {len(others)} like it" if others else ""
            lines.append(f"  no {layer} at {place}{more}: {reason}")
    return lines


def _with_followers(op: Operation) -> list[Operation]:
    """A layer may end a little later, with a scale."""
    ops = [op]
    while len(ops) < 3 and len(users := ops[-1].result.users) == 1:
        if users[0].name != "stablehlo.multiply":
            break
        ops += users
    return ops


def _nearest(start: Operation | None, name: str, *, is_later: bool) -> Operation | None:
    """Such an op, a few elementwise ops or moves before or after `start`."""
    found = [start] if start else []
    for op in islice(found, _MOST_NEIGHBOURS):  # The list grows as we go.
        later = [user for result in op.results for user in result.users]
        for other in later if is_later else [x.op for x in op.operands if x.op]:
            if other.name in name.split():
                return other
            if other.record.has(ELEMENTWISE | MOVES_DATA) and other not in found:
                found.append(other)
    return None


def _softmax(exponential: Operation) -> Operation | None:
    total = _nearest(exponential, "stablehlo.reduce", is_later=True)
    quotient = _nearest(total, "stablehlo.divide", is_later=True)
    return quotient if quotient and exponential.result in quotient.operands else None


def _attention(exponential: Operation) -> Operation | None:
    scores = _nearest(exponential, "stablehlo.dot_general", is_later=False)
    return scores and _nearest(_softmax(exponential), "stablehlo.dot_general", is_later=True)


def _norm(root: Operation) -> Operation | None:
    total = _nearest(root, "stablehlo.reduce", is_later=False)
    return total and _nearest(root, "stablehlo.multiply stablehlo.divide", is_later=True)


def _gelu(function: Operation) -> Operation | None:
    sums = [user for user in function.result.users if user.name == "stablehlo.add"]
    products = [
        user for op in sums for user in op.result.users if user.name == "stablehlo.multiply"
    ]
    return products[0] if products else None


_HEARTS = {
    "attention": ["stablehlo.exponential"],
    "softmax": ["stablehlo.exponential"],
    "layer_norm": ["stablehlo.rsqrt", "stablehlo.sqrt"],
    "rms_norm": ["stablehlo.rsqrt", "stablehlo.sqrt"],
    "gelu": ["chlo.erf", "stablehlo.tanh"],
}
_LAST_OPS: dict[str, Callable[[Operation], Operation | None]] = {
    "attention": _attention,
    "softmax": _softmax,
    "layer_norm": _norm,
    "rms_norm": _norm,
    "gelu": _gelu,
}
