"""A plain interpreter for generated TensorFlow programs: the mutation tests' second opinion.

It shares nothing with the checker. Numbers are residues, and a graph runs in a random order.
"""

import zlib
from random import Random

from skerry.ir.symbols import SymbolTables

MODULUS = 1_000_003
ARITHMETIC = {
    "tf.Neg": lambda a: -a % MODULUS,
    "tf.Sub": lambda a, b: (a - b) % MODULUS,
    "stablehlo.subtract": lambda a, b: (a - b) % MODULUS,
    "tf.Mul": lambda a, b: a * b % MODULUS,
    "arith.mulf": lambda a, b: a * b % MODULUS,
    "tf.Less": lambda a, b: a < b,
    "tf.Identity": lambda a: a,
}


class TooLongError(Exception):
    """A loop or a recursion went further than the checker promises to look."""


def behaviour(module, seed, schedule=0):
    """The results, variables and messages after a run of `main`, or None if it is too long."""
    random = Random(seed)
    main = next(op for op in module.walk("func.func") if op.string_attr("sym_name") == "main")
    second = "a" if "unique_id" in main.attrs.text else "b"
    flags = [seed & 1, seed >> 1 & 1, random.randrange(3)]
    numbers = [random.randrange(MODULUS) for _ in range(2)]
    run = Run(schedule)
    try:
        results = run.block(main.body, [*flags, *numbers, "a", second], {})
    except TooLongError:
        return None
    return results, sorted(run.variables.items()), run.messages


class Run:
    def __init__(self, schedule):
        self.variables = {name: zlib.crc32(name.encode()) % MODULUS for name in "abvw"}
        self.messages = {"host": [], "unknown": [], "random": []}
        self._order = Random(schedule)
        self._symbols = SymbolTables()
        self._depth = 0

    def block(self, block, arguments, values):
        values.update(zip(block.arguments, arguments, strict=True))
        *ops, terminator = block.ops
        for op in self._scheduled(block) if block.parent.name == "tf_executor.graph" else ops:
            results = self._op(op, [values[each] for each in op.operands], values)
            values.update(zip(op.results, [*results, None], strict=False))
        return [values[each] for each in terminator.operands]

    def _scheduled(self, graph):
        def inputs(node):
            used = [each.op for op in (node, *node.descendants()) for each in op.operands]
            return {op for op in used if op is not None and op.block is graph}

        needed = inputs(graph.terminator)
        for node in reversed(graph.ops):
            needed |= inputs(node) if node in needed else set()
        waiting = {node: inputs(node) for node in graph.ops if node in needed}
        while waiting:
            node = self._order.choice(
                [each for each in waiting if not waiting[each] & set(waiting)]
            )
            del waiting[node]
            yield node

    def _call(self, op, reference, arguments):
        self._depth += 1
        if self._depth > 4:
            raise TooLongError
        results = self.block(self._symbols.resolve(op, reference).body, arguments, {})
        self._depth -= 1
        return results

    def _op(self, op, inputs, values):
        name, attrs = op.name, op.attrs.entries
        if name in ARITHMETIC:
            return [ARITHMETIC[name](*inputs)]
        if name == "tf.NoOp":
            return []
        if name == "tf.Const":
            return [zlib.crc32(attrs["value"].text.encode()) % MODULUS]
        if name.endswith(("Call", "call")):
            return self._call(op, attrs.get("f") or attrs["callee"], inputs)
        if name == "tf.If":
            return self._call(op, attrs["then_branch" if inputs[0] else "else_branch"], inputs[1:])
        if name == "tf.Case":
            return self._call(op, attrs["branches"].elements[min(inputs[0], 1)], inputs[1:])
        if name.startswith("tf.While"):
            return self._loop(op, inputs, values)
        if op.regions:
            way = 0
            if name in ("tf.IfRegion", "tf.CaseRegion"):
                way = (
                    not inputs[0] if name == "tf.IfRegion" else min(inputs[0], len(op.regions) - 1)
                )
            return self.block(op.regions[way].entry, [], values)
        return self._effect(op, inputs)

    def _loop(self, op, state, values):
        def run(index):
            if op.regions:
                return self.block(op.regions[index].entry, state, values)
            return self._call(op, op.attrs.get(("cond", "body")[index]), state)

        for _ in range(3):
            if not run(0)[0]:
                return state
            state = run(1)
        raise TooLongError

    def _effect(self, op, inputs):
        if op.name == "tf.VarHandleOp":
            return [op.string_attr("shared_name")]
        if op.name == "tf.ReadVariableOp":
            return [self.variables[inputs[0]]]
        if op.name.startswith("tf.Assign"):
            handle, value = inputs
            old = self.variables[handle]
            self.variables[handle] = (old - value) % MODULUS if "Sub" in op.name else value
            return []
        channel = {"tf.Unknown": "unknown", "tf.RandomUniform": "random"}.get(op.name, "host")
        self.messages[channel].append((op.name, inputs))
        return [zlib.crc32(repr(self.messages[channel]).encode()) % MODULUS]
