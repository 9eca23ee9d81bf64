"""Random valid programs in TensorFlow's dialects."""

from properties.writer import BOOL, FLOAT, INDEX, Writer, declarations, names, types_of

HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"
CONTROL = "!tf_executor.control"
INPUTS = (BOOL, BOOL, INDEX, FLOAT, FLOAT, HANDLE, HANDLE)
DEVICES = ('device = "/device:CPU:0"', 'device = "/device:CPU:1"')
CALL_OPTIONS = ('config = ""', 'config_proto = ""', 'executor_type = ""')


class TensorFlowWriter(Writer):
    """Functions call only those before them, apart from an occasional guarded recursion."""

    def __init__(self, tape, graphs=False, tpu=False):
        super().__init__(tape)
        self._graphs = graphs
        self._tpu = tpu
        self._callees = []
        self._marks = ()
        self._has_loop_functions = False

    def module(self):
        for number in range(self.below(3)):
            self._function(f"private @f{number}", 2, depth=1)
            self._callees.append(f"@f{number}")
        if self._callees and self.one_in(8):
            self._recursive_function()
        entry = ' attributes {tf.entry_function = {inputs = "", outputs = ""}}'
        self._function("@main", 5, depth=2, attributes=entry, is_entry=True)
        if self._has_loop_functions:
            self._loop_functions()
        text = "\n".join(self.lines)
        return f"module {{ module @inner {{\n{text}\n}} }}" if self.one_in(16) else text

    def _function(self, name, size, depth, attributes="", is_entry=False):
        scope = self.fresh(INPUTS)
        signature = declarations(scope)
        if is_entry and self.one_in(4):
            signature = signature.replace(HANDLE, HANDLE + " {tf._resource_arg_unique_id = 0}")
        types = [FLOAT, FLOAT] if is_entry else [FLOAT]
        self.lines.append(f"func.func {name}({signature}) -> ({', '.join(types)}){attributes} {{")
        size += self.below(size)
        if self._graphs:
            self.op(
                scope,
                "tf_executor.graph",
                (),
                types,
                (),
                [lambda: self._graph(scope, size, types, is_entry)],
            )
        elif is_entry and self._tpu:
            self._tpu_steps(scope, size, lambda write: write(scope))
        elif is_entry and not self.one_in(4):
            self.op(
                scope,
                "tf_device.cluster",
                (),
                types,
                (),
                [self._body(scope, "tf_device.return", types, depth, size)],
            )
        else:
            self._statements(scope, size, depth)
        floats = [value for value in scope if value[1] == FLOAT]
        self.op(scope, "func.return", floats[-len(types) :])
        self.lines.append("}")

    def _recursive_function(self):
        scope = self.fresh(INPUTS)
        self.lines.append(f"func.func private @again({declarations(scope)}) -> {FLOAT} {{")
        self._statements(scope, 1, 0)
        branches = ("then_branch = @again", "else_branch = @f0", "is_stateless = false")
        operands = [scope[0], *self._arguments(scope)]
        self.op(scope, "func.return", self.op(scope, "tf.If", operands, [FLOAT], branches))
        self.lines.append("}")
        self._callees.append("@again")

    def _loop_functions(self):
        scope = self.fresh(INPUTS)
        self.lines.append(f"func.func private @more({declarations(scope)}) -> {BOOL} {{")
        self.op(scope, "func.return", self.op(scope, "tf.Less", scope[3:5], [BOOL]))
        self.lines.append("}")
        scope = self.fresh(INPUTS)
        self.lines.append(
            f"func.func private @next({declarations(scope)}) -> ({types_of(scope)}) {{"
        )
        self._statements(scope, 2, -1)
        self.op(scope, "func.return", self._arguments(scope))
        self.lines.append("}")

    # Blocks

    def _statements(self, scope, count, depth):
        """Ops with regions need a `depth` over 0, and calls one of 0."""
        kinds = [self._pure, self._pure, self._read, self._write, self._write, self._other]
        if depth >= 0 and self._callees:
            kinds += [self._call, self._functional_control_flow]
        if depth > 0:
            kinds += [self._if] * 2 * depth + [self._other_region]
        for _ in range(count):
            self.choose(kinds)(scope, depth)

    def _body(self, outer, terminator, types, depth, size=None, arguments=()):
        def write():
            marks, self._marks = self._marks, ()
            scope = outer + self.block_arguments(arguments)
            self._statements(scope, self.below(3) if size is None else size, depth)
            self.op(scope, terminator, [self.pick(scope, type) for type in types])
            self._marks = marks

        return write

    def _graph(self, outer, size, types, is_entry):
        scope, controls = list(outer), []

        def island(write):
            waits = [each for each in controls[-2:] if not self.one_in(3)]
            start, inner = len(self.lines), list(scope)
            self.lines.append("")
            write(inner)
            outputs = inner[len(scope) :]
            self.op(inner, "tf_executor.yield", outputs)
            results = self.fresh([*(type for _, type in outputs), CONTROL])
            inputs = f"({names(waits)})" if waits else ""
            self.lines[start] = f"{names(results)} = tf_executor.island{inputs} {{"
            self.lines.append("}")
            scope.extend(results[:-1])
            controls.append(results[-1])

        if self._tpu and is_entry:
            self._tpu_steps(scope, size, island)
        else:
            for _ in range(size):
                count = 3 if self.one_in(4) else 1
                island(lambda inner, n=count: self._statements(inner, n, int(self.one_in(6))))
        fetched = [each for each in controls if not self.one_in(4)]
        self.op(scope, "tf_executor.fetch", [self.pick(scope, type) for type in types] + fetched)

    def _tpu_steps(self, scope, size, step):
        """Host ops, the marked ops of a cluster, and host ops. `step` may wrap what it writes."""
        replicas = 1 + self.below(2)
        marks = self.choose(
            [
                ('_replication_info = "c"', '_xla_compile_device_type = "TPU"'),
                ('_tpu_replicate = "c"',),
            ]
        )
        step(lambda inner: self._statements(inner, 1, 0))
        host = len(scope)
        settings = (*marks, f"num_replicas = {replicas}", 'topology = "ring"')
        step(lambda inner: self.op(inner, "tf.TPUReplicateMetadata", attributes=settings))
        inputs = [self.pick(scope, FLOAT) for _ in range(replicas)]
        step(lambda inner: self.op(inner, "tf.TPUReplicatedInput", inputs, [FLOAT]))
        self._marks = marks
        for _ in range(size // 2):
            step(lambda inner: self._statements(inner, 1, int(not self._graphs)))
        step(lambda inner: self._leaf(inner, "tf.Identity", [self.pick(inner, FLOAT)], [FLOAT]))
        self._marks = ()
        output = scope[-1]
        del scope[host:]
        step(lambda inner: self.op(inner, "tf.TPUReplicatedOutput", [output], [FLOAT] * replicas))
        step(lambda inner: self._statements(inner, 1, 0))

    # Statements

    def _leaf(self, scope, name, operands=(), types=(), attributes=(), regions=()):
        placed = (self.choose(DEVICES),) if not self._tpu and self.one_in(16) else ()
        return self.op(scope, name, operands, types, (*attributes, *self._marks, *placed), regions)

    def _floats(self, scope, count):
        return [self.pick(scope, FLOAT) for _ in range(count)]

    def _arguments(self, scope):
        return [self.pick(scope, type) for type in INPUTS]

    def _pure(self, scope, depth):
        name, count, type = self.choose(
            [
                ("tf.Neg", 1, FLOAT),
                ("tf.Sub", 2, FLOAT),
                ("tf.Mul", 2, FLOAT),
                ("tf.Const", 0, FLOAT),
                ("tf.Less", 2, BOOL),
                ("stablehlo.subtract", 2, FLOAT),
                ("arith.mulf", 2, FLOAT),
            ]
        )
        if self._marks and not name.startswith("tf."):
            name = "tf.Sub"
        value = [f"value = dense<{self.below(3)}.0> : {FLOAT}"] if name == "tf.Const" else []
        write = self._leaf if name.startswith("tf.") else self.op
        write(scope, name, self._floats(scope, count), [type], value)

    def _read(self, scope, depth):
        self._leaf(scope, "tf.ReadVariableOp", [self.pick(scope, HANDLE)], [FLOAT])

    def _write(self, scope, depth):
        name = self.choose(["tf.AssignVariableOp", "tf.AssignSubVariableOp"])
        self._leaf(scope, name, [self.pick(scope, HANDLE), self.pick(scope, FLOAT)])

    def _other(self, scope, depth):
        kind = self.below(8)
        if kind < 2:
            value = self.pick(scope, self.choose([FLOAT, BOOL, HANDLE]))
            self._leaf(scope, "tf.Identity", [value], [value[1]])
        elif kind < 4:
            name = self.choose(["v", "w"])
            self._leaf(
                scope, "tf.VarHandleOp", (), [HANDLE], ['container = ""', f'shared_name = "{name}"']
            )
        elif kind == 4:
            self._leaf(scope, "tf.Unknown", self._floats(scope, 1), [FLOAT])
        elif kind == 5:
            self._leaf(scope, "tf.XlaSendToHost", self._floats(scope, 1), (), ['key = "request"'])
        elif kind == 6:
            self._leaf(
                scope,
                "tf.XlaRecvFromHost",
                (),
                [FLOAT],
                ['key = "reply"', "shape = #tf_type.shape<>"],
            )
        else:
            shape = self._leaf(
                [], "tf.Const", (), ["tensor<0xi32>"], ["value = dense<> : tensor<0xi32>"]
            )
            self._leaf(scope, "tf.RandomUniform", shape, [FLOAT])

    def _call(self, scope, depth):
        callee, arguments = self.choose(self._callees), self._arguments(scope)
        if self.below(2) or self._marks:
            name = self.choose(["tf.StatefulPartitionedCall", "tf.PartitionedCall"])
            self._leaf(scope, name, arguments, [FLOAT], (*CALL_OPTIONS, f"f = {callee}"))
        else:
            self.op(scope, "func.call", arguments, [FLOAT], [f"callee = {callee}"])

    def _functional_control_flow(self, scope, depth):
        first, second = self.choose(self._callees), self.choose(self._callees)
        arguments, kind = self._arguments(scope), self.below(4)
        if kind < 2:
            branches = (f"then_branch = {first}", f"else_branch = {second}", "is_stateless = false")
            predicate = self.pick(scope, FLOAT if self.one_in(4) else BOOL)
            self._leaf(scope, "tf.If", [predicate, *arguments], [FLOAT], branches)
        elif kind == 2:
            branches = (f"branches = [{first}, {second}]", "is_stateless = false")
            self._leaf(scope, "tf.Case", [self.pick(scope, INDEX), *arguments], [FLOAT], branches)
        else:
            self._has_loop_functions = True
            functions = ("cond = @more", "body = @next", "is_stateless = false")
            self._leaf(scope, "tf.While", arguments, INPUTS, functions)

    def _if(self, scope, depth):
        types = self.choose([[FLOAT], [], [FLOAT, FLOAT], [FLOAT, HANDLE]])
        branch = self._body(scope, "tf.Yield", types, depth - 1)
        flag = "is_stateless = true" if self.one_in(8) else "is_stateless = false"
        self._leaf(scope, "tf.IfRegion", [self.pick(scope, BOOL)], types, [flag], [branch] * 2)

    def _other_region(self, scope, depth):
        kind, flag = self.below(3), ["is_stateless = false"]
        if kind == 0:
            branches = [self._body(scope, "tf.Yield", [FLOAT], depth - 1)] * (2 + self.below(2))
            self._leaf(scope, "tf.CaseRegion", [self.pick(scope, INDEX)], [FLOAT], flag, branches)
        elif kind == 1:
            types = [FLOAT, HANDLE]
            test = self._body(scope, "tf.Yield", [BOOL], -1, arguments=types)
            body = self._body(scope, "tf.Yield", types, depth - 1, arguments=types)
            operands = [self.pick(scope, type) for type in types]
            self._leaf(scope, "tf.WhileRegion", operands, types, flag, [test, body])
        else:
            body = self._body(scope, "tf_device.return", [FLOAT], depth - 1)
            self.op(scope, "tf_device.launch", (), [FLOAT], (DEVICES[0], *self._marks), [body])
