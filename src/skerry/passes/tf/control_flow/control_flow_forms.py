"""How the functional and the region form of each control flow op correspond."""

from __future__ import annotations

from typing import Final

from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation
from skerry.ir.records import record_for

FUNCTIONAL_FORMS: Final = ("tf.If", "tf.Case", "tf.While", "tf.GeneratorDataset")
REGION_SUFFIX: Final = "Region"
"""What the name of the region form has after that of the functional one."""


def function_attributes(name: str) -> tuple[str, ...]:
    """The attributes of a functional form that name the function of each region."""
    control = record_for(name).control
    return ("init_func", "next_func", "finalize_func") if control is None else control.callees


def carried_attrs(op: Operation) -> dict[str, Attribute]:
    """The attributes that pass to the other form. The rest, such as `Tin`, describe this one."""
    functional = op.name.removesuffix(REGION_SUFFIX)
    shared = record_for(functional + REGION_SUFFIX).inherent | {"device"}
    # TensorFlow imports the attributes of a function reference as in `body._tf_data_function`.
    prefixes = ("_", *[f"{name}." for name in function_attributes(functional)])
    entries = op.attrs.entries.items()
    return {name: value for name, value in entries if name.startswith(prefixes) or name in shared}
