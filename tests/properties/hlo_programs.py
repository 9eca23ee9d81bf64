"""Random valid programs in StableHLO and MHLO, with nested tuples and control flow."""

from properties.writer import BOOL, FLOAT, INDEX, Writer, declarations

PAIR = f"tuple<{FLOAT}, {FLOAT}>"
NESTED = f"tuple<{PAIR}, tuple<>, {FLOAT}>"
ELEMENTS = {PAIR: (FLOAT, FLOAT), "tuple<>": (), NESTED: (PAIR, "tuple<>", FLOAT)}
DATA = (FLOAT, PAIR, NESTED)
MATRIX = "tensor<2x8xf32>"


class HloWriter(Writer):
    """MHLO is written as in 2021 half of the time: its conditionals then take operands."""

    def __init__(self, tape):
        super().__init__(tape)
        self._dialect = self.choose(["stablehlo", "mhlo"])
        self._is_old = self._dialect == "mhlo" and self.one_in(2)
        self._callees = []

    def module(self):
        for number in range(self.below(2)):
            self._callees.append((f"@f{number}", *self._function(f"private @f{number}", 2, 1)))
        self._function("@main", 4, 2)
        return "\n".join(self.lines)

    def _function(self, name, size, depth):
        inputs, output = [BOOL, BOOL, INDEX, FLOAT, self.choose(DATA)], self.choose(DATA)
        scope = self.fresh(inputs)
        self.lines.append(f"func.func {name}({declarations(scope)}) -> ({output}, {FLOAT}) {{")
        self._statements(scope, size + self.below(size), depth)
        self.op(scope, "func.return", self._values(scope, [output, FLOAT]))
        self.lines.append("}")
        return inputs, [output, FLOAT]

    def _hlo(self, scope, name, *rest, **options):
        return self.op(scope, f"{self._dialect}.{name}", *rest, **options)

    def _values(self, scope, types):
        return [self._value(scope, type) for type in types]

    def _value(self, scope, type):
        if type in ELEMENTS and (self.below(2) or all(each != type for _, each in scope)):
            return self._hlo(scope, "tuple", self._values(scope, ELEMENTS[type]), [type])[0]
        return self.pick(scope, type)

    def _unpack(self, scope, values):
        for value in values:
            for index, type in enumerate(ELEMENTS.get(value[1], ())):
                if self.below(2):
                    position = [f"index = {index} : i32"]
                    self._unpack(
                        scope, self._hlo(scope, "get_tuple_element", [value], [type], position)
                    )

    def _statements(self, scope, count, depth):
        kinds = [self._arithmetic, self._arithmetic, self._custom_call, self._rare]
        kinds += [self._call] if self._callees else []
        kinds += [self._conditional] * depth + [self._loop] if depth else []
        for _ in range(count):
            self._unpack(scope, self.choose(kinds)(scope, depth))

    def _body(self, outer, arguments, types, depth):
        def write():
            carried = self.block_arguments(arguments)
            scope = outer + carried
            self._unpack(scope, carried)
            self._statements(scope, self.below(3), depth)
            self._hlo(scope, "return", self._values(scope, types))

        return write

    def _arithmetic(self, scope, depth):
        name = self.choose(["subtract", "multiply", "constant", "compare"])
        if name == "constant":
            return self._hlo(
                scope, name, (), [FLOAT], [f"value = dense<{self.below(3)}.0> : {FLOAT}"]
            )
        operands = self._values(scope, [FLOAT, FLOAT])
        if name == "compare":
            direction = f"comparison_direction = #{self._dialect}<comparison_direction LT>"
            return self._hlo(scope, name, operands, [BOOL], [direction])
        return self._hlo(scope, name, operands, [FLOAT])

    def _custom_call(self, scope, depth):
        operands = self._values(scope, [self.choose(DATA), FLOAT])
        type = self.choose(DATA)
        attributes = ['call_target_name = "kernel"'] + ["has_side_effect = true"] * self.below(2)
        if self.one_in(3):
            path = {FLOAT: "", PAIR: "1", NESTED: "0, 1"}[type]
            fields = (
                f"output_tuple_indices = [{path}], operand_index = 1, operand_tuple_indices = []"
            )
            attributes.append(
                f"output_operand_aliases = [#{self._dialect}.output_operand_alias<{fields}>]"
            )
        return self._hlo(scope, "custom_call", operands, [type], attributes)

    def _rare(self, scope, depth):
        if self.below(2):
            token = f"!{self._dialect}.token"
            start = self._hlo(scope, "create_token", (), [token])
            return self._hlo(scope, "infeed", start, [MATRIX, FLOAT, token], ['infeed_config = ""'])
        body = self._body(scope, [FLOAT, FLOAT], [FLOAT], 0)
        none = "array<i64>" if self._dialect == "stablehlo" else "dense<> : tensor<0xi64>"
        operands = self._values(scope, [FLOAT, FLOAT])
        return self._hlo(scope, "reduce", operands, [FLOAT], [f"dimensions = {none}"], [body])

    def _call(self, scope, depth):
        name, inputs, outputs = self.choose(self._callees)
        return self.op(
            scope, "func.call", self._values(scope, inputs), outputs, [f"callee = {name}"]
        )

    def _conditional(self, scope, depth):
        name, count, tested = "if", 2, self.pick(scope, BOOL)
        if self.below(2):
            name, tested = "case", self._hlo([], "convert", [tested], [INDEX])[0]
        elif self.one_in(3):
            name, count, tested = "case", 1 + self.below(3), self.pick(scope, INDEX)
        types = [self.choose(DATA)]
        passed = [self.choose(DATA)] if self._is_old else []
        operands = [tested, *self._values(scope, passed * count)]
        branches = [self._body(scope, passed, types, depth - 1)] * count
        return self._hlo(scope, name, operands, types, regions=branches)

    def _loop(self, scope, depth):
        types = [self.choose(DATA) for _ in range(1 if self._is_old else 1 + self.below(2))]
        regions = [self._body(scope, types, [BOOL], 0), self._body(scope, types, types, depth - 1)]
        return self._hlo(scope, "while", self._values(scope, types), types, regions=regions)
