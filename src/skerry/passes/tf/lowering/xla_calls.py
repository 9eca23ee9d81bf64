"""StableHLO inside a TensorFlow program, as `tf.XlaCallModule`."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.frameworks.client import ask
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.jax.xla import has_symbolic_shapes
from skerry.ir.attributes import TRUE, DictAttr, OpaqueAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.functions import signature_of
from skerry.ir.strings import from_bytes
from skerry.ir.types import TensorType, Type, spell_shape
from skerry.rewrite.edits import create_constant

POLYMORPHIC = "jax.uses_shape_polymorphism"
"""On a module: XLA and TensorFlow refine its shapes from those of the inputs."""

_SERIALIZE = "skerry.frameworks.tensorflow.worker.portable_artifacts:serialize"


def call_module(
    builder: Builder, program: Module, inputs: Sequence[Value], platforms: Sequence[str] = ()
) -> Operation:
    """An op that runs the `@main` of `program`, which is used up.

    With several `platforms`, `@main` takes the index of one before the inputs.
    """
    from skerry.frameworks.jax.xla_programs import lift_weights

    main = entry_function(program)
    is_open = has_symbolic_shapes(program, main) or any(
        "?" in t.text for t in signature_of(main).results
    )
    program.attrs = DictAttr({POLYMORPHIC: TRUE} if is_open else {})
    weights = [create_constant(builder, value, TENSORFLOW) for value in lift_weights(program, main)]
    artifact, version = ask("tensorflow", _SERIALIZE, str(program), task="serialize StableHLO")
    types = signature_of(main).results
    attrs = {
        "module": from_bytes(artifact),
        "version": version,
        "Sout": [_shape_attr(type) for type in types],
        "platforms": [name.upper() for name in platforms] if len(platforms) > 1 else ["CPU"],
        # Nothing in a module for one platform is particular to it, but for custom calls.
        "disabled_checks": [] if len(platforms) > 1 else ["platform"],
    }
    return builder.create("tf.XlaCallModule", [*inputs, *weights], types, attrs)


def _shape_attr(type: Type) -> OpaqueAttr:
    shape = type.shape if isinstance(type, TensorType) else None
    return OpaqueAttr("tf_type.shape", f"<{spell_shape(shape)[:-1]}>")
