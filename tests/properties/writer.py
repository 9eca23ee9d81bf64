"""What the generators of programs share: a tape of choices, names, scopes and generic syntax."""

FLOAT, BOOL, INDEX = "tensor<f32>", "tensor<i1>", "tensor<i32>"


class Writer:
    """Writes MLIR. Each byte of `tape` is a choice, and a zero always chooses the simplest.

    A value is a pair of a name and a type. A scope is the list of the values that may be used.
    """

    def __init__(self, tape):
        self._tape = iter(tape)
        self._names = 0
        self.lines = []

    def below(self, count):
        return next(self._tape, 0) % count

    def one_in(self, count):
        return self.below(count) == count - 1

    def choose(self, options):
        return options[self.below(len(options))]

    def pick(self, scope, type):
        """A value of `type`, often one of the last, so that long chains come about."""
        values = [value for value in reversed(scope) if value[1] == type]
        return self.choose(values if self.below(2) else values[:2])

    def fresh(self, types):
        first, self._names = self._names, self._names + len(types)
        return [(f"%v{number}", type) for number, type in enumerate(types, first)]

    def op(self, scope, name, operands=(), types=(), attributes=(), regions=()):
        """Write an op, and add its results to `scope`. `regions` are functions that write one."""
        results = self.fresh(types)
        self.lines.append(f'{names(results)}{" = " if results else ""}"{name}"({names(operands)})')
        for index, write_region in enumerate(regions):
            self.lines[-1] += ", {" if index else " ({"
            write_region()
            self.lines.append("}")
        self.lines[-1] += ")" if regions else ""
        self.lines[-1] += f" {{{', '.join(attributes)}}}" if attributes else ""
        self.lines[-1] += f" : ({types_of(operands)}) -> ({', '.join(types)})"
        scope.extend(results)
        return results

    def block_arguments(self, types):
        arguments = self.fresh(types)
        if arguments:
            self.lines.append(f"^bb0({declarations(arguments)}):")
        return arguments


def names(values):
    return ", ".join(name for name, _ in values)


def types_of(values):
    return ", ".join(type for _, type in values)


def declarations(values):
    return ", ".join(f"{name}: {type}" for name, type in values)
