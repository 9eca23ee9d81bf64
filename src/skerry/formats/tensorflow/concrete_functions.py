"""A concrete function as a module that remembers what it captured."""

from __future__ import annotations

import gc
from typing import Any

from skerry.dialects.tf.tf_type import resource_type
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.tensorflow.attr_values import ELEMENT_TYPES
from skerry.frameworks.tensorflow.served_model import Capture, TracedInputs
from skerry.frameworks.tensorflow.signatures import CAPTURED, OUTPUT_KEY
from skerry.ir.attributes import TRUE, DictAttr, IntegerAttr, StringAttr
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.locations import Source
from skerry.ir.roles import is_resource
from skerry.ir.types import Type, tensor_type
from skerry.ir.verifier import verify
from skerry.syntax.file_parser import parse_module, parse_type


def load_concrete_function(concrete: Any) -> Module:
    """Its owner has imported TensorFlow already."""
    import tensorflow as tf

    try:
        text = tf.mlir.experimental.convert_function(concrete, "", show_debug_info=True)
    except tf.errors.OpError as error:
        raise Error(f"TensorFlow cannot import the function: {clip(error.message, 2000)}") from None
    source = Source("<tf.function>", text)
    if concrete.structured_input_signature:
        positional, keywords = concrete.structured_input_signature
        source.convention = TracedInputs(tuple(positional), dict(keywords))
    module = parse_module(source)
    function = entry_function(module, concrete.function_def.signature.name)
    arguments, attrs = function.body.arguments, argument_attrs(function)
    for argument, tensor in zip(arguments, concrete.inputs, strict=True):
        if is_resource(argument.type):
            argument.type = _handle_type(tensor)

    captured = concrete.captured_inputs
    variables = {id(variable.handle): variable for variable in concrete.variables}
    assets = _asset_paths() if any(tensor.dtype == tf.string for tensor in captured) else set()
    module.captures = tuple(Capture(t, variables.get(id(t)), id(t) in assets) for t in captured)
    for index, position in enumerate(range(len(arguments) - len(captured), len(arguments))):
        attrs[position] = attrs[position].updated({CAPTURED: IntegerAttr(index)})

    results, returned = result_attrs(function), concrete.structured_outputs
    if isinstance(returned, dict) and all(map(_is_dense, returned.values())):
        results = [DictAttr({OUTPUT_KEY: StringAttr(str(key))}) for key in sorted(returned)]
    types = [argument.type for argument in arguments]
    set_signature(function, types, signature_of(function).results, attrs, results)

    # The importer gives the names that a FunctionDef has, which are not those of the graph.
    names = {"inputs": concrete.inputs, "outputs": concrete.outputs}
    spelled = {
        which: StringAttr(",".join(tensor.name.removesuffix(":0") for tensor in tensors))
        for which, tensors in names.items()
    }
    entry = function.attrs.get("tf.entry_function")
    entry = entry.updated(spelled) if isinstance(entry, DictAttr) else DictAttr(spelled)
    function.set_attr("tf.entry_function", entry)
    marks = concrete.function_def.attr
    if "_XlaMustCompile" in marks and marks["_XlaMustCompile"].b:
        function.set_attr("tf._XlaMustCompile", TRUE)
    verify(module)
    return module


def _asset_paths() -> set[int]:
    """The ids of the tensors of all assets. A function captures that tensor, and not its asset."""
    import tensorflow as tf

    kind = tf.saved_model.Asset
    return {id(item.asset_path) for item in gc.get_objects() if kind in type(item).__mro__}


def _is_dense(value: object) -> bool:
    import tensorflow as tf

    return isinstance(value, (tf.Tensor, tf.TensorSpec))  # a loaded signature has specs


def _handle_type(handle: Any) -> Type:
    import tensorflow as tf
    from tensorflow.python.ops.handle_data_util import get_resource_handle_data

    held = get_resource_handle_data(handle).shape_and_type
    # A table or an iterator lists several tensors, and a variable that holds a list two.
    if len(held) != 1 or held[0].dtype == tf.variant:
        return tensor_type((), resource_type())
    shape = tf.TensorShape(held[0].shape)
    element = parse_type(ELEMENT_TYPES[held[0].dtype - 1])
    variable = tensor_type(None if shape.rank is None else shape.as_list(), element)
    return tensor_type((), resource_type(variable))
