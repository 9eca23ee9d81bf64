"""The one route to StableHLO, for a module that has a `@main` and what that calls."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.xla_support import is_transferable
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.tensorflow.signatures import OUTPUT_KEY
from skerry.ir.attributes import UNIT, DictAttr, IntegerAttr
from skerry.ir.core import Module
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.roles import is_resource
from skerry.ir.types import I32, element_type
from skerry.passes.general.inline_calls import inline_calls
from skerry.passes.tf.control_flow.control_flow_to_regions import control_flow_to_regions
from skerry.passes.tf.lowering.decompositions.registry import decompose
from skerry.passes.tf.lowering.loops import pin_carried_shapes, size_growing_lists
from skerry.passes.tf.lowering.open_sizes.sampling import lower_for_any_size, open_axes
from skerry.passes.tf.lowering.padding import pad_results, require_padded
from skerry.passes.tf.lowering.state import NAME, UPDATED
from skerry.passes.tf.lowering.static_lowering import infer_shapes, legalize, may_lower
from skerry.passes.tf.lowering.values import UnsupportedError, shape_of, unsupported
from skerry.passes.tf.lowering.wheel_passes import INFER, run_passes
from skerry.rewrite.edits import cast

VERSIONS = "tf.versions"
_COPIES = (
    *("tf.Identity", "tf.IdentityN", "tf.Snapshot", "tf.StopGradient", "tf.PreventGradient"),
    *("tf.CheckNumerics", "tf.CheckNumericsV2", "tf.PlaceholderWithDefault"),
)
_FLATTEN = ("inline", "canonicalize", "tf-guarantee-all-funcs-one-use", "symbol-dce")


def flatten(program: Module) -> None:
    """Make one function of it, without the checks that only TensorFlow's kernels make."""
    if VERSIONS not in program.attrs:
        program.set_attr(VERSIONS, DictAttr({"producer": IntegerAttr(0, I32)}))
    for function in program.functions:
        function.set_attr("tf._noinline", None)
        function.set_attr("tf._input_shapes", None)
    control_flow_to_regions(program)
    inline_calls(program)
    for op in program.walk("tf.Assert"):
        op.erase()
    for op in program.walk("tf.IfRegion", "tf.CaseRegion"):
        # A branch that only asserted can now go, with the strings of its message.
        inside = [inner for inner in op.descendants() if not inner.is_terminator]
        if all(inner.record.effects == () or inner.name == "tf.NoOp" for inner in inside):
            op.attributes["is_stateless"] = True
    for loop in program.walk("tf.WhileRegion"):
        # Without this mark, TensorFlow's inference takes each carried value to keep its shape.
        loop.set_attr("shape_invariant", UNIT)
    _remove_copies(program)
    run_passes(program, _FLATTEN)
    _remove_copies(program)


def _remove_copies(program: Module) -> None:
    """They hide constants, handles, and values that a loop only passes on."""
    idle = [
        op
        for op in program.walk("tf.Bitcast")
        if element_type(op.result.type) is element_type(op.operands[0].type)
    ]
    for op in [*program.walk(*_COPIES), *idle]:
        pairs = zip(op.operands, op.result_types, strict=True)
        op.replace_with(
            [cast(Builder.before(op), value, type, TENSORFLOW) for value, type in pairs]
        )


def prepare(program: Module) -> None:
    """Rewrite a flattened program in the ways that hold for all sizes."""
    pin_carried_shapes(program)
    has_changed = True
    while has_changed:
        run_passes(program, INFER)
        has_changed = pad_results(program) or decompose(program) | size_growing_lists(program)
    require_padded(program)
    if hopeless := [op for op in program.walk("tf.*") if not may_lower(op)]:
        causes = [op for op in hopeless if op.name not in ("tf.Const", "tf.Cast", "tf.Yield")]
        raise unsupported([op for op in causes if not op.regions] or hopeless)


def lower(program: Module) -> Module:
    """The StableHLO form of a prepared program, which is used up."""
    main = entry_function(program)
    for value in main.body.arguments:
        if not is_resource(value.type) and shape_of(value) is None:
            raise main.error(f"takes argument {value.index} in any rank, and StableHLO needs one")
        if not is_resource(value.type) and not is_transferable(value.type):
            raise UnsupportedError(main.diagnostic(f"StableHLO cannot take a {value.type.text}"))
    if open_axes(main):
        program = lower_for_any_size(program)
    else:
        infer_shapes(program)
        legalize(program)
    _forget_tensorflow(program)
    return program


def _forget_tensorflow(module: Module) -> None:
    """Drop the attributes that spoke to TensorFlow. XLA cannot even read some of them."""
    for function in module.functions:
        type = signature_of(function)
        inputs, results = argument_attrs(function), result_attrs(function)
        set_signature(
            function, type.inputs, type.results, [*map(_own, inputs)], [*map(_own, results)]
        )
    for op in (module, *module.descendants()):
        if (attrs := _own(op.attrs)) is not op.attrs:
            op.attrs = attrs


def _own(attrs: DictAttr) -> DictAttr:
    foreign = ("tf.", "_", "skerry.saved_model", "allow_soft_placement")
    names = [name for name in attrs.entries if name.startswith(foreign) or name == "device"]
    dropped = [name for name in names if name not in (UPDATED, NAME, OUTPUT_KEY)]
    return attrs.updated(dict.fromkeys(dropped)) if dropped else attrs
