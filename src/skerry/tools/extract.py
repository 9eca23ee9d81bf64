"""Cutting a function, or the part of one between some values, out of a module."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence

from skerry.analysis.effects import Effects
from skerry.analysis.structure import is_wrapper
from skerry.build.standalone import standalone_module
from skerry.ir.attributes import ArrayAttr, IntegerAttr, StringAttr
from skerry.ir.captures import escaping_values, with_descendants
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import argument_attrs, dictionary_array, is_function, result_attrs
from skerry.ir.gc_pause import GcPause
from skerry.ir.records import CONSTANT, PURE
from skerry.ir.roles import Role, role_of
from skerry.ir.symbol_closure import modules_in, ops_in_scope, reachable_symbols
from skerry.ir.symbols import SymbolTable, SymbolTables, symbol_name, symbol_references
from skerry.ir.verifier import verify
from skerry.rewrite.slicing import origin_of, slice_function
from skerry.tools.layer_lookup import ops_by_layer, ops_of_layer, scopes_in

_EXPORTED = "tf_saved_model.exported_names"
_Values = dict[str, list[Value]]
"""The values of a function by name or by layer. Regions side by side may use one name twice."""


def extract(
    module: Module,
    *,
    function: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    name: str | None = None,
) -> Module:
    """A new, valid module with one function of `module` or a part of it, and all that it refers to.

    With `function` alone that function is copied whole and made public. One in a nested module may
    be written `inner::name`.

    `inputs` and `outputs` are names of values as written in the input, such as `%3` or `out#1`;
    `%3@40` is the one defined on line 40. They give a function `@main` from the inputs to the
    outputs, with further arguments for the block arguments that it needs. Without `outputs` it
    runs to the end of the function, branch or loop body. `function` says where to look if several
    functions have those names. A layer name stands for the values that its ops give to others.

    The new function is called `name`, if that is given.
    """
    inputs, outputs = _split_names(module, inputs), _split_names(module, outputs)
    if name is not None and not (name := name.removeprefix("@")):
        raise Error("the extracted function needs a name")
    if function is None and not inputs and not outputs:
        raise Error("nothing to extract: name a function, or values to extract from or to")
    with GcPause():
        functions = [function for inner in modules_in(module) for function in inner.functions]
        if function is not None:
            functions = [_find_function(functions, function)]
        if inputs or outputs:
            extracted = _extract_part(module, functions, inputs, outputs, name)
        else:
            extracted = _extract_function(functions[0], name)
    extracted.metadata = module.metadata.copy()
    verify(extracted)
    return extracted


def _extract_function(function: Operation, name: str | None) -> Module:
    copy = function.clone()
    if copy.regions[0].blocks:
        copy.set_attr("sym_visibility", None)
    symbols = _needed_symbols(copy, function)
    # Under another name, a recursive function goes on calling the original.
    if name in (None, symbol_name(function)):
        symbols = [symbol for symbol in symbols if symbol is not function]
    return _module_of(copy, symbols, function, name)


def _extract_part(
    module: Module,
    functions: list[Operation],
    inputs: list[str],
    outputs: list[str],
    name: str | None,
) -> Module:
    function, values = _function_with(functions, [*inputs, *outputs])
    starts, ends = _find_values(values, inputs), _find_values(values, outputs)
    for layer in set(inputs) & set(outputs):
        if not layer.startswith("%") and layer in values:
            raise Error(
                f"nothing lies between '{clip(layer)}' and itself: --from takes what a layer "
                "gives, so start from the layer before it"
            )
    ends = ends or list(_final_values(starts[0]))
    part = slice_function(function, starts, ends, "main", Effects(module))
    return _module_of(part, _needed_symbols(part, function), function, name)


def _needed_symbols(detached: Operation, original: Operation) -> list[Operation]:
    """The symbols beside `original` that `detached` would reach in its place, in their order.

    An op that is no symbol but names some, as a saved model lists its initializers, comes along if
    the function touches any state: an initializer may fill the table that it reads.
    """
    tables = SymbolTables()
    table = tables.around(original)
    users = [table.module, *ops_in_scope(detached)]
    named = {
        table.get(reference.path[0]) for op in users for reference in symbol_references(op.attrs)
    }
    members = table.module.body.ops
    needed = named.union(reachable_symbols([op for op in members if op in named], tables))
    if any(map(_touches_state, with_descendants([detached, *filter(None, needed)]))):
        listings = [op for op in members if not symbol_name(op) and symbol_references(op.attrs)]
        listed = reachable_symbols(listings, tables)
        # A part of an initializer must not find its own work done already.
        if original not in listed:
            needed.update(listings, listed)
    return [op for op in members if op in needed]


def _touches_state(op: Operation) -> bool:
    return op.record.effects != PURE and not (op.is_terminator or is_function(op))


def _module_of(
    function: Operation, symbols: list[Operation], original: Operation, name: str | None
) -> Module:
    """A module like the one around `original`, with `function` and copies of `symbols`."""
    home = original.parent
    assert home is not None
    taken = set(map(symbol_name, symbols))
    if name in taken - {None}:
        raise Error(
            f"the function cannot be called @{clip(name or '')}: it needs another of that name"
        )
    # The user asked for the symbols as they are, so it is the new function that gives way.
    name = name or symbol_name(function) or ""
    function.set_attr(
        "sym_name", StringAttr(SymbolTable(home).unique_name(name) if name in taken else name)
    )
    attrs = home.attrs.updated({"sym_visibility": None})
    extracted = standalone_module(function, symbols, attrs, keep_visibility=True)
    extracted.copy_location(home)
    # A saved model may have no public function that it does not export.
    must_export = any(_EXPORTED in op.attrs and is_function(op) for op in symbols)
    if _EXPORTED not in function.attrs and not must_export:
        extracted.set_attr("tf_saved_model.semantics", None)
    if must_export and _EXPORTED not in function.attrs:
        _export(function)
    return extracted


def _export(function: Operation) -> None:
    """Only a saved model has initializers, so the function becomes one of its signatures."""
    function.attributes[_EXPORTED] = [symbol_name(function)]
    for name, ports in (("arg_attrs", argument_attrs), ("res_attrs", result_attrs)):
        paths = [
            attrs.updated({"tf_saved_model.index_path": ArrayAttr([IntegerAttr(index)])})
            for index, attrs in enumerate(ports(function))
        ]
        function.set_attr(name, dictionary_array(paths))


# Finding functions and values by name


def _split_names(module: Module, names: Iterable[str]) -> list[str]:
    """Each name once, from items that may list several. A layer's own name may have commas."""
    written: list[str] = []
    for item in [names] if isinstance(names, str) else names:
        is_layer = "," in item and "%" not in item and ops_of_layer(ops_by_layer(module), item)
        written += [item] if is_layer else [name.strip() for name in item.split(",")]
    return list(dict.fromkeys(filter(None, written)))


def _spelled(name: str) -> str:
    """As `Value.name` has it."""
    return "%" + re.sub(r"#0(?=@|$)", "", name.removeprefix("%"))


def _find_function(functions: list[Operation], name: str) -> Operation:
    wanted = "::".join([part.removeprefix("@") for part in name.split("::")])
    found = [function for function in functions if _path(function) == wanted] or [
        function for function in functions if symbol_name(function) == wanted
    ]
    if not found:
        raise Error(f"there is no function @{clip(wanted)}{_hint(wanted, map(_path, functions))}")
    if len(found) > 1:
        raise Error(f"several functions are called @{clip(wanted)}: {_list_functions(found)}")
    return found[0]


def _function_with(functions: list[Operation], names: list[str]) -> tuple[Operation, _Values]:
    """The only one of `functions` that has values with all these `names`."""
    values = {function: _values_of(function) for function in functions}
    layers = {}
    if not all(name.startswith("%") for name in names):
        layers = {function: ops_by_layer(function) for function in functions}
    for function, known_layers in layers.items():
        for name in names:
            if not name.startswith("%") and not _matches(values[function], name):
                values[function][name] = _given_by(ops_of_layer(known_layers, name))
    found = functions
    for name in names:
        having = [function for function in functions if _matches(values[function], name)]
        if not having:
            place = f" in @{_path(functions[0])}" if len(functions) == 1 else ""
            if any(layers.values()) and not name.startswith("%"):
                hint = _hint(name, scopes_in([key for named in layers.values() for key in named]))
                raise Error(f"there is no value or layer '{clip(name)}'{place}{hint}")
            name = _spelled(name)
            known = {
                candidate
                for named in values.values()
                for candidate in named
                if candidate[:1] == "%"
            }
            raise Error(f"there is no value {clip(name)}{place}{_hint(name, sorted(known))}")
        found = [candidate for candidate in found if _matches(values[candidate], name)]
    if not found:
        raise Error(f"no one function has all of {clip(', '.join(names))}")
    if len(found) > 1:
        raise Error(
            f"several functions have {clip(', '.join(names))}: "
            f"choose one of {_list_functions(found)} with --function"
        )
    return found[0], values[found[0]]


def _values_of(function: Operation) -> _Values:
    values: _Values = {}
    for op in ops_in_scope(function):
        blocks = [block for region in op.regions for block in region.blocks]
        for value in (*op.results, *[argument for block in blocks for argument in block.arguments]):
            values.setdefault(value.name, []).append(value)
    return values


def _matches(values: _Values, written: str) -> list[Value]:
    if not written.startswith("%") and written in values:
        return values[written]
    name, _, line = _spelled(written).partition("@")
    return [
        candidate
        for candidate in values.get(name, [])
        if line in ("", str(origin_of(candidate).line))
    ]


def _given_by(ops: list[Operation]) -> list[Value]:
    """The results of a layer's ops that others use. Its constants may serve any layer."""
    given = escaping_values([op for op in ops if not op.record.has(CONSTANT)] or ops)
    return [value for value in given if role_of(value.type) not in (Role.CONTROL, Role.BACK_EDGE)]


def _find_values(values: _Values, names: list[str]) -> list[Value]:
    found: list[Value] = []
    for name in names:
        is_layer = not name.startswith("%") and name in values
        found += values[name] if is_layer else [_find_value(values, _spelled(name))]
    return list(dict.fromkeys(found))


def _find_value(values: _Values, name: str) -> Value:
    value, *others = _matches(values, name)
    if others:
        choices = [f"{other.name}@{origin_of(other).line}" for other in (value, *others)]
        raise Error(f"{name} names several values: add the line, as in {clip(', '.join(choices))}")
    if role_of(value.type) in (Role.CONTROL, Role.BACK_EDGE):
        raise origin_of(value).error(f"gives no data as {name}, so it cannot be cut there")
    return value


def _final_values(start: Value) -> Sequence[Value]:
    """What the function, branch or loop body with `start` in it returns."""
    block = start.block
    while block is not None and block.parent is not None and is_wrapper(block.parent):
        block = block.parent.block
    assert block is not None
    assert block.region is not None
    exits = [inner.terminator for inner in block.region.blocks if not inner.terminator.successors]
    if len(exits) != 1 or not exits[0].operands:
        raise Error(f"it is not clear where to stop after {start.name}: name values with --to")
    return exits[0].operands


def _path(function: Operation) -> str:
    """The name of `function`, after those of the nested modules around it."""
    names, symbol = [], function
    while symbol.parent is not None:
        names.append(symbol_name(symbol) or "")
        symbol = symbol.parent
    return "::".join(reversed(names))


def _list_functions(functions: list[Operation]) -> str:
    return clip(", ".join([f"@{_path(function)}" for function in functions]), 300)


def _hint(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
