"""What the tuple passes share: a list of ops and functions to flatten, checked before it is run."""

from __future__ import annotations

from skerry.analysis.calls import CallGraph
from skerry.ir.attributes import DictAttr
from skerry.ir.core import Module, Operation
from skerry.ir.dialect import dialect_named, dialect_of
from skerry.ir.functions import signature_of
from skerry.passes.hlo.support.leaf_attributes import flat_function_attrs, flat_op_attrs
from skerry.rewrite.tuples import flatten_arguments, flatten_op, flatten_operands, has_tuples

HLO_DIALECTS = frozenset({"mhlo", "stablehlo"})


def hlo_names(*names: str) -> list[str]:
    return [f"{dialect}.{name}" for dialect in sorted(HLO_DIALECTS) for name in names]


CONDITIONALS = hlo_names("if", "case")


class Flattening:
    """Adding raises the errors that there are to find, and only `apply` changes the module."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._ops: dict[Operation, DictAttr] = {}
        self._functions: dict[Operation, DictAttr] = {}
        self._calls = CallGraph(module)

    def add_op(self, op: Operation) -> None:
        if _has_tuples(op):
            self._ops[op] = flat_op_attrs(op)

    def add_function(self, function: Operation) -> Operation | None:
        """Add `function` and its calls, or give a user that needs its signature as it is."""
        signature = signature_of(function)
        if not has_tuples(signature.inputs + signature.results):
            return None
        users = self._calls.callers(function)
        for user in users:
            if user.record.call is None or self._calls.bodies(user) != [function]:
                return user
        self._functions[function] = flat_function_attrs(function)
        for call in users:
            self.add_op(call)
        return None

    def apply(self) -> None:
        if not self._ops and not self._functions:
            return
        is_stable = next(self._module.walk("stablehlo.*"), None) is not None
        dialect = dialect_named("stablehlo" if is_stable else "mhlo")
        for function, attrs in self._functions.items():
            function.attrs = attrs
            if function.regions[0].blocks:
                flatten_arguments(function.body, dialect)
        for op in self._ops:
            if op.name in CONDITIONALS:
                capture_branch_operands(op)
        for op, attrs in self._ops.items():
            flatten_op(op, attrs, dialect_of(op) if op.dialect in HLO_DIALECTS else dialect)
        for function in self._functions:
            for block in function.regions[0].blocks:
                if block.terminator.name == "func.return":
                    flatten_operands(block.terminator, dialect)


def _has_tuples(op: Operation) -> bool:
    """Whether a tuple goes into or comes out of `op` or one of its regions."""
    values = [*op.operands, *op.results]
    for region in op.regions:
        for block in region.blocks:
            values += block.arguments + (block.last.operands if block.last else ())
    return has_tuples([value.type for value in values])


def capture_branch_operands(op: Operation) -> None:
    """Turn an old `if` or `case`, which hands each branch an operand, into today's form."""
    for region, operand in zip(op.regions, op.operands[1:], strict=False):
        for argument in region.entry.arguments:
            argument.replace_uses_with(operand)
        region.entry.erase_arguments(region.entry.arguments)
    op.set_operands(op.operands[:1])
