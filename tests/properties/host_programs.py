"""Clusters with host ops among conditionals and loops, of ops that TensorFlow can run."""

import random

from properties.writer import BOOL, FLOAT, INDEX, Writer, declarations, names, types_of

STRING, LIST = "tensor<!tf_type.string>", "tensor<?xf32>"
VARIABLE = f"tensor<!tf_type.resource<{FLOAT}>>"
HOST = '_xla_outside_compilation = "0"'

LEAST_CHANGED_ON_HOST = {
    "tf-mark-ops-for-outside-compilation": 10,
    "tf-extract-head-tail-outside-compilation": 5,
    "tf-extract-outside-compilation": 12,
    "tf-device-cluster-outlining": 20,
    "tf-tpu-sharding-identification": 20,
}
"""The passes that these programs go through in turn, and how many of 20 each must change."""


class HostWriter(Writer):
    """`@main` takes two floats and a boolean, and returns two floats."""

    def module(self):
        scope = self.fresh([FLOAT, FLOAT, BOOL])
        self.lines.append(f"func.func @main({declarations(scope)}) -> ({FLOAT}, {FLOAT}) {{")
        naming = ['container = ""', 'shared_name = "v"']
        (self.variable,) = self.op(scope, "tf.VarHandleOp", (), [VARIABLE], naming)
        self.op(scope, "tf.AssignVariableOp", [self.variable, scope[0]])
        attributes = ["allow_soft_placement = true", "num_cores_per_replica = 1 : i64"]
        body = [lambda: self.region(scope, 0, [FLOAT], "tf_device.return")]
        results = self.op(scope, "tf_device.cluster", (), [FLOAT], attributes, body)
        results += self.op(scope, "tf.ReadVariableOp", [self.variable], [FLOAT])
        self.lines += [f"return {names(results)} : {types_of(results)}", "}"]
        return "\n".join(self.lines)

    def region(self, outer, depth, types, terminator="tf.Yield"):
        scope = list(outer)
        self.steps(scope, depth)
        self.op(scope, terminator, [self.pick(scope, type) for type in types])

    def steps(self, scope, depth):
        leaves = [self.arithmetic] * 3 + [self.strings, self.access, self.dynamic, self.effect]
        nested = [self.conditional, self.loop] if depth < 2 else []
        for _ in range(self.below(3) + (1 if depth else 3)):
            self.choose(leaves + nested)(scope, depth)

    def place(self):
        return [HOST] if self.below(2) else []

    def constant(self, scope, text, type):
        return self.op(scope, "tf.Const", (), [type], [f"value = dense<{text}> : {type}"])[0]

    def arithmetic(self, scope, depth):
        operands = [self.pick(scope, FLOAT), self.pick(scope, FLOAT)]
        name, type = self.choose([("tf.AddV2", FLOAT), ("tf.Sub", FLOAT), ("tf.Less", BOOL)])
        self.op(scope, name, operands, [type], self.place())

    def strings(self, scope, depth):
        text = self.op(scope, "tf.AsString", [self.pick(scope, FLOAT)], [STRING])
        self.op(scope, "tf.StringToNumber", text, [FLOAT])

    def access(self, scope, depth):
        if self.below(2):
            self.op(scope, "tf.ReadVariableOp", [self.variable], [FLOAT], self.place())
        else:
            operands = [self.variable, self.pick(scope, FLOAT)]
            self.op(scope, "tf.AssignAddVariableOp", operands, (), self.place())

    def effect(self, scope, depth):
        """An effect that no handle names, on either side."""
        self.op(scope, "tf.Assert", [self.constant(scope, "true", BOOL)] * 2, (), self.place())

    def dynamic(self, scope, depth):
        operands = [self.constant(scope, 3, "tensor<1xi32>"), self.pick(scope, FLOAT)]
        filled = self.op(scope, "tf.Fill", operands, [LIST], self.place())
        negated = self.op(scope, "tf.Neg", filled, [LIST], self.place())
        self.op(scope, "tf.Sum", [*negated, self.constant(scope, 0, INDEX)], [FLOAT], self.place())

    def conditional(self, scope, depth):
        branches = [lambda: self.region(scope, depth + 1, [FLOAT])] * 2
        name, selector = "tf.IfRegion", self.pick(scope, BOOL)
        if self.one_in(4):
            name, (selector,) = "tf.CaseRegion", self.op(scope, "tf.Cast", [selector], [INDEX])
        self.op(scope, name, [selector], [FLOAT], ["is_stateless = false"], branches)

    def loop(self, scope, depth):
        start, one, stop = (self.constant(scope, number, INDEX) for number in (0, 1, self.below(3)))

        def condition():
            inner = scope + self.block_arguments([INDEX, FLOAT])
            self.op(inner, "tf.Yield", self.op(inner, "tf.Less", [inner[-2], stop], [BOOL], place))

        def body():
            count, carried = self.block_arguments([INDEX, FLOAT])
            inner = [*scope, carried]
            self.steps(inner, depth + 1)
            following = self.op(inner, "tf.AddV2", [count, one], [INDEX])
            self.op(inner, "tf.Yield", [*following, self.pick(inner, FLOAT)])

        place, operands = self.place(), [start, self.pick(scope, FLOAT)]
        attributes = ["is_stateless = false"]
        self.op(scope, "tf.WhileRegion", operands, [INDEX, FLOAT], attributes, [condition, body])


def host_programs(count, seed=0):
    tapes = random.Random(f"host {seed}")
    return [HostWriter(tapes.randbytes(600)).module() for _ in range(count)]
