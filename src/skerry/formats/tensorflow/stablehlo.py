"""Making the StableHLO functions of a module into ones that TensorFlow can run and save."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.build.standalone import standalone_module
from skerry.formats.jax.exports import require_exportable, with_closed_over_arrays
from skerry.frameworks.borrowing import borrow
from skerry.frameworks.entry_choice import public_functions
from skerry.frameworks.jax import xla
from skerry.frameworks.jax.conventions import convention_of
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.functions import (
    argument_attrs,
    create_return,
    result_attrs,
    set_signature,
    signature_of,
)
from skerry.ir.symbol_closure import erase_unreachable, is_hidden, reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import TensorType, TupleType
from skerry.passes.tf.lowering.xla_calls import call_module

_HLO = {"stablehlo", "mhlo", "chlo", "sdy"}
_ANNOTATIONS = dict.fromkeys(("sdy.sharding", "mhlo.sharding", "mhlo.frontend_attributes"))
_KEYS = ("tf._user_specified_name", "tf._output_key")
# The custom calls that XLA itself expands. The others are kernels of jaxlib or of a plugin.
_BUILT_IN = (
    *("shape_assertion", "stablehlo.dynamic_", "mhlo.", "ApproxTopK", "TopK", "Qr", "Eigh"),
    "ProductOfElementaryHouseholderReflectors",
)


def has_stablehlo(module: Module) -> bool:
    return any(op.dialect in _HLO for op in module.descendants())


def wrapped(module: Module) -> Module:
    """`module`, or a copy in which each StableHLO function is one `tf.XlaCallModule`."""
    if not has_stablehlo(module):
        return module
    from skerry.passes.hlo.expand_hlo_tuples import expand_hlo_tuples
    from skerry.passes.tf.lowering.state import bind_state

    require_exportable(module, "TensorFlow runs it as one")
    convention = convention_of(module)
    module = with_closed_over_arrays(module).clone()
    for function in public_functions(module):
        type = signature_of(function)
        if any(isinstance(port, TupleType) for port in (*type.inputs, *type.results)):
            expand_hlo_tuples(module, entry_function=function.string_attr("sym_name") or "")
    bind_state(module)
    tables = SymbolTables()
    callers = [function for function in module.functions if not _is_for_xla(function, tables)]
    called = {
        callee
        for op in with_descendants(callers)
        if op.name == "func.call"
        for callee in reachable_symbols([op], tables)[:1]
    }
    roots = [
        f
        for f in module.functions
        if f not in callers and (f in called or f in public_functions(module))
    ]
    for function, program in [(function, _program(function, tables)) for function in roots]:
        _replace_body(function, program, convention.platforms if convention else ())
    erase_unreachable(module, lambda op: is_hidden(op, module) and op.name == "func.func")
    for op in module.body.ops:
        if op.dialect == "sdy":
            op.erase()
    return module


def _is_for_xla(function: Operation, tables: SymbolTables) -> bool:
    dialects = {
        op.dialect for op in with_descendants([function, *reachable_symbols([function], tables)])
    }
    return not dialects.isdisjoint(_HLO) and not any(name.startswith("tf") for name in dialects)


def _program(function: Operation, tables: SymbolTables) -> Module:
    """TensorFlow runs it on one device, and reads nothing but StableHLO."""
    from skerry.frameworks.jax.optimized_dumps import unoptimize
    from skerry.passes.hlo.upgrade_to_stablehlo import upgrade_to_stablehlo
    from skerry.rewrite.composites import composite_to_call

    xla.require_values(function)
    main, around = function.clone(), function.enclosing("builtin.module")
    assert around is not None
    main.attrs = main.attrs.updated({"sym_name": StringAttr("main"), "sym_visibility": None})
    symbols = [op for op in reachable_symbols([function], tables) if op.dialect != "sdy"]
    program = standalone_module(main, symbols, around.attrs)
    unoptimize(program)
    for op in program.descendants():
        target = op.string_attr("call_target_name")
        op.attrs = op.attrs.updated({**_ANNOTATIONS, "arg_attrs": None, "res_attrs": None})
        if op.name in ("sdy.sharding_constraint", "sdy.reshard") or target == "Sharding":
            op.replace_with(op.operands)
        elif op.dialect == "sdy" or (xla.is_across_devices(op) and xla.device_count(around) > 1):  # type: ignore[arg-type]
            raise op.error("works across devices, and TensorFlow runs the module on one")
        elif target is not None and not target.startswith(_BUILT_IN):
            raise op.error(f"calls the kernel '{target}', which TensorFlow does not have")
        elif op.name.endswith(".composite"):
            composite_to_call(op)
    if any(program.walk("mhlo.*")):
        upgrade_to_stablehlo(program)
    if any(program.walk("chlo.*")):
        borrow(program, "jaxlib", ["chlo-legalize-to-stablehlo"])
    return program


def _replace_body(function: Operation, program: Module, platforms: tuple[str, ...]) -> None:
    type, attrs = signature_of(function), argument_attrs(function)
    hidden = [own for own in attrs if "jax.global_constant" in own]
    if len(hidden) != (len(platforms) > 1 and bool(hidden)):
        raise function.error(
            "takes the index of a platform from JAX: load its export, and not its text"
        )
    inputs = type.inputs[len(hidden) :]
    for port in (*inputs, *type.results):
        if not isinstance(port, TensorType):
            raise function.error(
                f"takes or gives a {port.text}, and TensorFlow passes only tensors"
            )
    body = Block(inputs)
    call = call_module(
        Builder.at_end(body, function), program, body.arguments, platforms if hidden else ()
    )
    body.append(create_return(call.results, function))
    function.take_regions()
    function.add_region(Region(body))
    ports = [
        [_keys(own) for own in side] for side in (attrs[len(hidden) :], result_attrs(function))
    ]
    set_signature(function, inputs, type.results, *ports)


def _keys(attrs: DictAttr) -> DictAttr:
    return DictAttr({name: value for name, value in attrs.entries.items() if name in _KEYS})
