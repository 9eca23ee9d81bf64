"""`--to-stablehlo`."""

from __future__ import annotations

from skerry.checker.contract import Contract, SignatureChange, declares
from skerry.dialects.tf_saved_model import (
    BOUND_INPUT,
    INDEX_PATH,
    UNORDERED,
    exported_names,
    has_input_order,
)
from skerry.frameworks import extras
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.signatures import (
    CAPTURED,
    OUTPUT_KEY,
    is_tensorflow,
    parse_shapes,
    sort_signature,
)
from skerry.ir.attributes import UNIT, ArrayAttr, DictAttr, StringAttr, SymbolRef
from skerry.ir.core import Module, Operation, Value, erase_ops
from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.gc_pause import GcPause
from skerry.ir.symbol_closure import reachable_symbols, rename_symbols
from skerry.ir.symbols import SymbolTable, SymbolTables, symbol_name
from skerry.ir.types import TensorType, are_shapes_compatible, element_type, tensor_type
from skerry.passes.tf.clusters.dissolve_clusters import dissolve_clusters
from skerry.passes.tf.executor.executor_to_functional import executor_to_functional
from skerry.passes.tf.executor.feeds_and_fetches import expose_default_ends
from skerry.passes.tf.lowering.freezing import keep_only
from skerry.passes.tf.lowering.open_sizes.sampling import open_axes, with_sizes
from skerry.passes.tf.lowering.partial import lower_partly
from skerry.passes.tf.lowering.programs import VERSIONS, flatten, lower, prepare
from skerry.passes.tf.lowering.state import NAME, State, bind_captures, bind_state
from skerry.passes.tf.lowering.tables import fold_tables
from skerry.passes.tf.lowering.values import UnsupportedError, refine_inputs, shape_of
from skerry.rewrite.outline import PRIVATE

_MOST_LISTED = 20
_MOST_GUESSES = 6
_HIDDEN = {**PRIVATE, **dict.fromkeys(("tf_saved_model.exported_names", "arg_attrs", "res_attrs"))}
_PARTIAL = "--to-stablehlo=partial lowers the rest, and leaves such ops to TensorFlow"


def _contract(*, function: str = "", freeze: bool | None = None, **_: object) -> Contract:
    def undo(module: Module) -> None:
        """Leave one public function, whose variables are in the module if their values are."""
        if not is_tensorflow(module):
            bind_state(module)
            return
        entry = _chosen_entry(module, function)
        for other in public_functions(module):
            if other is not entry:
                other.attrs = other.attrs.updated(_HIDDEN)
        if freeze:
            bind_captures(module, entry)

    change = SignatureChange("keeps one function, and makes values of its variables", undo)
    return Contract(judged_by="running", signature=change)


@declares(_contract)
def to_stablehlo(
    module: Module,
    *,
    function: str = "",
    freeze: bool | None = None,
    input_shapes: str = "",
    partial: bool = False,
) -> None:
    """Lower a TensorFlow function, GraphDef or SavedModel to a StableHLO `@main`.

    An open batch or sequence size stays open. A file's read-only variables become constants, and
    those that it updates become extra arguments and results. Ops that have no form in StableHLO are
    an error that names their nodes. docs/convert-tensorflow.md has the rules. This needs the
    `tensorflow` extra.

    - `function`: the function or signature. The default is `main`, `serving_default` or the only
      public one.
    - `input-shapes`: fixes the shapes of the inputs, as in `1,224,224,3:1,10`.
    - `freeze`: whether what is only read becomes a constant. By default a file's variables do, and
      what a concrete function captured does not.
    - `partial`: leaves the ops that do not lower as `tf` ops, which call the lowered functions.
    """
    if not is_tensorflow(module):
        return
    extras.require("tensorflow", "lower to StableHLO")
    with GcPause():
        program = module.clone()
        entry = _chosen_entry(program, function)
        if others := _other_functions(program, entry):
            entry.warn(f"is lowered, and these are left out: {others}")
        is_ordered, state = has_input_order(entry), State(program, entry, freeze)
        signature = entry.attrs
        _isolate(program, entry)
        if input_shapes:
            _set_input_shapes(entry, input_shapes)
        flatten(program)
        fold_tables(entry_function(program), module)
        state.freeze_reads(program)
        try:
            result = _lower_wholly(program.clone(), explains=not partial)
        except Error:
            if not partial:
                raise
            state.unmark(program)
            result = lower_partly(program)
            _put_back(result, module, signature)
        else:
            state.keep_values(result)
            entry_function(result).set_attr(UNORDERED, None if is_ordered else UNIT)
            module.captures = ()
        erase_ops(module.body.ops)
        for op in result.body.ops:
            module.body.append(op)
        module.attrs = result.attrs
        outer: Operation | None = module
        while isinstance(outer, Module):
            outer.left_out = outer.left_out or others
            outer = outer.parent


def _chosen_entry(module: Module, function: str) -> Operation:
    entry = entry_function(module, function or None)
    sort_signature(entry)
    expose_default_ends(module, entry)
    return entry


def _put_back(program: Module, original: Module, attrs: DictAttr) -> None:
    """Give a partly lowered program the signature `attrs`, and the state that it needs."""
    main = entry_function(program)
    type, inputs = signature_of(main), argument_attrs(main)
    main.attrs = attrs
    old, results = argument_attrs(main), result_attrs(main)
    for at, own in enumerate(inputs):
        if CAPTURED not in own:
            inputs[at] = old[at].updated({"tf._output_shapes": None})
        elif own.get(CAPTURED) is UNIT:
            inputs[at] = DictAttr({BOUND_INPUT: SymbolRef(getattr(own.get(NAME), "value", ""))})
    set_signature(main, type.inputs, type.results, inputs, results)
    main.set_attr("tf._input_shapes", None)
    program.attrs = original.attrs.updated({VERSIONS: program.attrs.get(VERSIONS)})
    bound = {getattr(own.get(BOUND_INPUT), "name", None) for own in inputs}
    roots = [
        op
        for op in original.body.ops
        if op.dialect == "tf_saved_model" and symbol_name(op) in (*bound, None)
    ]
    needed = {*roots, *reachable_symbols(roots, SymbolTables())}
    kept, table = [op.clone() for op in original.body.ops if op in needed], SymbolTable(original)
    own_names = [symbol_name(op) or "" for op in program.functions if op is not main]
    shared = [name for name in own_names if name in table]
    rename_symbols(
        program.body.ops, {name: table.unique_name(f"{name}_lowered") for name in shared}
    )
    for op in kept:
        program.body.insert(op, main)


def _other_functions(module: Module, entry: Operation) -> str:
    """Keras exports each function twice, once as `serve`."""
    others = [
        f"@{symbol_name(other)}"
        for other in public_functions(module)
        if other is not entry
        and (exported_names(other) != ["serve"] or signature_of(other) is not signature_of(entry))
    ]
    return clip(", ".join(others), 300)


def _isolate(module: Module, entry: Operation) -> None:
    """Leave `entry` as `@main`, without graphs and clusters, and what it calls."""
    keep_only(module, entry)
    executor_to_functional(module)
    dissolve_clusters(module)
    if (old := symbol_name(entry) or "") != "main":
        rename_symbols(
            module.body.ops, {old: "main", "main": SymbolTable(module).unique_name("main")}
        )
    type = signature_of(entry)
    inputs = [_with_key(attrs, NAME) for attrs in argument_attrs(entry)]
    results = [_with_key(attrs, OUTPUT_KEY) for attrs in result_attrs(entry)]
    set_signature(entry, type.inputs, type.results, inputs, results)
    entry.set_attr("tf.entry_function", None)


def _with_key(attrs: DictAttr, name: str) -> DictAttr:
    """TensorFlow takes the attributes of a SavedModel only in one, so keys and bindings move."""
    kept = {key: value for key, value in attrs.entries.items() if "saved_model" not in key}
    path, symbol = attrs.get(INDEX_PATH), attrs.get(BOUND_INPUT)
    if isinstance(path, ArrayAttr) and path.elements and isinstance(path.elements[-1], StringAttr):
        kept[name] = path.elements[-1]
    if isinstance(symbol, SymbolRef):
        kept |= {name: StringAttr(symbol.name), CAPTURED: UNIT}
    return DictAttr(kept)


def _inputs(entry: Operation) -> list[Value]:
    attrs = argument_attrs(entry)
    return [value for value in entry.body.arguments if CAPTURED not in attrs[value.index]]


def _set_input_shapes(entry: Operation, text: str) -> None:
    inputs, shapes = _inputs(entry), parse_shapes(text)
    if len(shapes) != len(inputs):
        raise entry.error(f"has {len(inputs)} inputs, but input-shapes gives {len(shapes)}")
    for value, shape in zip(inputs, shapes, strict=True):
        type, old = tensor_type(shape, element_type(value.type)), shape_of(value)
        if not isinstance(value.type, TensorType) or not are_shapes_compatible(value.type, type):
            raise entry.error(f"takes a {value.type.text}, which cannot be a {type.text}")
        if shape is not None:
            sizes = [
                known if new is None else new
                for new, known in zip(shape, old or shape, strict=True)
            ]
            refine_inputs(entry, {value: sizes})


def _lower_wholly(program: Module, explains: bool) -> Module:
    """If it `explains`, an error ends with the option that helps."""
    prepared = None
    try:
        prepare(program)
        prepared = program.clone()
        return lower(program)
    except Error as error:
        if not explains:
            raise
        found = error.diagnostics
        if len(found) > _MOST_LISTED:
            found[_MOST_LISTED:] = [
                Diagnostic(f"and {len(found) - _MOST_LISTED} more", severity="note")
            ]
        advice = _advice(
            prepared or program, prepared is not None, isinstance(error, UnsupportedError)
        )
        raise Error([*found, *[Diagnostic(note, severity="note") for note in advice]]) from None


def _advice(program: Module, is_prepared: bool, is_unsupported: bool) -> list[str]:
    main = entry_function(program)
    axes, inputs = open_axes(main), _inputs(main)
    if any(shape_of(value) is None for value in inputs) and not is_unsupported:
        option = f"--to-stablehlo=input-shapes={_spelled(inputs)}"
        return [f"put the sizes, as in 1,28,28, in the place of each * of {option}"]
    if not axes or not is_prepared:
        return [_PARTIAL]
    # The program may need a size that it states somewhere.
    stated = [
        size
        for op in main.descendants()
        for v in op.results
        for size in (shape_of(v) or ())[:2]
        if size
    ]
    guesses = [(1, 1), (1, 128), *[pair for n in stated for pair in ((1, n), (n, n))]]
    tries = [{axis: pair[axis[1] > 0] for axis in axes} for pair in guesses]
    tries = [sizes for at, sizes in enumerate(tries) if sizes not in tries[:at]]
    for sizes in tries[: 1 if is_unsupported else _MOST_GUESSES]:
        fixed = with_sizes(program, sizes)
        option = f"--to-stablehlo=input-shapes={_spelled(_inputs(entry_function(fixed)))}"
        try:
            lower(fixed)
        except Error:
            continue
        return [f"not all sizes can stay open: fix them, as in {option}"]
    option = f"--to-stablehlo=input-shapes={_spelled(inputs)}"
    return (
        [_PARTIAL]
        if is_unsupported
        else [f"put a size in the place of each ? of {option}", _PARTIAL]
    )


def _spelled(inputs: list[Value]) -> str:
    shapes = map(shape_of, inputs)
    return ":".join(
        "*" if shape is None else ",".join("?" if n is None else str(n) for n in shape)
        for shape in shapes
    )
