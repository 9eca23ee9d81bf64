"""Twenty rules on a model, beside loading and printing it, and beside jaxlib's canonicalizer.

python benchmarks/twenty_rules.py MODEL.mlir[.gz]

Each size has that many copies of the model's functions, so the times should grow with it.
"""

import argparse
import importlib.util
import math
import statistics
import time

import skerry
from skerry import Rule, as_composite
from skerry.ir.gc_pause import GcPause


def twenty_rules():
    """Fusions and identities of the usual kinds. Most start at the commonest ops."""

    def gelu(b, x):
        return x * (0.5 * (1 + b.stablehlo.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))

    def erf_gelu(b, x):
        return 0.5 * x * (1 + b.chlo.erf(x / math.sqrt(2)))

    def transposes(b, x, p, q):
        return b.stablehlo.transpose(b.stablehlo.transpose(x, p), q)

    def reshapes(b, x, shape):
        return b.stablehlo.reshape(b.stablehlo.reshape(x), shape)

    def same(b, x):
        return x

    return [
        Rule(gelu, as_composite("acme.gelu"), copy=True),
        Rule(erf_gelu, as_composite("acme.erf_gelu")),
        Rule(lambda b, x: x * b.stablehlo.logistic(x), as_composite("acme.silu")),
        Rule(
            lambda b, x, w, c: b.stablehlo.maximum(b.stablehlo.dot_general(x, w) + c, 0),
            as_composite("acme.dense"),
        ),
        Rule(transposes, lambda b, x, p, q: b.stablehlo.transpose(x, [p[n] for n in q])),
        Rule(reshapes, lambda b, x, shape: b.stablehlo.reshape(x, shape)),
        Rule(lambda b, x: x * 1, same),
        Rule(lambda b, x: x + 0, same),
        Rule(lambda b, x: x - 0, same),
        Rule(lambda b, x: x / 1, same),
        Rule(lambda b, x: b.stablehlo.negate(-x), same),
        Rule(lambda b, x: b.stablehlo.log(b.stablehlo.exponential(x)), same),
        Rule(lambda b, x: b.stablehlo.maximum(x, -math.inf), same),
        Rule(lambda b, x, y: x + -y, lambda b, x, y: b.stablehlo.subtract(x, y)),
        Rule(lambda b, x, y: -x * -y, lambda b, x, y: b.stablehlo.multiply(x, y)),
        Rule(lambda b, x: 1 / b.stablehlo.sqrt(x), lambda b, x: b.stablehlo.rsqrt(x)),
        Rule(
            lambda b, x: 1 / (1 + b.stablehlo.exponential(-x)), lambda b, x: b.stablehlo.logistic(x)
        ),
        Rule(lambda b, x: b.stablehlo.log(1 + x), lambda b, x: b.stablehlo.log_plus_one(x)),
        Rule(
            lambda b, x: b.stablehlo.exponential(x) - 1,
            lambda b, x: b.stablehlo.exponential_minus_one(x),
        ),
        Rule(lambda b, x: b.stablehlo.abs(-x), lambda b, x: b.stablehlo.abs(x)),
    ]


def repeated(path, copies):
    module = skerry.load(path)
    table, functions = skerry.SymbolTable(module), module.functions
    for function in functions * (copies - 1):
        table.insert(function.clone())
    return str(module)


def timed(work):
    start = time.process_time()
    result = work()
    return 1000 * (time.process_time() - start), result


def canonicalize(text):
    from jax._src.interpreters import mlir
    from jaxlib.mlir import ir, passmanager

    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        manager = passmanager.PassManager.parse("builtin.module(canonicalize)")
        return timed(lambda: manager.run(module.operation))[0]


def one_round(text, rules):
    loading, module = timed(lambda: skerry.parse(text))
    printing, _ = timed(lambda: str(module))
    with GcPause():  # as in a pass
        rewriting, rewrites = timed(lambda: skerry.apply_patterns(module, rules))
    return loading + printing, rewriting, rewrites


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    options, rules = parser.parse_args(), twenty_rules()
    has_peer = not options.no_peer and importlib.util.find_spec("jax") is not None
    print("copies  load+print ms  rules ms  ratio  rewrites  jaxlib canonicalize ms")
    for size in options.sizes:
        text = repeated(options.model, size)
        rounds = [one_round(text, rules) for _ in range(options.rounds)]
        base, ours, rewrites = map(statistics.median, zip(*rounds, strict=True))
        peer = f"{canonicalize(text):.0f}" if has_peer else "-"
        print(
            f"{size:6}  {base:13.0f}  {ours:8.0f}  {ours / base:5.2f}  {rewrites:8.0f}  {peer:>22}"
        )


if __name__ == "__main__":
    main()
