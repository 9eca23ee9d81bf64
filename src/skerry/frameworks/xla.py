"""Handing a module to XLA, through JAX."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from skerry.frameworks import client
from skerry.frameworks.conventions import convention_of, spec_of
from skerry.frameworks.entry_choice import entry_function
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.builder import Builder
from skerry.ir.core import Block, Module, Operation, Region, require_module
from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.functions import argument_attrs, create_function, create_return, signature_of
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import SymbolTable, replace_symbol_references, symbol_name
from skerry.ir.types import TensorType, function_type, tensor_type
from skerry.ir.verifier import verify
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.printer import to_text

_TASK = "run a module on XLA"
_MOST_SPECIALIZATIONS = 64

Run = Callable[[Sequence[Any]], list[Any]]


def to_callable(module: Module, function: str | None = None) -> Callable[..., tuple[Any, ...]]:
    """Compile a StableHLO `module` with XLA for the CPU.

    The result takes what the JAX function took, or an array for each argument of `function`, by
    default `main` or the only public function. It returns a tuple of NumPy arrays.
    """
    require_module(module, "to_callable")
    with client.working_here("jax", _TASK):
        from skerry.frameworks.jax_arguments import Binder
    verify(module)
    entry = entry_function(module, function)
    convention = convention_of(module)
    callbacks = convention.callbacks if convention else ()
    convention = convention if convention and convention.fits(entry) else None
    binder = Binder(entry, convention)
    for type in signature_of(entry).results:
        spec_of(entry, type)
    for op in filter(calls_python, module.descendants()):
        if not callbacks or device_count(module) > 1:
            raise op.error("calls a Python function, which only a Lowered for one device brings")
    is_symbolic = has_symbolic_shapes(module, entry)
    run = (_specializing if is_symbolic else _compiled)(with_main(module, entry), callbacks)
    token_count = convention.token_count if convention else 0

    def call(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return tuple(run(binder.bind(args, kwargs))[token_count:])

    return call


def with_main(module: Module, entry: Operation) -> Module:
    """A module in which the function `entry` is `main`, which is what XLA runs."""
    name = symbol_name(entry) or ""
    if name == "main":
        return module
    copy = _renamed(module, {name: "main", "main": SymbolTable(module).unique_name("main")})
    entry_function(copy).set_attr("sym_visibility", None)
    return copy


def device_count(module: Module) -> int:
    return module.int_attr("mhlo.num_partitions") or 1


def has_symbolic_shapes(module: Module, entry: Operation) -> bool:
    """Whether shapes must be refined before XLA can compile `entry`."""
    is_dynamic = any(None in spec_of(entry, type).shape for type in signature_of(entry).inputs)
    return is_dynamic or bool(module.int_attr("jax.uses_shape_polymorphism"))


def calls_python(op: Operation) -> bool:
    target = op.string_attr("call_target_name") or ""
    return target.startswith("xla_") and "python" in target


def _renamed(module: Module, names: dict[str, str]) -> Module:
    """A copy with new `names` for some functions, in which all are private."""
    copy = module.clone()
    for op in copy.descendants():
        replace_symbol_references(
            op, lambda old: SymbolRef(names.get(old.path[0], old.path[0]), *old.path[1:])
        )
    for function in copy.functions:
        old_name = symbol_name(function) or ""
        function.set_attr("sym_name", StringAttr(names.get(old_name, old_name)))
        function.set_attr("sym_visibility", StringAttr("private"))
    return copy


def _compiled(module: Module, callbacks: Sequence[Any], refines_shapes: bool = False) -> Run:
    text, count = to_bytes(to_text(module, PrintOptions(generic=True))), device_count(module)
    if count > 1:
        # This process has fixed its number of devices by now, and the worker has not.
        client.require_devices(count)
        function = "skerry.frameworks.jaxlib_side.programs:run_partitioned"
        request = (function, text, refines_shapes, count)
        return lambda arrays: list(client.ask("jax", *request, arrays, task=_TASK))
    with _reported("compile"):
        from skerry.frameworks.jaxlib_side.programs import compile_whole

        program = compile_whole(text, refines_shapes, callbacks)

    def run(arrays: Sequence[Any]) -> list[Any]:
        with _reported("run"):
            return program(arrays)

    return run


def _specializing(module: Module, callbacks: Sequence[Any]) -> Run:
    """Compiles once for each set of argument shapes and global constants, as JAX does."""
    name = SymbolTable(module).unique_name("main")
    general = _renamed(module, {"main": name})
    ports = argument_attrs(entry_function(general, name))
    fixed = [index for index, attrs in enumerate(ports) if "jax.global_constant" in attrs]

    @lru_cache(_MOST_SPECIALIZATIONS)
    def specialized(shapes: tuple[tuple[int, ...], ...], constants: tuple[int, ...]) -> Run:
        copy = general.clone()
        values = dict(zip(fixed, constants, strict=True))
        copy.body.append(_static_main(entry_function(copy, name), shapes, values))
        try:
            return _compiled(copy, callbacks, refines_shapes=True)
        except Error as error:
            note = f"the arguments of @main have the shapes {', '.join(map(str, shapes))}"
            error.diagnostics.append(Diagnostic(note, severity="note"))
            raise

    def run(arrays: Sequence[Any]) -> list[Any]:
        shapes = tuple(array.shape for array in arrays)
        return specialized(shapes, tuple(int(arrays[index]) for index in fixed))(arrays)

    return run


def _static_main(
    callee: Operation, shapes: Sequence[tuple[int, ...]], constants: dict[int, int]
) -> Operation:
    """A `main` that takes `shapes`, and calls `callee` with `constants` for some arguments."""
    signature = signature_of(callee)
    types = [
        tensor_type(shape, type.element) if isinstance(type, TensorType) else type
        for shape, type in zip(shapes, signature.inputs, strict=True)
    ]
    body = Block(types)
    builder = Builder.at_end(body)
    operands = []
    for value, type in zip(body.arguments, signature.inputs, strict=True):
        if value.index in constants:
            attrs = {"value": parse_attribute(f"dense<{constants[value.index]}> : {type.text}")}
            value = builder.create("stablehlo.constant", [], [type], attrs).result
        elif value.type is not type:
            value = builder.create("stablehlo.convert", [value], [type]).result
        operands.append(value)
    target = {"callee": SymbolRef(symbol_name(callee) or "")}
    call = builder.create("func.call", operands, signature.results, target)
    body.append(create_return(call.results, callee))
    static = function_type(types, signature.results)
    return create_function("main", static, Region(body), origin=callee)


@contextmanager
def _reported(action: str) -> Iterator[None]:
    try:
        with client.working_here("jax", _TASK):
            yield
    except client.RefusedError as error:
        raise Error(f"XLA cannot {action} the module: {clip(error.reason, 1000)}") from None
