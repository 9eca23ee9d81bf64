"""How the functional and the region form of each control flow op correspond."""

from __future__ import annotations

from typing import Final

from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation


class ControlFlowForm:
    """`function_attributes` name the function of each region; both forms have `own_attributes`."""

    def __init__(
        self, name: str, function_attributes: tuple[str, ...], own_attributes: tuple[str, ...]
    ) -> None:
        self.name = name
        self.region_name = f"{name}Region"
        self.function_attributes = function_attributes
        self.own_attributes = own_attributes


FORMS: Final = {
    form.name: form
    for form in (
        ControlFlowForm("tf.If", ("then_branch", "else_branch"), ("is_stateless",)),
        ControlFlowForm("tf.Case", ("branches",), ("is_stateless",)),
        ControlFlowForm(
            "tf.While", ("cond", "body"), ("is_stateless", "parallel_iterations", "shape_invariant")
        ),
        ControlFlowForm(
            "tf.GeneratorDataset",
            ("init_func", "next_func", "finalize_func"),
            ("metadata", "operandSegmentSizes", "output_shapes", "output_types"),
        ),
    )
}
"""By the name of the functional form."""


def carried_attrs(op: Operation, form: ControlFlowForm) -> dict[str, Attribute]:
    """The attributes that pass to the other form. The rest, such as `Tin`, describe this one."""
    # TensorFlow imports the attributes of a function reference as in `body._tf_data_function`.
    prefixes = ("_", *[f"{name}." for name in form.function_attributes])
    return {
        name: value
        for name, value in op.attrs.entries.items()
        if name.startswith(prefixes) or name == "device" or name in form.own_attributes
    }
